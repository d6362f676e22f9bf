"""Each room has one reply under way at most, in order. Rooms do not wait for each other."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Collection, Coroutine, Iterable
from contextlib import asynccontextmanager
from itertools import groupby
from typing import Any
from weakref import WeakValueDictionary

from familiar_engine.conversation.delivery.outlets import Outlets
from familiar_engine.conversation.gate import CUT_IN, WENT_ON
from familiar_engine.conversation.recorder import Recorder
from familiar_engine.conversation.reply.draft import Draft
from familiar_engine.conversation.reply.replier import Replier
from familiar_engine.domain.chat import SPOKEN, Author, Room, Turn
from familiar_engine.domain.ports import Reply
from familiar_engine.domain.tasks import Tasks

_STORING_S = 0.1
_MOST_FRESH_STARTS = 3  # Or else someone who never stops typing would never be answered.
_FINISHING_S = 60


class Floor:
    # The platforms are made last, since they hand their messages to all this.
    outlets: Outlets

    def __init__(self, recorder: Recorder, replier: Replier) -> None:
        self._recorder = recorder
        self._turns = recorder.history.turns
        self._places = recorder.history.places
        self._replier = replier
        self._tasks = Tasks()
        self._answering: dict[Room, asyncio.Task[None]] = {}
        self._speaking: WeakValueDictionary[Room, asyncio.Lock] = WeakValueDictionary()
        self._more_due: set[Room] = set()
        # Where a reply gave way to a message that is not yet marked as due.
        self._overtaken: set[Room] = set()
        self._pauses: list[Collection[int]] = []
        self._fresh_starts: Counter[Room] = Counter()
        self._setbacks: Counter[Room] = Counter()

    @property
    def is_idle(self) -> bool:
        return all(task.done() for task in self._answering.values())

    def is_paused(self, place_id: int) -> bool:
        return any(place_id in paused for paused in self._pauses)

    def wake(self, room: Room) -> None:
        """Answers whatever is due there."""
        self._more_due.add(room)
        self._overtaken.discard(room)
        is_busy = room in self._answering and not self._answering[room].done()
        if not is_busy and not self.is_paused(room.place_id):
            self._answering[room] = self._tasks.start(self._answer_all(room), "Answering")

    def follow_up(self, work: Coroutine[Any, Any, None], name: str) -> None:
        """For work that may lead to a further reply. `wait_until_idle` waits for that too."""
        self._tasks.start(work, name)

    def give_way(self, turn: Turn, *, is_due: bool) -> str:
        """Stops a typed reply that the turn overtakes. Returns why it needs an answer, if so."""
        room, underway = turn.room, self._replier.underway.get(turn.room)
        interrupts = turn.arrived_as.interrupts if turn.arrived_as else None
        if not underway or underway.reply.is_firm or turn.thread == SPOKEN or interrupts is False:
            return ""
        reply = underway.reply
        is_asker = any(_same(each.author, turn.author) for each in reply.answers)
        may_restart = is_asker or (is_due and interrupts)
        if reply.delivered and (is_asker or is_due):
            underway.stop("a new message came")
            reason = CUT_IN
        elif may_restart and self._fresh_starts[room] < _MOST_FRESH_STARTS:
            self._fresh_starts[room] += 1
            underway.stop("they went on")
            reason = WENT_ON
        else:
            return ""
        self._overtaken.add(room)
        return reason

    def partly_posted(self, room: Room) -> Reply | None:
        underway = self._replier.underway.get(room)
        return underway.reply if underway and underway.reply.delivered else None

    async def foresee(self, unstored: Turn) -> Draft | None:
        if self._pauses:
            return None
        if task := self._answering.get(unstored.room):
            # A reply that was just interrupted is still being stored.
            await asyncio.wait([task], timeout=_STORING_S)
        latest = await self._turns.latest_in(unstored.room, self._turns_to_read(unstored.room))
        if task and not task.done():
            return None
        return self._replier.begin_early([unstored], self._recorder.as_arrived(latest))

    async def announce(self, room: Room, text: str) -> None:
        async with self.speaking(room):
            place = self._places.known[room.place_id]
            await self._replier.announce(place, room, self.outlets.to(room), text)

    def speaking(self, room: Room) -> asyncio.Lock:
        """Held for as long as a reply is under way there."""
        return self._speaking.setdefault(room, asyncio.Lock())

    async def stop(self, rooms: Iterable[Room]) -> None:
        if stopped := [self._answering[room] for room in rooms if room in self._answering]:
            for task in stopped:
                task.cancel()
            await asyncio.wait(stopped)

    def rooms_in(self, place_ids: Collection[int]) -> list[Room]:
        return [room for room in self._answering if room.place_id in place_ids]

    @asynccontextmanager
    async def paused(self, place_ids: Collection[int]) -> AsyncIterator[None]:
        """Stops the replies there, while something in their prompts is erased.

        One that is partly posted is finished first. Whatever is still due is answered afresh.
        """
        self._pauses.append(place_ids)
        self._replier.distrust_early()
        try:
            await self._set_back(self.rooms_in(place_ids))
            yield
        finally:
            self._pauses.remove(place_ids)
            for room in tuple(self._more_due):
                self.wake(room)

    async def wait_until_idle(self) -> None:
        await self._tasks.wait()

    async def close(self) -> None:
        await self._tasks.cancel()

    async def _set_back(self, rooms: Iterable[Room]) -> None:
        """A reply that has had to start over too often may finish, or edits could starve it."""
        busy = [room for room in rooms if not self._answering[room].done()]
        spared = [
            room
            for room in busy
            if self.partly_posted(room) or self._setbacks[room] >= _MOST_FRESH_STARTS
        ]
        for underway in filter(None, map(self._replier.underway.get, spared)):
            underway.reply.hurry.set()
        stopped = [room for room in busy if room not in spared]
        self._setbacks.update(room for room in stopped if not self._answering[room].cancelling())
        await self.stop(stopped)
        if spared:
            await asyncio.wait([self._answering[room] for room in spared], timeout=_FINISHING_S)
            await self.stop(spared)

    def _turns_to_read(self, room: Room) -> int:
        return self._replier.writer.turns_to_read(self._places.known[room.place_id])

    async def _answer_all(self, room: Room) -> None:
        while room in self._more_due and not self.is_paused(room.place_id):
            if room in self._overtaken:  # The next reply must take in that message too.
                return
            async with self.speaking(room):
                await self._replier.undo_what_was_in_vain(room)
                await self._answer_next(room)
            del self._setbacks[room]

    async def _answer_next(self, room: Room) -> None:
        self._more_due.remove(room)
        try:
            due, latest = await self._turns.to_answer(*room, self._turns_to_read(room))
        except asyncio.CancelledError:
            self._more_due.add(room)
            raise
        if not due:
            return
        self._more_due.add(room)
        outlet, alike = next(groupby(due, lambda turn: self.outlets.to(room, turn.author)))
        place, starts = self._places.known[room.place_id], self._fresh_starts[room]
        due, latest = map(self._recorder.as_arrived, (alike, latest))
        await self._replier.reply(place, outlet, due, latest)
        if self._fresh_starts[room] == starts:
            del self._fresh_starts[room]


def _same(one: Author | None, other: Author | None) -> bool:
    return bool(one and other and one.is_person and one.slug == other.slug)
