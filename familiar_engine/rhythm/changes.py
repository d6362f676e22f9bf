"""The log of what the familiar has changed about itself, each entry with a way back."""

import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from familiar_engine.config.schema import find_setting
from familiar_engine.config.settings import Settings
from familiar_engine.domain.chat import Turn
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.rhythm.parts import RhythmParts
from familiar_engine.rhythm.times import DAY
from familiar_engine.store.rhythm import Change, Changes

log = logging.getLogger(__name__)

Details = Mapping[str, Any]
SETTINGS = "settings"
_MOST_SHOWN = 200


class ChangeLog:
    """Entries outlast erasures, so none may hold a name or words from a conversation."""

    def __init__(
        self, parts: RhythmParts, save: Callable[[Mapping[str, object]], Awaitable[None]]
    ) -> None:
        # By kind. Each is given an entry's details, and raises FamiliarError if it is too late.
        self.undoers: dict[str, Callable[[Details], Awaitable[None]]] = {SETTINGS: self._restore}
        self._parts = parts
        self._save = save
        self._store = Changes(parts.history.connection)

    async def latest(self) -> list[Change]:
        return await self._store.latest(_MOST_SHOWN)

    async def require_fewer(self, kind: str, most_a_day: int) -> None:
        if await self._store.count(kind, self._parts.now - DAY) >= most_a_day:
            raise FamiliarError(
                f"that has been done {most_a_day} times in a day, which is the limit"
            )

    async def note(self, kind: str, summary: str, details: Details, asked: Sequence[Turn]) -> None:
        ids = tuple(turn.id for turn in asked)
        await self._store.add(
            Change(self._parts.now, asked[-1].place_id, kind, summary, details, ids)
        )
        log.info("In answer to turns %s: %s", list(ids), summary)
        self._parts.announce()

    async def change_settings(
        self, changes: Mapping[str, object], summary: str, asked: Sequence[Turn]
    ) -> None:
        """The caller chooses the keys. A model must never."""
        before = self._shown(changes)
        await self._save(changes)
        if (after := self._shown(changes)) != before:
            await self.note(SETTINGS, summary, {"before": before, "after": after}, asked)

    async def undo(self, change: Change) -> None:
        if change.is_undone:
            raise FamiliarError("That has been undone already.")
        await self.undoers[change.kind](change.details)
        await self._store.mark_undone(change.id)
        self._parts.announce()

    async def undo_answers_to(self, turns: Sequence[Turn]) -> None:
        """For a reply that is taken back."""
        ids = {turn.id for turn in turns}
        for change in await self.latest():
            if ids.intersection(change.source_ids):
                with suppress(FamiliarError):
                    await self.undo(change)

    async def _restore(self, details: Details) -> None:
        if self._shown(details["after"]) != details["after"]:
            raise FamiliarError("That has been changed again since. Undo the later change first.")
        await self._save(details["before"])

    def _shown(self, keys: Mapping[str, object]) -> dict[str, str]:
        return {key: find_setting(Settings, key).show(self._parts.settings) for key in keys}
