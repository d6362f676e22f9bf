"""Puts each of a card's fields, and the lore that has fired, where it does its job."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from familiar_engine.context.additions import Addition, Position, Scene
from familiar_engine.context.budget import fill
from familiar_engine.context.situation import situation_in
from familiar_engine.context.transcript import as_line
from familiar_engine.domain.calls import Item, Layer, Role
from familiar_engine.facts import Situation
from familiar_engine.memory.lore.books import Rules
from familiar_engine.memory.lore.firing import Fired, Lore, Scan
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.memory.persona import DEPTH_NOTE, EXAMPLE_HEADING, EXAMPLE_START, Persona

# The embedded model reads some 40 tokens a second, and lore may be new at every turn.
_EMBEDDED_LORE_TOKENS = 500
# In the order of the prompt. The examples follow the third.
_LORE_LAYERS = {
    "before_persona": ("Lore, before the persona", Position.BEFORE_PERSONA),
    "after_persona": ("Lore", Position.AFTER_PERSONA),
    "before_examples": ("Lore, before the examples", Position.AFTER_PERSONA),
    "after_examples": ("Lore, after the examples", Position.AFTER_PERSONA),
    "notes": ("Lore, among the notes", Position.AMONG_NOTES),
}


def leading_items(persona: Persona, situation: Situation, frame: str) -> list[Item]:
    """A card's system prompt comes first. `frame` is its {{original}}, and is never left out."""
    own = persona.expand(persona.fields["system_prompt"], situation, original=frame)
    return [Item(own, _origin("system_prompt")), Item("" if frame in own else frame, "built in")]


class CardFields:
    def __init__(self, parts: MemoryParts, lore: Callable[[], Awaitable[Lore]]) -> None:
        self._parts = parts
        self._lore = lore

    async def additions(self, scene: Scene) -> list[Addition]:
        persona, lore = self._parts.persona(), await self._lore()
        budgets = self._parts.profile.settings.modes.of(scene.mode)
        turns = scene.direction.as_shown(scene.window.turns)
        situation = situation_in(self._parts, scene.place.id, turns)
        expand = partial(persona.expand, situation=situation)

        budget, fired = budgets.lore_tokens, []
        if lore.entries:
            budget = min(budget, _EMBEDDED_LORE_TOKENS) if scene.is_embedded else budget
            lines = [as_line(turn, persona.name) for turn in turns]
            scan = Scan(lore, lines, len(scene.window.due), budget, expand, situation.random)
            fired = await asyncio.to_thread(scan.run)
        added = list(_lore_additions(fired, budget, scene.is_embedded))
        # The cast shares the familiar's world, but not its manner.
        if not scene.direction.has_familiar:
            return added
        examples = fill("Examples", _examples(persona, expand), budgets.example_tokens)
        added.insert(3, Addition(examples, Position.AFTER_PERSONA))
        return [*added, *_instructions(persona, expand)]


def _lore_additions(fired: list[Fired], budget: int, is_embedded: bool) -> Iterator[Addition]:
    def position(rules: Rules) -> str:
        # It rereads everything after the first change in its prompt.
        spoils_the_start = is_embedded and not rules.constant and rules.position != "depth"
        return "notes" if spoils_the_start else rules.position

    for key, (name, where) in _LORE_LAYERS.items():
        items = tuple(each.item for each in fired if position(each.rules) == key)
        yield Addition(Layer(name, items, budget), where)
    at_depths: dict[tuple[int, Role], list[Item]] = defaultdict(list)
    for each in fired:
        if each.rules.position == "depth":
            at_depths[each.rules.depth, each.rules.role].append(each.item)
    for (depth, role), deep in at_depths.items():
        yield _in_history(Layer(f"Lore, {role} at depth {depth}", tuple(deep), budget), depth, role)


def _examples(persona: Persona, expand: Callable[[str], str]) -> list[Item]:
    blocks = filter(None, map(expand, EXAMPLE_START.split(persona.fields["mes_example"])))
    return [Item(f"{EXAMPLE_HEADING}\n{block}", _origin("mes_example")) for block in blocks]


def _instructions(persona: Persona, expand: Callable[[str], str]) -> Iterator[Addition]:
    def layer(name: str, field: str) -> Layer:
        text = expand(persona.fields[field])
        return Layer(name, (Item(text, _origin(field)),) if text else ())

    place = persona.note_place
    yield _in_history(layer("Depth note", DEPTH_NOTE), place.depth, place.role)
    yield _in_history(layer("After the history", "post_history_instructions"), 0, "system")


def _in_history(layer: Layer, depth: int, role: Role) -> Addition:
    # Providers take a last message of its own for the start of the reply, or refuse it.
    return Addition(layer, Position.IN_HISTORY, max(depth, role == "assistant"), role)


def _origin(field: str) -> str:
    return f"self/{field}.md"
