"""Each room has one reply under way at most, in order. Rooms do not wait for each other."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import groupby
from weakref import WeakValueDictionary

from familiar_engine.config.profile import Profile
from familiar_engine.conversation.gate import CUT_IN, WENT_ON
from familiar_engine.conversation.reply.draft import Draft
from familiar_engine.conversation.reply.replier import Replier, fault_in
from familiar_engine.domain.chat import CONSOLE, SPOKEN, Author, Message, Room, Turn, TurnState
from familiar_engine.domain.ports import Outlet, Reply
from familiar_engine.domain.tasks import Tasks
from familiar_engine.domain.unplatformed import PLATFORM as AT_THE_KEYBOARD
from familiar_engine.facts import MAX_HISTORY
from familiar_engine.store.history import History

ELSEWHERE = "discord"
_STORING_S = 0.1
_MOST_FRESH_STARTS = 3  # Or else someone who never stops typing would never be answered.
_FINISHING_S = 60
_ARRIVALS_KEPT = 2000


class Floor:
    # Takes back what tools did in answer to these messages.
    undo_tools: Callable[[Sequence[Turn]], Awaitable[None]]

    def __init__(self, profile: Profile, history: History, replier: Replier) -> None:
        self.outlets: dict[str, Outlet] = {}
        self._profile = profile
        self._turns = history.turns
        self._places = history.places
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
        self._arrivals: dict[int, Message] = {}

    @property
    def is_idle(self) -> bool:
        return all(task.done() for task in self._answering.values())

    def is_paused(self, place_id: int) -> bool:
        return any(place_id in paused for paused in self._pauses)

    def note_arrival(self, turn: Turn, message: Message) -> Turn:
        """A platform says more of a message than is stored, and its reply may want that."""
        self._arrivals[turn.id] = message
        if len(self._arrivals) > _ARRIVALS_KEPT:
            del self._arrivals[next(iter(self._arrivals))]
        return replace(turn, arrived_as=message)

    def as_arrived(self, turns: Iterable[Turn]) -> list[Turn]:
        return [replace(turn, arrived_as=self._arrivals.get(turn.id)) for turn in turns]

    def wake(self, room: Room) -> None:
        """Answers whatever is due there."""
        self._more_due.add(room)
        self._overtaken.discard(room)
        is_busy = room in self._answering and not self._answering[room].done()
        if not is_busy and not self.is_paused(room.place_id):
            self._answering[room] = self._tasks.start(self._answer_all(room), "Answering")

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
        return self._replier.begin_early([unstored], self.as_arrived(latest))

    async def announce(self, room: Room, text: str) -> None:
        async with self.speaking(room):
            place = self._places.known[room.place_id]
            await self._replier.announce(place, room, self.outlet(room), text)

    def speaking(self, room: Room) -> asyncio.Lock:
        """Held for as long as a reply is under way there."""
        return self._speaking.setdefault(room, asyncio.Lock())

    def outlet(self, room: Room, author: Author | None = None) -> Outlet:
        """A reply goes back the way its message came. An event's goes to its place."""
        if room.thread == SPOKEN:
            return self.outlets[SPOKEN]
        if author and author.platform in self.outlets:
            return self.outlets[author.platform]
        is_local = room.place_id == CONSOLE.id or (author and author.username == AT_THE_KEYBOARD)
        return self.outlets[AT_THE_KEYBOARD if is_local else ELSEWHERE]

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
        """A sheet may ask for more than the window."""
        size = self._profile.settings.providers.history.window_size
        has_sheets = self._replier.writer.director.has_sheets_in(self._places.known[room.place_id])
        return max(size, MAX_HISTORY) if has_sheets else size

    async def _answer_all(self, room: Room) -> None:
        while room in self._more_due and not self.is_paused(room.place_id):
            if room in self._overtaken:  # The next reply must take in that message too.
                return
            async with self.speaking(room):
                if answered := self._replier.acted_in_vain.pop(room, None):
                    await self.undo_tools(answered)  # Or else the next try would double them.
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
        outlet, alike = next(groupby(due, lambda turn: self.outlet(room, turn.author)))
        place, starts = self._places.known[room.place_id], self._fresh_starts[room]
        due = self.as_arrived(alike)
        try:
            await self._replier.reply(place, outlet, due, self.as_arrived(latest))
        except Exception as error:  # Left due, they would fail again ahead of every later message.
            await self._replier.recorder.mark(due, TurnState.FAILED, str(fault_in(place, error)))
        if self._fresh_starts[room] == starts:
            del self._fresh_starts[room]


def _same(one: Author | None, other: Author | None) -> bool:
    return bool(one and other and one.is_person and one.slug == other.slug)
