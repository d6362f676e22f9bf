"""The tools with which a model adds to a sheet and changes it."""

import logging
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from familiar_engine.cast import access
from familiar_engine.cast.cast import Cast
from familiar_engine.cast.entity import Entity
from familiar_engine.context.additions import Scene
from familiar_engine.conversation.tools.toolbox import Arguments, Tool, loosely
from familiar_engine.domain.errors import NotAllowedError
from familiar_engine.domain.text import printable, well_formed
from familiar_engine.facts import Kind, Sheet
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.store.cast import Amendment

log = logging.getLogger(__name__)

MOST_ADDED = 100  # To one sheet, as one audience sees it. They are all in its prompt.

_Fact = Annotated[str, Field(min_length=1, max_length=400)]
_Written = Annotated[str, Field(min_length=1, max_length=4000, description="Word for word.")]


class _About(Arguments):
    entity: str = Field(min_length=1, max_length=100, description="Its name.")


class AddFact(_About):
    """Add a lasting fact to a character, place or item in the scene, such as "has a scar"."""

    fact: _Fact


class UpdateFact(_About):
    """Replace a fact of a character, place or item that the story has changed."""

    old_fact: _Written
    new_fact: _Fact


class RemoveFact(_About):
    """Remove a fact of a character, place or item that is no longer true."""

    fact: _Written


class FactTools:
    def __init__(self, cast: Cast, parts: MemoryParts) -> None:
        self._cast = cast
        self._parts = parts

    def offer(self, scene: Scene) -> Iterator[Tool[Any]]:
        if any(not each.sheet.permissions.locked for each in self._within_reach(scene)):
            yield Tool("add_fact", AddFact, self._add)
            yield Tool("update_fact", UpdateFact, self._update)
            yield Tool("remove_fact", RemoveFact, self._remove)

    async def _add(self, scene: Scene, asked: AddFact) -> str:
        return await self._amend(scene, asked.entity, "", asked.fact)

    async def _update(self, scene: Scene, asked: UpdateFact) -> str:
        return await self._amend(scene, asked.entity, asked.old_fact, asked.new_fact)

    async def _remove(self, scene: Scene, asked: RemoveFact) -> str:
        return await self._amend(scene, asked.entity, asked.fact, "")

    async def _amend(self, scene: Scene, name: str, old: str, new: str) -> str:
        entity = self._named(scene, name)
        if entity.sheet.permissions.locked:
            raise NotAllowedError(f"{entity.name} is locked.")
        # Only this audience's sheet is consulted, so no answer betrays a fact from elsewhere.
        sheet = self._cast.amendments.sheet_for(entity, scene.audience)
        before = _as_written(sheet, old) if old else ""
        after = self._parts.secrets.redact(printable(well_formed(new))).lstrip("\ufeff").strip()
        if new and (refusal := sheet.refusal(after)):
            raise NotAllowedError(refusal)
        if after and any(line.kind is Kind.FACT and line.body == after for line in sheet.lines):
            return f"{entity.name} has that fact already."
        if not old and len(sheet.lines) - len(entity.sheet.lines) >= MOST_ADDED:
            raise NotAllowedError(f"{entity.name} has too many facts. Update or remove one.")
        sources = tuple(turn.id for turn in scene.window.due)
        now, room = self._parts.clock.now(), scene.window.room
        amendment = Amendment(entity.id, now, before, after, room, sources)
        await self._cast.amendments.add(amendment, entity, scene.audience)
        log.info("A tool changed a fact of entity %d in %s", entity.id, scene.place)
        return "Done."

    def _named(self, scene: Scene, name: str) -> Entity:
        entities = self._within_reach(scene)
        for entity in entities:
            if name.casefold() in (entity.name.casefold(), entity.label.casefold(), str(entity.id)):
                return entity
        raise NotAllowedError(f"You can change only: {', '.join(each.name for each in entities)}.")

    def _within_reach(self, scene: Scene) -> list[Entity]:
        """One that is only referred to needs the right to edit it, in whoever refers to it."""
        cast = self._cast
        shown = list(filter(None, map(cast.by_id, scene.entity_ids)))
        if not shown:
            return []
        authors = {turn.author for turn in scene.window.turns if turn.author}
        personas = filter(None, (cast.persona_of(author, scene.place) for author in authors))
        present = {each.id for each in (cast.familiar, *cast.bound_in(scene.place), *personas)}
        hosts = [each for each in shown if each.id in present]
        return hosts + [
            each
            for each in shown
            if each.id not in present and any(self._governs(host, each) for host in hosts)
        ]

    def _governs(self, host: Entity, other: Entity) -> bool:
        if other.id not in host.sheet.references:
            return False
        return access.may_edit(host.owner, other) if host.owner else self._cast.is_trusted(host)


def _as_written(sheet: Sheet, quoted: str) -> str:
    """The plain fact that the model means, which it may have quoted a little loosely."""
    alike = [x for x in sheet.lines if x.kind is Kind.FACT and loosely(x.body) == loosely(quoted)]
    if not alike:
        raise NotAllowedError("It has no such fact that can be changed. Quote one word for word.")
    if not all(line.is_plain for line in alike):
        raise NotAllowedError("That fact is locked or scripted, and cannot be changed.")
    return next((line.body for line in alike if line.body == quoted), alike[0].body)
