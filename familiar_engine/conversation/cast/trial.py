"""Tries a sheet on a message, as the gate would, with nothing stored and no model called."""

import asyncio
from dataclasses import dataclass

from familiar_engine.cast.cast import Cast
from familiar_engine.cast.entity import Entity
from familiar_engine.conversation.cast.reading import Casting, Reading
from familiar_engine.domain.chat import (
    CONSOLE,
    MAX_ID,
    Address,
    Author,
    Message,
    Place,
    Room,
    Surroundings,
    Turn,
    TurnState,
)
from familiar_engine.facts import MAX_HISTORY, Decision, Outcome
from familiar_engine.memory.parts import MemoryParts


@dataclass(frozen=True, slots=True)
class Trial:
    """`@` before the entity's name mentions it. The place's real history comes before it."""

    text: str = ""
    author: str = "Someone"
    place: Place = CONSOLE
    is_nsfw: bool = False


@dataclass(frozen=True, slots=True)
class Tried:
    decision: Decision
    outcome: Outcome
    # The entities that its facts name, each with what the model would see of it.
    references: list[tuple[Entity, tuple[str, ...]]]


async def try_sheet(parts: MemoryParts, cast: Cast, entity: Entity, trial: Trial) -> Tried:
    """The entity need not have been saved."""
    room, now = Room(trial.place.id), parts.clock.now()
    sheet = await asyncio.to_thread(cast.amendments.sheet_for, entity, parts.audiences.of(room))
    author = Author("trial", trial.author, trial.author)
    is_mention = f"@{entity.name}".casefold() in trial.text.casefold()
    message = Message(
        trial.place,
        author,
        trial.text,
        now,
        address=Address.MENTION if is_mention else None,
        surroundings=Surroundings(channel_is_nsfw=trial.is_nsfw),
    )
    turn = Turn(
        MAX_ID, room.place_id, author, trial.text, now, TurnState.ARRIVED, arrived_as=message
    )
    earlier = await parts.history.turns.latest_in(room, MAX_HISTORY)
    reading = Reading(parts, cast, [*earlier, turn], Casting())
    situation, _ = reading.of(entity)
    outcome = sheet.evaluate(situation, trace=True)
    decision = outcome.decide(situation)
    if not outcome.failure and not reading.may_be_used(entity, outcome):
        decision = Decision(False, f"its sheet shuts {trial.author} out")
    named = filter(None, map(cast.by_id, outcome.references))
    return Tried(decision, outcome, [(each, reading.of(each)[1].facts) for each in named])
