"""Whether to join a conversation that has not called for it: after many messages, or a lull."""

import asyncio
import logging
import random
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from familiar_engine.context.budget import shorten
from familiar_engine.context.side_passes import ask_aside
from familiar_engine.context.transcript import as_line
from familiar_engine.conversation.asides import Asides
from familiar_engine.conversation.gate import Gate, Verdict
from familiar_engine.domain.calls import Slot
from familiar_engine.domain.chat import NOT_ADDRESSED, SPOKEN, Room, Turn, TurnState
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.tasks import Tasks
from familiar_engine.memory.parts import MemoryParts

log = logging.getLogger(__name__)

Settle = Callable[[Turn, Verdict], Awaitable[None]]

_INTERVALS = {"very_quiet": 15, "quiet": 12, "average": 9, "eager": 6, "very_eager": 3}
_JITTER = 2
_STEP = 3  # Each no brings the next question this much sooner, down to as many messages.
_TURNS_SHOWN = 15
_TOKENS_PER_LINE = 120
_PERSONA_TOKENS = 400
_DEADLINE_S = 20  # Later than this, the conversation has moved on.
_LAST_WORD = re.compile(r"(?:\A|[\n.:—-])[\s*_`]*(yes|no)[\s*_`.!]*\Z", re.IGNORECASE)
_FIRST_WORD = re.compile(r"[\s*_`]*(yes)\b", re.IGNORECASE)
_TASK = (
    "You decide whether a character called {name} joins in a conversation that has not called "
    "on them. {occasion} Give your reason in one short sentence. Then, on a line of its own, "
    "write YES or NO.\n\nHow much {name} likes to talk: {chattiness}\n\n{persona}"
)
_AFTER_MANY = "The others are in full flow."
_IN_A_LULL = "The others have fallen quiet."


@dataclass(slots=True)
class _Gathering:
    interval: int
    count: int = 0
    lull: asyncio.Task[None] | None = None
    asking: asyncio.Task[None] | None = None


class Interjections:
    """`is_present` says whether a reply could still reach a room."""

    def __init__(
        self, parts: MemoryParts, gate: Gate, asides: Asides, is_present: Callable[[Room], bool]
    ) -> None:
        self._parts = parts
        self._turns = parts.history.turns
        self._clock = parts.clock
        self._gate = gate
        self._asides = asides
        self._is_present = is_present
        self._tasks = Tasks()
        self._gathered: dict[Room, _Gathering] = {}

    def hear(self, turn: Turn, settle: Settle) -> Verdict:
        """Counts a message that nobody addressed to it. `settle` is told of a later decision."""
        settings, room = self._parts.profile.settings, turn.room
        is_embedded = self._parts.models.targets(Slot.INTERJECTION_DECISION)[0].is_embedded
        if settings.interjection == "never" or is_embedded:
            return Verdict(TurnState.HEARD, NOT_ADDRESSED)
        if room not in self._gathered:
            jitter = random.Random(turn.id).randint(-_JITTER, _JITTER)
            self._gathered[room] = _Gathering(
                max(_INTERVALS[settings.interjection] + jitter, _STEP)
            )
        gathering = self._gathered[room]
        gathering.count += 1
        verdict = Verdict(
            TurnState.HEARD, f"{NOT_ADDRESSED}, {gathering.count} of {gathering.interval}"
        )
        if gathering.lull:
            gathering.lull.cancel()
        if gathering.count >= gathering.interval:
            self._consider(room, _AFTER_MANY, settle)
        else:
            lull_s = (
                settings.voice_lull_timeout if room.thread == SPOKEN else settings.text_lull_timeout
            )
            gathering.lull = self._tasks.start(self._after_lull(room, lull_s, settle), "A lull")
        return verdict

    def start_afresh(self, room: Room) -> None:
        """It is about to speak there anyway, or has left."""
        if gathering := self._gathered.pop(room, None):
            for task in (gathering.lull, gathering.asking):
                if task and task is not asyncio.current_task():
                    task.cancel()

    async def wait_for_decisions(self) -> None:
        if asking := [each.asking for each in self._gathered.values() if each.asking]:
            await asyncio.wait(asking)

    async def close(self) -> None:
        await self._tasks.cancel()

    async def _after_lull(self, room: Room, lull_s: float, settle: Settle) -> None:
        await self._clock.sleep(lull_s)
        self._consider(room, _IN_A_LULL, settle)

    def _consider(self, room: Room, occasion: str, settle: Settle) -> None:
        gathering = self._gathered[room]
        if gathering.asking and not gathering.asking.done():
            return
        if occasion == _AFTER_MANY:
            gathering.count, gathering.interval = 0, max(gathering.interval - _STEP, _STEP)
        gathering.asking = self._tasks.start(self._decide(room, occasion, settle), "Joining in")

    async def _decide(self, room: Room, occasion: str, settle: Settle) -> None:
        latest = await self._turns.latest_in(room, _TURNS_SHOWN)
        last = next((turn for turn in reversed(latest) if turn.may_be_joined), None)
        if not last or not self._is_present(room) or self._gate.why_held(last):
            return
        try:
            async with self._clock.timeout(_DEADLINE_S):
                said = await self._ask(room, occasion, latest)
        except (FamiliarError, TimeoutError):
            said = ""
        if await self._turns.by_ids([last.id]) != [last]:  # It was edited or erased meanwhile.
            return
        if not said:
            await settle(
                last, Verdict(TurnState.HEARD, f"{NOT_ADDRESSED}; could not weigh joining in")
            )
            return
        self._asides.add(last, shorten(said, _TOKENS_PER_LINE))
        if _is_yes(said) and self._is_present(room):
            when = "during a lull" if occasion == _IN_A_LULL else "after many messages"
            await settle(last, Verdict(TurnState.DUE, f"joined in {when}"))
        else:
            await settle(last, Verdict(TurnState.HEARD, f"{NOT_ADDRESSED}; chose not to join in"))

    async def _ask(self, room: Room, occasion: str, latest: list[Turn]) -> str:
        persona = self._parts.persona()
        task = _TASK.format(
            name=persona.name,
            occasion=occasion,
            chattiness=self._parts.profile.settings.chattiness,
            persona=shorten(persona.text, _PERSONA_TOKENS),
        )
        lines = [shorten(as_line(turn, persona.name), _TOKENS_PER_LINE) for turn in latest]
        asked = "\n".join(["The conversation:", *lines, "", f"Does {persona.name} speak now?"])
        return await ask_aside(self._parts, Slot.INTERJECTION_DECISION, task, asked, room)


def _is_yes(said: str) -> bool:
    """It is asked to end on its answer, and some models begin with it instead."""
    found = _LAST_WORD.search(said) or _FIRST_WORD.match(said)
    return bool(found and found[1].casefold() == "yes")
