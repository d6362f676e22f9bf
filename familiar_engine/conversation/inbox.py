"""The one way in: a message is stored, judged, and answered in its turn."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from familiar_engine.conversation.gate import Gate
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.conversation.record import Recorder
from familiar_engine.conversation.turn import Replier
from familiar_engine.domain.chat import Message, Turn, TurnState
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.ports import Outlet
from familiar_engine.domain.tasks import Tasks
from familiar_engine.domain.text import well_formed

log = logging.getLogger(__name__)

MAX_MESSAGE_CHARACTERS = 20_000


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
        self._answering: dict[int, asyncio.Task[None]] = {}
        self._more_due: set[int] = set()

    async def receive(self, message: Message) -> None:
        """Returns once the message is stored and judged; any reply follows."""
        if len(message.text) > MAX_MESSAGE_CHARACTERS:
            raise FamiliarError(
                f"A message may have {MAX_MESSAGE_CHARACTERS:,} characters at most."
            )
        message = replace(message, text=self._files.secrets.redact(well_formed(message.text)))
        if turn := await self._recorder.message(message):
            verdict = await self._gate.judge(message)
            log.info("%s: turn %d %s, %s", message.place, turn.id, verdict.state, verdict.reason)
            await self._settle([turn], verdict.state, verdict.reason)

    async def answer_now(self, place_id: int, state: TurnState, reason: str) -> int:
        """Makes due the messages there that failed, or were held. Returns how many."""
        turns = await self._turns.in_state(place_id, state)
        if turns:
            await self._settle(turns, TurnState.DUE, reason)
        return len(turns)

    async def note_interrupted(self) -> None:
        """These are not answered unasked: a reply may have gone out just before a crash."""
        turns = await self._turns.interrupted()
        await self._recorder.mark(turns, TurnState.FAILED, "stopped before it could answer")

    async def wait_until_idle(self) -> None:
        await self._tasks.wait()

    async def close(self) -> None:
        await self._tasks.cancel()

    async def _settle(self, turns: Sequence[Turn], state: TurnState, reason: str) -> None:
        await self._recorder.mark(turns, state, reason)
        if state is not TurnState.DUE:
            return
        place_id = turns[0].place_id
        self._more_due.add(place_id)
        if place_id not in self._answering or self._answering[place_id].done():
            work = self._answer_all(place_id)
            self._answering[place_id] = self._tasks.start(work, f"Answering in {place_id}")

    async def _answer_all(self, place_id: int) -> None:
        while place_id in self._more_due:
            self._more_due.remove(place_id)
            count = self._files.profile.settings.providers.history.window_size
            due, latest = await self._turns.to_answer(place_id, count)
            if not due:
                continue
            self._more_due.add(place_id)
            # A reply goes back the way its message came, never out on another platform.
            platform, alike = next(groupby(due, _platform))
            place = self._places.known[place_id]
            await self._replier.reply(place, self.outlets[platform], list(alike), latest)


def _platform(turn: Turn) -> str:
    return turn.author.platform if turn.author else ""
