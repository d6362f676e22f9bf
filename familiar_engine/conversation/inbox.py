"""The one way in: a message is stored, judged, and answered in its turn."""

import asyncio
import logging
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import groupby

from familiar_engine.conversation.draft import Draft
from familiar_engine.conversation.gate import Gate
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.conversation.record import Recorder
from familiar_engine.conversation.turn import Replier
from familiar_engine.domain.chat import MAX_ID, SPOKEN, TYPED, Message, Room, Turn, TurnState
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.ports import Outlet
from familiar_engine.domain.tasks import Tasks
from familiar_engine.domain.text import well_formed

log = logging.getLogger(__name__)

MAX_MESSAGE_CHARACTERS = 20_000
_STORING_S = 0.1


class Inbox:
    """Each place has one reply under way at most. Places do not wait for each other."""

    def __init__(self, files: LiveFiles, recorder: Recorder, replier: Replier) -> None:
        self.outlets: dict[str, Outlet] = {}
        self._files = files
        self._recorder = recorder
        self._turns = recorder.history.turns
        self._places = recorder.history.places
        self._gate = Gate(files, self._places)
        self._replier = replier
        self._tasks = Tasks()
        self._answering: dict[Room, asyncio.Task[None]] = {}
        self._more_due: set[Room] = set()
        self._pauses: list[Collection[int]] = []

    async def receive(self, message: Message) -> None:
        """Returns once the message is stored and judged; any reply follows."""
        if len(message.text) > MAX_MESSAGE_CHARACTERS:
            raise FamiliarError(
                f"A message may have {MAX_MESSAGE_CHARACTERS:,} characters at most."
            )
        message = self._cleaned(message)
        if turn := await self._recorder.message(message):
            verdict = await self._gate.judge(message)
            log.info("%s: turn %d %s, %s", message.place, turn.id, verdict.state, verdict.reason)
            await self._settle([turn], verdict.state, verdict.reason)

    async def foresee(self, message: Message) -> Draft | None:
        """Begins the reply that the message would get if it arrived now. Nothing is stored."""
        message, room = self._cleaned(message), Room(message.place.id, message.thread)
        verdict = await self._gate.judge(message)
        if verdict.state is not TurnState.DUE or self._pauses:
            return None
        if task := self._answering.get(room):
            # A reply that was just interrupted is still being stored.
            await asyncio.wait([task], timeout=_STORING_S)
        count = self._files.profile.settings.providers.history.window_size
        latest = await self._turns.latest_in(room, count)
        if task and not task.done():
            return None
        unstored = Turn(
            MAX_ID,
            room.place_id,
            message.author,
            message.text,
            message.sent_at,
            TurnState.DUE,
            thread=room.thread,
            position=MAX_ID,
        )
        return self._replier.begin_early([unstored], latest)

    async def answer_now(self, place_id: int, state: TurnState, reason: str) -> int:
        """Makes due the messages there that failed, or were held. Returns how many."""
        turns = await self._turns.in_state(place_id, state)
        if turns:
            await self._settle(turns, TurnState.DUE, reason)
        return len(turns)

    async def hush(self, place_id: int, reason: str) -> None:
        """Gives up the typed reply under way there, and those that are due."""
        if task := self._answering.get(Room(place_id)):
            task.cancel()
            await asyncio.wait([task])
        due = await self._turns.in_state(place_id, TurnState.DUE)
        await self._settle([turn for turn in due if turn.thread == TYPED], TurnState.HEARD, reason)

    @asynccontextmanager
    async def paused(self, place_ids: Collection[int]) -> AsyncIterator[None]:
        """Stops the replies there, while something in their prompts is erased.

        Whatever is still due afterwards is answered afresh.
        """
        self._pauses.append(place_ids)
        self._replier.distrust_early()
        try:
            if stopped := [t for room, t in self._answering.items() if room.place_id in place_ids]:
                for task in stopped:
                    task.cancel()
                await asyncio.wait(stopped)
            yield
        finally:
            self._pauses.remove(place_ids)
            for room in tuple(self._more_due):
                self._wake(room)

    async def note_interrupted(self) -> None:
        """These are not answered unasked: a reply may have gone out just before a crash."""
        turns = await self._turns.interrupted()
        await self._recorder.mark(turns, TurnState.FAILED, "stopped before it could answer")

    @property
    def is_idle(self) -> bool:
        return all(task.done() for task in self._answering.values())

    async def wait_until_idle(self) -> None:
        await self._tasks.wait()

    async def close(self) -> None:
        await self._tasks.cancel()

    def _cleaned(self, message: Message) -> Message:
        return replace(message, text=self._files.secrets.redact(well_formed(message.text)))

    async def _settle(self, turns: Sequence[Turn], state: TurnState, reason: str) -> None:
        await self._recorder.mark(turns, state, reason)
        if state is not TurnState.DUE:
            return
        for room in {turn.room for turn in turns}:
            self._wake(room)

    def _wake(self, room: Room) -> None:
        self._more_due.add(room)
        is_busy = room in self._answering and not self._answering[room].done()
        if not is_busy and not any(room.place_id in paused for paused in self._pauses):
            self._answering[room] = self._tasks.start(self._answer_all(room), "Answering")

    async def _answer_all(self, room: Room) -> None:
        while room in self._more_due:
            self._more_due.remove(room)
            try:
                count = self._files.profile.settings.providers.history.window_size
                due, latest = await self._turns.to_answer(*room, count)
            except asyncio.CancelledError:
                self._more_due.add(room)
                raise
            if not due:
                continue
            self._more_due.add(room)
            way, alike = next(groupby(due, _way_back))
            place = self._places.known[room.place_id]
            await self._replier.reply(place, self.outlets[way], list(alike), latest)


def _way_back(turn: Turn) -> str:
    """A reply goes back the way its message came: aloud, or on that platform and no other."""
    return turn.author.platform if turn.author and turn.thread != SPOKEN else SPOKEN
