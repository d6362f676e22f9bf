"""Who may see, change and trigger an entity."""

import re
from dataclasses import dataclass

from familiar_engine.domain.chat import Caller
from familiar_engine.domain.proxied import account_id_of
from familiar_engine.facts.problems import FactError

_ID = re.compile(r"(?:role:\s*)?([0-9]{1,20})|<@[!&]?([0-9]{1,20})>")
_SHORTEST_DISCORD_ID = 17


@dataclass(frozen=True, slots=True)
class People:
    """An id is a user's or a role's. A username is an account's own, never a nickname."""

    everyone: bool = False
    usernames: frozenset[str] = frozenset()
    ids: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, text: str) -> "People":
        entries = {entry.strip() for entry in text.casefold().split(",")} - {""}
        if not entries:
            raise FactError("list usernames, ids or @everyone, with commas between them")
        usernames, ids = set(), set()
        for entry in sorted(entries - {"@everyone", "everyone"}):
            if found := _ID.fullmatch(entry):
                ids.add(found[1] or found[2])
            # Anyone could take a username that spells someone else's id.
            if not found or (entry.isdigit() and len(entry) < _SHORTEST_DISCORD_ID):
                usernames.add(entry.removeprefix("@"))
        everyone = not entries.isdisjoint(("@everyone", "everyone"))
        return cls(everyone, frozenset(usernames), frozenset(ids))

    def __contains__(self, caller: Caller) -> bool:
        return (
            self.everyone
            or account_id_of(caller.author) in self.ids
            or caller.author.username.casefold() in self.usernames
            or not self.ids.isdisjoint(map(str, caller.role_ids))
        )


@dataclass(frozen=True, slots=True)
class Permissions:
    """A list is None where the sheet has none. The owner always passes, and is not known here."""

    edit: People | None = None
    view: People | None = None
    use: People | None = None
    blacklist: People | None = None
    # A bare `$locked`: no tool may change the entity's facts or memories.
    locked: bool = False

    def blocks(self, caller: Caller) -> bool:
        return self.blacklist is not None and caller in self.blacklist

    def may_edit(self, caller: Caller) -> bool:
        return self.edit is not None and caller in self.edit and not self.blocks(caller)

    def may_view(self, caller: Caller) -> bool:
        """Whoever may edit a sheet sees it."""
        is_listed = self.view is not None and caller in self.view
        return (is_listed and not self.blocks(caller)) or self.may_edit(caller)

    def may_use(self, caller: Caller) -> bool:
        return (self.use is None or caller in self.use) and not self.blocks(caller)
