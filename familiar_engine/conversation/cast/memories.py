"""The memories written for an entity, of which a prompt gets those that bear on the talk."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace

from familiar_engine.context.additions import Addition, Position, Scene
from familiar_engine.context.budget import fill
from familiar_engine.context.direction import Part
from familiar_engine.context.memory_layers import recall_deadline_s
from familiar_engine.domain.calls import Item
from familiar_engine.memory.recall.meaning import Meaning
from familiar_engine.memory.recall.vectors import Sense, unit_rows
from familiar_engine.memory.recall.words import terms_in

_TURNS_READ = 3
_MOST_SHOWN = 8
_TOKENS = 800
_LEAST_LIKENESS = 0.2
_EMBEDDED_A_TURN = 32  # A reply waits for these. The rest go by their words until their turn.
_EMBEDDED_AT_ONCE = 8  # Few, so that what is done by the deadline is kept.


@dataclass(slots=True)
class _Indexed:
    text: str
    terms: frozenset[str]
    model: str = ""
    vector: bytes | None = None


class CastMemories:
    def __init__(self, meaning: Meaning) -> None:
        self._meaning = meaning
        self._by_entity: dict[int, dict[str, _Indexed]] = {}

    async def additions(self, scene: Scene) -> list[Addition]:
        if not (parts := [part for part in scene.direction.parts if part.memories]):
            return []
        said = "\n".join(turn.text for turn in reversed(scene.window.turns[-_TURNS_READ:]))
        terms, indexed = frozenset(terms_in(said)), [self._indexed(part) for part in parts]
        sense = None
        with suppress(TimeoutError):
            async with asyncio.timeout(recall_deadline_s(scene)):
                if sense := await self._meaning.sense_of(said):
                    await self._embed([each for some in indexed for each in some], sense.model)
        added = []
        for part, memories in zip(parts, indexed, strict=True):
            best = _bearing_on(memories, terms, sense)
            items = [Item(text, f"entity {part.id}") for text in best]
            layer = fill(f"Memories of {part.name}", items, _TOKENS)
            heading = f"{part.name} remembers:"
            added.append(Addition(replace(layer, heading=heading), Position.AMONG_NOTES))
        return added

    def _indexed(self, part: Part) -> list[_Indexed]:
        known = self._by_entity.get(part.id, {})
        self._by_entity[part.id] = now = {
            text: known.get(text) or _Indexed(text, frozenset(terms_in(text)))
            for text in part.memories
        }
        return list(now.values())

    async def _embed(self, memories: list[_Indexed], model: str) -> None:
        missing = [each for each in memories if each.model != model][:_EMBEDDED_A_TURN]
        for start in range(0, len(missing), _EMBEDDED_AT_ONCE):
            some = missing[start : start + _EMBEDDED_AT_ONCE]
            vectors = await self._meaning.embed([each.text for each in some])
            for each, vector in zip(some, vectors, strict=False):
                each.model, each.vector = model, vector


def _bearing_on(memories: list[_Indexed], terms: frozenset[str], sense: Sense | None) -> list[str]:
    scores = [float(len(terms & each.terms)) for each in memories]
    if sense:
        vectors = [each.vector if each.model == sense.model else None for each in memories]
        likeness = sense.likeness(unit_rows(vectors, sense.width))
        for index in (likeness >= _LEAST_LIKENESS).nonzero()[0]:
            scores[index] += likeness[index]
    best = sorted(zip(scores, memories, strict=True), key=lambda pair: -pair[0])
    return [each.text for score, each in best[:_MOST_SHOWN] if score]
