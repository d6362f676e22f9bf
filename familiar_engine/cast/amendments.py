"""What tools changed is laid over a sheet, for each audience as far as it may know."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable

from familiar_engine.cast.entity import Entity
from familiar_engine.domain.chat import Audience, Room, Turn
from familiar_engine.domain.events import CastChanged, Events
from familiar_engine.facts import Sheet, compile_sheet
from familiar_engine.memory.erasure.erased import Erasing, Written
from familiar_engine.store.cast import Amendment, CastChanges


class Amendments:
    def __init__(self, store: CastChanges, events: Events) -> None:
        self._store = store
        self._events = events
        self._by_entity: dict[int, list[Amendment]] = {}
        # Where tools have changed each entity, and its sheet as known from some of those rooms.
        self._rooms: dict[int, frozenset[Room]] = {}
        self._sheets: dict[int, dict[frozenset[Room], tuple[str, Sheet]]] = {}
        self._writing = asyncio.Lock()

    def of(self, entity_id: int) -> list[Amendment]:
        """Oldest first, from every room, with those that were undone."""
        return self._by_entity.get(entity_id, [])

    def known(self, entity: Entity, audience: Audience) -> list[Amendment]:
        """Those that stand, and were made in a room that this audience may know."""
        every = self.of(entity.id)
        return [each for each in every if not each.is_undone and each.room in audience.sources]

    def sheet_for(self, entity: Entity, audience: Audience) -> Sheet:
        rooms = audience.sources & self._rooms.get(entity.id, frozenset())
        if not rooms:
            return entity.sheet
        sheets = self._sheets.setdefault(entity.id, {})
        made = sheets.get(rooms)
        if not made or made[0] != entity.text:
            text = amended(entity.sheet, self.known(entity, audience))
            made = sheets[rooms] = entity.text, compile_sheet(text)
        return made[1]

    async def load(self) -> None:
        by_entity = defaultdict(list)
        for each in await self._store.amendments():
            by_entity[each.entity_id].append(each)
        self._by_entity, self._sheets = dict(by_entity), {}
        self._rooms = {id: frozenset(x.room for x in some) for id, some in by_entity.items()}
        self._events.publish(CastChanged())

    async def add(self, amendment: Amendment, entity: Entity, audience: Audience) -> None:
        """The sheet that its audience will see next is compiled now, off the loop."""
        async with self._writing:
            stored = await self._store.amend(amendment)
            self._by_entity.setdefault(entity.id, []).append(stored)
            self._rooms[entity.id] = self._rooms.get(entity.id, frozenset()) | {stored.room}
            self._sheets.pop(entity.id, None)
            self._events.publish(CastChanged())
            await asyncio.to_thread(self.sheet_for, entity, audience)

    async def set_undone(self, amendments: Iterable[Amendment], is_undone: bool) -> None:
        async with self._writing:
            await self._store.set_undone([each.id for each in amendments], is_undone)
            await self.load()

    async def undo_answers_to(self, turns: Iterable[Turn]) -> None:
        ids = {turn.id for turn in turns}
        await self.drop(lambda each: not ids.isdisjoint(each.source_ids))

    async def erase(self, erasing: Erasing) -> None:
        written = [_written(each) for each in self._every()]
        quoting = await erasing.quoting(written) if written else set()
        await self.drop(
            lambda each: (
                not erasing.turn_ids.isdisjoint(each.source_ids)
                or _written(each) in quoting
                or erasing.names_them(each.after)
            )
        )

    async def drop(self, matches: Callable[[Amendment], bool]) -> None:
        async with self._writing:
            every = self._every()
            if ids := with_dependents(filter(matches, every), every):
                await self._store.delete_amendments(ids)
                await self.load()

    def _every(self) -> list[Amendment]:
        return [each for some in self._by_entity.values() for each in some]


def _written(amendment: Amendment) -> Written:
    return amendment.after, max(amendment.source_ids, default=0)


def amended(sheet: Sheet, amendments: Iterable[Amendment]) -> str:
    """Lines keep their numbers. A fact that someone has since rewritten or locked is theirs."""
    lines = [line.text for line in sheet.lines]
    places: dict[str, list[int]] = {}
    for index, line in enumerate(sheet.lines):
        if line.is_plain:
            places.setdefault(line.body, []).append(index)
    changed: dict[int, str] = {}
    for each in amendments:
        if each.before:
            indices = places.pop(each.before, [])
        else:
            indices = [] if each.after in places else [len(lines) + each.id]
        if indices and each.after:
            places.setdefault(each.after, []).extend(indices)
        changed |= dict.fromkeys(indices, each.after)
    allowed = {
        index: fact for index, fact in changed.items() if not fact or not sheet.refusal(fact)
    }
    added = [fact for index, fact in allowed.items() if fact and index >= len(lines)]
    kept = [allowed.get(index, line) for index, line in enumerate(lines)]
    return "".join(f"{line}\n" for line in (*kept, *added))


def with_dependents(gone: Iterable[Amendment], among: Iterable[Amendment]) -> set[int]:
    """The ids of those, and of each later change to a fact that one of them wrote."""
    ids, written = {each.id for each in gone}, set()
    for each in among:
        if each.id in ids or (each.before and (each.entity_id, each.before) in written):
            ids.add(each.id)
            written.add((each.entity_id, each.after))
    return ids
