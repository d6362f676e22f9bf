"""The cast as it stands now. Every question is answered from memory."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace

from familiar_engine.cast import access
from familiar_engine.cast.amendments import Amendments
from familiar_engine.cast.bindings import Binding, covering
from familiar_engine.cast.entity import FAMILIAR, Details, Entity
from familiar_engine.cast.files import CastFiles
from familiar_engine.config.model_names import EMBEDDED, ENDPOINT, ModelName
from familiar_engine.domain.chat import Audience, Author, Caller, Place, Room
from familiar_engine.domain.errors import FileError
from familiar_engine.domain.events import CastChanged
from familiar_engine.facts import Permissions, Problem
from familiar_engine.memory.erasure.erased import Erasing
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.store.cast import CastChanges, Revision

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
        self.amendments = Amendments(self.changes, parts.events)
        self.files = CastFiles(parts.profile.folder)
        self._parts = parts
        self._entities = {FAMILIAR: Entity(FAMILIAR, "", Details(name=parts.persona().name))}
        self._bound: dict[Binding, list[Entity]] = {}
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

    def beside(self, entity: Entity) -> list[Entity]:
        """The others who are bound, or played by someone else, in any place where it is."""
        known = self._parts.history.places.known.values()
        own = {replace(each, player="") for each in entity.bindings}
        met = own.union(*(here for here in map(covering, known) if not own.isdisjoint(here)))
        players = {each.player for each in entity.bindings} - {""}
        return [
            other
            for binding, bound in self._bound.items()
            if binding.player not in players and replace(binding, player="") in met
            for other in bound
            if other.id != entity.id
        ]

    def persona_of(self, author: Author, place: Place) -> Entity | None:
        if not self._bound:
            return None
        bindings = covering(place, author.slug)
        played = (entity for each in bindings for entity in self._bound.get(each, ()))
        return next(
            (each for each in played if not each.owner or access.may_play(author, each)), None
        )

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
        await self.amendments.load()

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

    async def erase(self, erasing: Erasing) -> None:
        """Someone who is forgotten takes with them the entities that they own."""
        self._failures.clear()  # They may quote a message.
        for slug in erasing.people:
            await self._erase_person(slug)
        await self.amendments.erase(erasing)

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
        await self.amendments.drop(lambda each: each.entity_id in gone)
        await self.changes.erase_person(slug, gone)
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
        self._entities, self._bound = entities, dict(bound)


def _report(entity: Entity) -> None:
    if problems := entity.sheet.problems:
        more = f" (and {len(problems) - 1} more)" if problems[1:] else ""
        where = "facts.txt" if entity.id == FAMILIAR else f"Entity {entity.id}"
        log.warning("%s, %s%s", where, problems[0], more)
