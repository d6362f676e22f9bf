"""The memories written for an entity, of which a prompt gets those that bear on the talk."""

from dataclasses import dataclass, replace

from familiar_engine.context.additions import Addition, Position, Scene
from familiar_engine.context.budget import fill
from familiar_engine.context.direction import Part
from familiar_engine.domain.calls import Item
from familiar_engine.memory.recall.meaning import Meaning
from familiar_engine.memory.recall.vectors import Sense, unit_rows
from familiar_engine.memory.recall.words import terms_in

_TURNS_READ = 3
_MOST_SHOWN = 8
_TOKENS = 800
_LEAST_LIKENESS = 0.2
_EMBEDDED_A_TURN = 32  # A reply waits for these. The rest go by their words until their turn.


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
        terms, sense = frozenset(terms_in(said)), await self._meaning.sense_of(said)
        added = []
        for part in parts:
            best = await self._bearing_on(self._indexed(part), terms, sense)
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

    async def _bearing_on(
        self, memories: list[_Indexed], terms: frozenset[str], sense: Sense | None
    ) -> list[str]:
        scores = [float(len(terms & each.terms)) for each in memories]
        if sense:
            await self._embed([each for each in memories if each.model != sense.model], sense.model)
            vectors = [each.vector if each.model == sense.model else None for each in memories]
            likeness = sense.likeness(unit_rows(vectors, sense.width))
            for index in (likeness >= _LEAST_LIKENESS).nonzero()[0]:
                scores[index] += likeness[index]
        best = sorted(zip(scores, memories, strict=True), key=lambda pair: -pair[0])
        return [each.text for score, each in best[:_MOST_SHOWN] if score]

    async def _embed(self, missing: list[_Indexed], model: str) -> None:
        if texts := [each.text for each in missing[:_EMBEDDED_A_TURN]]:
            for each, vector in zip(missing, await self._meaning.embed(texts), strict=False):
                each.model, each.vector = model, vector
