"""The layers of a prompt that come from memory."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace

from familiar_engine.context.additions import Scene
from familiar_engine.context.budget import fill
from familiar_engine.context.remembered import Remembered
from familiar_engine.context.side_passes import SidePasses
from familiar_engine.domain.calls import Item, Layer
from familiar_engine.domain.chat import SPOKEN, Audience, PlaceKind, Room
from familiar_engine.domain.readers import OPEN
from familiar_engine.memory.mind import Mind
from familiar_engine.memory.parts import MemoryParts

TOKENS_PER_NOTE = 400
# The embedded model reads some 40 tokens a second, and notes are new at every turn.
_EMBEDDED_MEMORY_TOKENS, _EMBEDDED_SPOKEN_MEMORY_TOKENS = 120, 40
_SPOKEN_DEADLINE_S = 0.25
_TYPED_DEADLINE_S = 2


def audience_of(parts: MemoryParts, room: Room, scope: str | None) -> Audience:
    """As `$memory` narrows it, or widens it to what is open in other servers."""
    audience = parts.audiences.of(room)
    if scope in ("none", "channel"):
        return Audience(room, frozenset({room}))
    if scope != "global":
        return audience
    open_rooms = (
        Room(place.id)
        for place in parts.history.places.known.values()
        if place.readers and place.readers.include(OPEN)
        if place.kind is not PlaceKind.PRIVATE_THREAD
    )
    return Audience(room, audience.sources.union(open_rooms))


def recall_deadline_s(scene: Scene) -> float:
    return _SPOKEN_DEADLINE_S if scene.window.room.thread == SPOKEN else _TYPED_DEADLINE_S


async def memory_layers(mind: Mind, scene: Scene, passes: SidePasses) -> list[Layer]:
    """The room's own summary, then the layers of its notes."""
    if scene.direction.memory == "none":
        return [Layer("Summary", ())]
    memory = Remembered(mind, scene.audience, scene.window)
    recalled, people, (earlier, elsewhere) = await asyncio.gather(
        passes.within(recall_deadline_s(scene), "recall", memory.recalled),
        memory.about_people(),
        memory.summaries(),
    )
    recalled = recalled or []
    searched = await passes.search(people + recalled, memory.recalled)

    budgets = mind.parts.profile.settings.modes.of(scene.mode)
    tokens = budgets.memory_tokens
    if scene.is_embedded:
        is_spoken = scene.window.room.thread == SPOKEN
        tokens = min(
            tokens, _EMBEDDED_SPOKEN_MEMORY_TOKENS if is_spoken else _EMBEDDED_MEMORY_TOKENS
        )
    known = fill("People", people, tokens // 2, TOKENS_PER_NOTE)
    unique = _without_repeats(searched + recalled, known)
    summary = fill("Summary", earlier, budgets.summary_tokens)
    headed = {
        "Earlier in this conversation:": summary,
        "You know:": known,
        "You recall:": fill("Recalled", unique, tokens - known.tokens, TOKENS_PER_NOTE),
        "Lately, elsewhere:": fill("Elsewhere", elsewhere, budgets.summary_tokens - summary.tokens),
    }
    return [replace(layer, heading=heading) for heading, layer in headed.items()]


def _without_repeats(items: Iterable[Item], shown: Layer) -> list[Item]:
    seen = {item.text for item in shown.sent}
    return list({item.text: item for item in items if item.text not in seen}.values())
