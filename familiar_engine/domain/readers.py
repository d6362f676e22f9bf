"""Who can read a channel, from roles and overwrites alone: no list of members is needed."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations


@dataclass(frozen=True, slots=True)
class Grant:
    """Who has one permission in one channel. Administrators, who have all, are left out."""

    everyone: bool = True
    # Roles that give it throughout the server, unless the channel denies it to everyone.
    server_roles: frozenset[int] = frozenset()
    allowed_roles: frozenset[int] = frozenset()
    denied_roles: frozenset[int] = frozenset()
    allowed_members: frozenset[int] = frozenset()
    denied_members: frozenset[int] = frozenset()

    def admits(self, roles: frozenset[int], member: int | None = None) -> bool:
        if member in self.allowed_members or member in self.denied_members:
            return member in self.allowed_members
        if roles & (self.allowed_roles | self.denied_roles):
            return bool(roles & self.allowed_roles)
        return self.everyone or bool(roles & self.server_roles)


@dataclass(frozen=True, slots=True)
class Readers:
    """`view` shows what is posted now. Looking back also takes each of `looking_back`."""

    view: Grant = Grant()
    looking_back: tuple[Grant, ...] = ()
    adults_only: bool = False

    def include(self, others: "Readers") -> bool:
        """Whether anyone who can see the other channel could have read this one."""
        if self.adults_only and not others.adults_only:
            return False
        return all(_includes(grant, others.view) for grant in (self.view, *self.looking_back))


OPEN = Readers()


@lru_cache(maxsize=65_536)
def _includes(wide: Grant, narrow: Grant) -> bool:
    # Two roles are enough for any exception: one that lets its holder in, one that shuts them out.
    roles = narrow.server_roles | narrow.allowed_roles | wide.denied_roles
    holdings = [frozenset(held) for count in range(3) for held in combinations(roles, count)]
    members = (None, *narrow.allowed_members, *wide.denied_members)
    return all(
        wide.admits(held, member)
        for member in members
        for held in holdings
        if narrow.admits(held, member)
    )
