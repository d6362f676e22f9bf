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

    @property
    def role_sets(self) -> tuple[frozenset[int], ...]:
        return self.server_roles, self.allowed_roles, self.denied_roles

    @property
    def member_sets(self) -> tuple[frozenset[int], ...]:
        return self.allowed_members, self.denied_members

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
        if self == others:  # As a channel feeds itself, even if some there cannot look back.
            return True
        if self.adults_only and not others.adults_only:
            return False
        return all(_includes(grant, others.view) for grant in (self.view, *self.looking_back))


OPEN = Readers()


@lru_cache(maxsize=65_536)
def _includes(wide: Grant, narrow: Grant) -> bool:
    roles = _one_of_each_kind(
        narrow.server_roles | narrow.allowed_roles | wide.denied_roles,
        [each for grant in (wide, narrow) for each in grant.role_sets],
    )
    members = _one_of_each_kind(
        narrow.allowed_members | wide.denied_members,
        [each for grant in (wide, narrow) for each in grant.member_sets],
    )
    # Two roles are enough for any exception: one that lets its holder in, one that shuts them out.
    holdings = [frozenset(held) for count in range(3) for held in combinations(roles, count)]
    return all(
        wide.admits(held, member)
        for member in (None, *members)
        for held in holdings
        if narrow.admits(held, member)
    )


def _one_of_each_kind(ids: frozenset[int], sets: list[frozenset[int]]) -> list[int]:
    """A server may have 250 roles, but those that stand in the same sets all act alike."""
    return list({tuple(id in each for each in sets): id for id in ids}.values())
