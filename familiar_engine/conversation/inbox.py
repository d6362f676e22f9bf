"""The one way in: a message is stored, judged, and answered in its turn."""

import logging
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from itertools import groupby

from familiar_engine.conversation.floor import Floor
from familiar_engine.conversation.gate import HAD_WAITED, Gate, Verdict
from familiar_engine.conversation.interjection import Interjections
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.conversation.recorder import Recorder
from familiar_engine.conversation.reply.draft import Draft
from familiar_engine.domain.chat import (
    CRASHED,
    MAX_ID,
    SPOKEN,
    TYPED,
    Message,
    Place,
    Room,
    Turn,
    TurnState,
)
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.text import well_formed

log = logging.getLogger(__name__)

MAX_MESSAGE_CHARACTERS = 20_000
# Code, and a backslash that is itself escaped, are kept.
_ESCAPED_NEWLINE = re.compile(r"(```.*?```|`[^`]*`|\\\\)|(?:\\r)?\\n", re.DOTALL)


class Inbox:
    def __init__(
        self,
        files: LiveFiles,
        recorder: Recorder,
        gate: Gate,
        interjections: Interjections,
        floor: Floor,
    ) -> None:
        # Each may change a message before it is stored.
        self.sorters: list[Callable[[Message], Awaitable[Message]]] = []
        self.gate = gate
        self.floor = floor
        self._files = files
        self.recorder = recorder
        self._turns = recorder.history.turns
        self._interjections = interjections

    async def receive(
        self, message: Message, on_stored: Callable[[Turn], None] = lambda _: None
    ) -> None:
        """Returns once the message is stored and judged; any reply follows."""
        if len(message.text) > MAX_MESSAGE_CHARACTERS:
            raise FamiliarError(
                f"A message may have {MAX_MESSAGE_CHARACTERS:,} characters at most."
            )
        message = self._cleaned(message)
        for sort in self.sorters:
            message = await sort(message)
        if turn := await self.recorder.message(message):
            on_stored(turn)
            verdict = await self.gate.judge(turn, message)
            await self._settle_one(turn, self._in_context(turn, verdict))

    async def foresee(self, message: Message) -> Draft | None:
        """Begins the reply that the message would get if it arrived now. Nothing is stored."""
        message = self._cleaned(message)
        unstored = Turn(
            MAX_ID,
            message.place.id,
            message.author,
            message.text,
            message.sent_at,
            TurnState.DUE,
            thread=message.thread,
            position=MAX_ID,
            arrived_as=message,
        )
        verdict = await self.gate.judge(unstored, message)
        if not verdict or verdict.state is not TurnState.DUE or self.gate.why_held(unstored):
            return None
        return await self.floor.foresee(unstored)

    async def announce(self, place: Place, text: str, thread: str = TYPED) -> None:
        """Says these very words there, and stores them as its own."""
        await self.recorder.place(place)
        await self.floor.announce(Room(place.id, thread), self._files.secrets.redact(text))

    async def answer_now(self, place_id: int, state: TurnState, reason: str) -> int:
        """Makes due the messages there that failed, or were held. Returns how many."""
        turns = await self._turns.in_state(place_id, state)
        await self.settle(turns, TurnState.DUE, reason)
        return len(turns)

    async def settle(self, turns: Sequence[Turn], state: TurnState, reason: str) -> None:
        """Gives stored messages a new state. One that would be due is held if the gate says so."""
        is_due = state is TurnState.DUE
        turns = self.recorder.as_arrived(turns)
        for held, group in groupby(turns, lambda turn: self.gate.why_held(turn) if is_due else ""):
            alike = list(group)
            if is_due and not held:
                for turn in alike:
                    self._interjections.start_afresh(turn.room)
            await self.recorder.mark(alike, TurnState.HELD if held else state, held or reason)
        for room in {turn.room for turn in turns if is_due}:
            self.floor.wake(room)

    async def hush(self, place_id: int, reason: str) -> None:
        """Gives up the typed replies under way there, and those that are due."""
        await self.floor.stop(r for r in self.floor.rooms_in([place_id]) if r.thread != SPOKEN)
        due = await self._turns.in_state(place_id, TurnState.DUE)
        await self.settle([turn for turn in due if turn.thread != SPOKEN], TurnState.HEARD, reason)

    async def note_interrupted(self, *, by_crash: bool) -> None:
        """These are not answered unasked: a reply may have gone out just before a crash."""
        turns = await self._turns.interrupted()
        reason = CRASHED if by_crash else "stopped before it could answer"
        await self.recorder.mark(turns, TurnState.FAILED, reason)

    @property
    def is_idle(self) -> bool:
        return self.floor.is_idle

    async def wait_until_idle(self) -> None:
        await self._interjections.wait_for_decisions()
        await self.floor.wait_until_idle()

    async def close(self) -> None:
        await self._interjections.close()
        await self.floor.close()

    def _cleaned(self, message: Message) -> Message:
        text = self._files.secrets.redact(well_formed(message.text))
        if self._files.profile.settings.unescape_newlines:
            unescaped = _ESCAPED_NEWLINE.sub(lambda found: found[1] or "\n", text)
            text = unescaped if unescaped.strip() else text
        return replace(message, text=text)

    def _in_context(self, turn: Turn, verdict: Verdict | None) -> Verdict:
        """What the gate said, in the light of any reply under way and of the talk so far."""
        if verdict and verdict.state is not TurnState.DUE:
            return verdict
        overtakes = self.floor.give_way(turn, is_due=bool(verdict))
        if verdict or overtakes:
            return verdict or Verdict(TurnState.DUE, overtakes)
        return self._interjections.hear(turn, self._settle_one)

    async def _settle_one(self, turn: Turn, verdict: Verdict) -> None:
        place = self.recorder.history.places.known[turn.place_id]
        why_held = self.gate.why_held(turn) if verdict.state is TurnState.DUE else ""
        state = TurnState.HELD if why_held else verdict.state
        log.info("%s: turn %d %s, %s", place, turn.id, state, why_held or verdict.reason)
        if state is TurnState.DUE:
            # It must not overtake messages whose wait has just ended.
            held = self.recorder.as_arrived(await self._turns.in_state(place.id, TurnState.HELD))
            if free := [t for t in held if t.room == turn.room and not self.gate.why_held(t)]:
                await self.recorder.mark(free, TurnState.DUE, HAD_WAITED)
        await self.settle([turn], verdict.state, verdict.reason)
