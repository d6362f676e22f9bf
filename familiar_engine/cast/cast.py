"""The cast as it stands now. Every question is answered from memory."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from familiar_engine.cast import access
from familiar_engine.cast.amendments import amended, with_dependents
from familiar_engine.cast.bindings import Binding, covering
from familiar_engine.cast.entity import FAMILIAR, Details, Entity
from familiar_engine.cast.files import CastFiles
from familiar_engine.config.model_names import EMBEDDED, ENDPOINT, ModelName
from familiar_engine.domain.chat import Audience, Author, Caller, Place, Room, Turn
from familiar_engine.domain.errors import FileError
from familiar_engine.domain.events import CastChanged
from familiar_engine.facts import Permissions, Problem, Sheet, compile_sheet
from familiar_engine.memory.erasure.erased import Erasing, Written
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.store.cast import Amendment, CastChanges, Revision

log = logging.getLogger(__name__)

BY_PANEL = "panel"
BY_FILE = "file"

# Given the entity as it is on disk, says what it is to be. None stands for no entity.
Plan = Callable[[Entity | None], Entity | None]
# A person, or what stands for one in a revision.
Maker = Author | str


class Cast:
    """Who may make a change is decided above, in conversation/cast/."""

    def __init__(self, parts: MemoryParts) -> None:
        self.changes = CastChanges(parts.history.connection)
        self.files = CastFiles(parts.profile.folder)
        self._parts = parts
        self._entities = {FAMILIAR: Entity(FAMILIAR, "", Details(name=parts.persona().name))}
        self._bound: dict[Binding, list[Entity]] = {}
        self._amendments: dict[int, list[Amendment]] = {}
        # Where tools have changed each entity, and its sheet as known from some of those rooms.
        self._rooms: dict[int, frozenset[Room]] = {}
        self._sheets: dict[int, dict[frozenset[Room], Sheet]] = {}
        self._checked: dict[int, Entity] = {}
        self._failures: dict[int, tuple[str, Room, Problem]] = {}
        self._reported: set[str] = set()
        self._writing = asyncio.Lock()

    @property
    def familiar(self) -> Entity:
        return self._entities[FAMILIAR]

    @property
    def entities(self) -> Collection[Entity]:
        """By id, and so the familiar first."""
        return self._entities.values()

    @property
    def problems(self) -> list[FileError]:
        """Files that cannot be used. A sheet knows what is wrong with its own lines."""
        return self.files.problems

    def by_id(self, id: int) -> Entity | None:
        return self._entities.get(id)

    def bound_in(self, place: Place) -> list[Entity]:
        """Those of the channel, then its parent, then its server. Never the familiar."""
        found = (entity for each in covering(place) for entity in self._bound.get(each, ()))
        return list({entity.id: entity for entity in found}.values())

    def bound_by(self, binding: Binding) -> list[Entity]:
        return self._bound.get(binding, [])

    def persona_of(self, author: Author, place: Place) -> Entity | None:
        if not self._bound:
            return None
        bindings = covering(place, author.slug)
        played = (entity for each in bindings for entity in self._bound.get(each, ()))
        return next(
            (each for each in played if not each.owner or access.may_play(author, each)), None
        )

    def amendments_of(self, entity_id: int) -> list[Amendment]:
        """Oldest first, from every room, with those that were undone."""
        return self._amendments.get(entity_id, [])

    def known_amendments(self, entity: Entity, audience: Audience) -> list[Amendment]:
        """Those that stand, and were made in a room that this audience may know."""
        every = self.amendments_of(entity.id)
        return [each for each in every if not each.is_undone and each.room in audience.sources]

    def sheet_for(self, entity: Entity, audience: Audience) -> Sheet:
        """With what tools changed in the rooms that this audience may know."""
        rooms = audience.sources & self._rooms.get(entity.id, frozenset())
        if not rooms:
            return entity.sheet
        sheets = self._sheets.setdefault(entity.id, {}) if entity is self.by_id(entity.id) else {}
        if rooms not in sheets:
            text = amended(entity.sheet, self.known_amendments(entity, audience))
            sheets[rooms] = compile_sheet(text)
        return sheets[rooms]

    def note_failure(self, entity: Entity, room: Room, failure: Problem) -> None:
        self._failures[entity.id] = entity.text, room, failure

    def last_failure(self, entity: Entity, audience: Audience) -> Problem | None:
        """Of its sheet as it is now. Even that it failed can tell of a message in that room."""
        if entity.id not in self._failures:
            return None
        text, room, failure = self._failures[entity.id]
        return failure if text == entity.text and audience.may_know([room]) else None

    def is_trusted(self, entity: Entity) -> bool:
        """Whether every line came from an operator."""
        return entity.details.trusted and not entity.details.owner

    def may_call(self, entity: Entity, spelling: str) -> bool:
        """Whether its `$model` counts. Only an operator's word reaches an address or the disk."""
        try:
            model = ModelName.parse(spelling)
        except ValueError:
            return False
        is_listed = spelling in self._parts.profile.settings.cast.allowed_models
        return self.is_trusted(entity) or (is_listed and model.provider not in (ENDPOINT, EMBEDDED))

    def may_use(
        self,
        entity: Entity,
        author: Author,
        role_ids: frozenset[int],
        is_operator: bool,
        permissions: Permissions | None = None,
    ) -> bool:
        """`permissions` are an outcome's, which include the lists under `$if`."""
        return is_operator or access.may_use(Caller(author, role_ids), entity, permissions)

    def may_refer(self, entity: Entity, to: Entity) -> bool:
        """Whether its owner may view the other. Any other editor was checked on saving."""
        return not (owner := entity.owner) or access.may_view(owner, to)

    async def load(self) -> None:
        self._take(await asyncio.to_thread(self.files.scan, self._parts.persona().name))
        await self._load_amendments()

    async def follow_files(self) -> None:
        """Takes in hand edits, compiles what is new, and logs what is wrong."""
        async with self._writing:
            await self._scan()
        problems = set(map(str, self.problems))
        for problem in sorted(problems - self._reported):
            log.warning("%s", problem)
        self._reported = problems
        checked, self._checked = self._checked, dict(self._entities)
        for entity in self._checked.values():
            if entity.text and (entity.id not in checked or checked[entity.id].text != entity.text):
                await asyncio.to_thread(_report, entity)

    async def new_id(self) -> int:
        async with self._writing:
            await self._scan()
            self.files.highest_id = max(self.files.highest_id, await self.changes.highest_id()) + 1
            return self.files.highest_id

    async def revise(self, id: int, made_by: Maker, plan: Plan) -> None:
        """`plan` runs in a thread, and may raise to leave everything as it was."""
        async with self._writing:
            await self._scan()
            before = self.by_id(id)
            after = await asyncio.to_thread(plan, before)
            try:
                if after and after != before:
                    await asyncio.to_thread(self.files.write, before, after)
                elif before and not after:
                    await asyncio.to_thread(self.files.remove, before)
            finally:
                await self._scan({id: made_by})

    async def amend(self, amendment: Amendment, audience: Audience) -> None:
        """The sheet that its audience will see next is compiled now, off the loop."""
        async with self._writing:
            id = amendment.entity_id
            stored = await self.changes.amend(amendment)
            self._amendments.setdefault(id, []).append(stored)
            self._rooms[id] = self._rooms.get(id, frozenset()) | {stored.room}
            self._sheets.pop(id, None)
            self._parts.events.publish(CastChanged())
            if entity := self.by_id(id):
                await asyncio.to_thread(self.sheet_for, entity, audience)

    async def set_undone(self, amendments: Iterable[Amendment], is_undone: bool) -> None:
        async with self._writing:
            await self.changes.set_undone([each.id for each in amendments], is_undone)
            await self._load_amendments()

    async def undo_tools(self, answered: Iterable[Turn]) -> None:
        """Takes back what tools changed in answer to these messages."""
        ids = {turn.id for turn in answered}
        await self._drop_amendments(lambda each: not ids.isdisjoint(each.source_ids))

    async def erase(self, erasing: Erasing) -> None:
        """Someone who is forgotten takes with them the entities that they own."""
        self._failures.clear()  # They may quote a message.
        for slug in erasing.people:
            await self._erase_person(slug)
        written = [_written(each) for some in self._amendments.values() for each in some]
        quoting = await erasing.quoting(written) if written else set()
        await self._drop_amendments(
            lambda each: (
                not erasing.turn_ids.isdisjoint(each.source_ids)
                or _written(each) in quoting
                or erasing.names_them(each.after)
            )
        )

    async def _erase_person(self, slug: str) -> None:
        def without_them(entity: Entity | None) -> Entity | None:
            if not entity or entity.details.owner == slug:
                return None
            kept = [str(each) for each in entity.bindings if each.player != slug]
            return entity.with_details(bindings=kept)

        for entity in list(self.entities):
            if slug in (entity.details.owner, *(each.player for each in entity.bindings)):
                await self.revise(entity.id, slug, without_them)
        gone = set(await self.changes.deleted_of(slug)) - self._entities.keys()
        await self._drop_amendments(lambda each: each.entity_id in gone)
        await self.changes.erase_person(slug, gone)
        self._parts.events.publish(CastChanged())

    async def _drop_amendments(self, matches: Callable[[Amendment], bool]) -> None:
        async with self._writing:
            every = [each for some in self._amendments.values() for each in some]
            if ids := with_dependents(filter(matches, every), every):
                await self.changes.delete_amendments(ids)
                await self._load_amendments()

    async def _load_amendments(self) -> None:
        by_entity = defaultdict(list)
        for each in await self.changes.amendments():
            by_entity[each.entity_id].append(each)
        self._amendments, self._sheets = dict(by_entity), {}
        self._rooms = {id: frozenset(x.room for x in some) for id, some in by_entity.items()}
        self._parts.events.publish(CastChanged())

    async def _scan(self, made_by: dict[int, Maker] | None = None) -> None:
        old, problems = self._entities, list(map(str, self.problems))
        new = await asyncio.to_thread(self.files.scan, self._parts.persona().name)
        changed = [id for id in sorted({*old, *new}) if old.get(id) is not new.get(id)]
        if not changed and problems == list(map(str, self.problems)):
            return
        for id in new.keys() & changed:
            await asyncio.to_thread(getattr, new[id], "sheet")
        self._take(new)
        for id in changed:
            await self._note(id, (made_by or {}).get(id, BY_FILE), old.get(id), new.get(id))
        self._parts.events.publish(CastChanged())

    async def _note(self, id: int, by: Maker, before: Entity | None, after: Entity | None) -> None:
        if id == FAMILIAR and before and after:  # Its name is the persona's.
            before = before.with_details(name=after.name)
        if before != after:
            old, new = (each.state() if each else None for each in (before, after))
            slug, name = (by, "") if isinstance(by, str) else (by.slug, by.label)
            await self.changes.revise(Revision(id, self._parts.clock.now(), slug, old, new, name))

    def _take(self, entities: dict[int, Entity]) -> None:
        bound = defaultdict(list)
        for entity in entities.values():
            for binding in entity.bindings:
                bound[binding].append(entity)
        self._sheets = {
            id: x for id, x in self._sheets.items() if self.by_id(id) is entities.get(id)
        }
        self._entities, self._bound = entities, dict(bound)


def _written(amendment: Amendment) -> Written:
    return amendment.after, max(amendment.source_ids, default=0)


def _report(entity: Entity) -> None:
    if problems := entity.sheet.problems:
        more = f" (and {len(problems) - 1} more)" if problems[1:] else ""
        where = "facts.txt" if entity.id == FAMILIAR else f"Entity {entity.id}"
        log.warning("%s, %s%s", where, problems[0], more)
