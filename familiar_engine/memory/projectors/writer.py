"""Turns what was said into memories."""

from datetime import datetime, timedelta

from familiar_engine.domain.calls import Slot
from familiar_engine.domain.chat import Mode, Room
from familiar_engine.domain.errors import FamiliarError, HeldError
from familiar_engine.domain.events import Event
from familiar_engine.domain.text import counted
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.memory.people import People
from familiar_engine.memory.projectors.answer import MOST_NOTES, TASK, read_answer
from familiar_engine.memory.projectors.projector import Due, ask
from familiar_engine.memory.projectors.reading import prepare
from familiar_engine.memory.projectors.vetting import Vetting
from familiar_engine.store.unread import Unread

_MOST_COUNTED = 10_000
_ROLE_PLAY = "\n\nThis chat is set aside for role-play: all but asides out of character is fiction."


class Writer:
    """Once enough is new, or all is quiet, every turn then waiting is read, a batch at a time."""

    slot = Slot.MEMORY_WRITER
    makes = ("memory", "memories")

    def __init__(self, parts: MemoryParts, people: People) -> None:
        self._parts = parts
        self._people = people
        self._unread = Unread(parts.history.connection)
        self._waiting = self._set_aside = 0
        self._last_ticket_due = 0
        self._is_behind = False
        # The last ticket, and when it was first seen.
        self._seen: tuple[int, datetime] | None = None

    @property
    def status(self) -> str:
        or_more = " or more" if self._waiting >= _MOST_COUNTED else ""
        waiting = f"{counted(self._waiting, 'turn')}{or_more} waiting"
        status = waiting if self._waiting else "up to date"
        if self._set_aside:
            status += f"; {counted(self._set_aside, 'turn')} set aside until it is run by hand"
        return status

    def notice(self, event: Event) -> None:
        """The database keeps track of what is unread."""

    async def due(self) -> Due:
        self._waiting = await self._unread.count(_MOST_COUNTED)
        self._set_aside = await self._unread.count_set_aside()
        settings = self._parts.profile.settings.memory_writer
        # Counted first, so that the backlog takes in the turn that reaches the threshold.
        new = await self._unread.count(settings.turn_threshold, self._last_ticket_due)
        backlog = await self._unread.backlog()
        if not backlog:
            return Due([])
        now = self._parts.clock.now()
        if not self._seen or self._seen[0] != backlog.last_ticket:
            self._seen = backlog.last_ticket, now
        # A platform's clock may be ahead of ours.
        quiet_since = min(backlog.last_turn_at, self._seen[1])
        idle_at = quiet_since + timedelta(seconds=settings.idle_timeout)
        if new >= settings.turn_threshold or idle_at <= now:
            self._last_ticket_due, self._is_behind = backlog.last_ticket, True
        rooms = await self._unread.rooms(self._last_ticket_due) if self._is_behind else []
        self._is_behind = bool(rooms)
        return Due(rooms, idle_at if idle_at > now else None)

    async def work(self, room: Room) -> int:
        parts, unread = self._parts, self._unread
        turns = await unread.batch(room)
        if not turns:
            return 0
        reading = await prepare(parts, self._people, unread, turns)
        task = TASK.substitute(name=reading.own_name, most=MOST_NOTES)
        task += _ROLE_PLAY if parts.profile.mode(*room) is Mode.FULL_RP else ""
        try:
            material = reading.as_text(parts.profile.settings.zone)
            answer = read_answer(await ask(parts, self.slot, room, task, material))
        except FamiliarError as error:
            if not isinstance(error, HeldError):
                await unread.note_failure(turns)
            raise
        lessons = await Vetting(parts, self._people, unread, reading).lessons(answer)
        is_stored = await unread.finish(turns, reading.shown, lessons, parts.clock.now())
        self._waiting = await unread.count(_MOST_COUNTED)
        return len(lessons) if is_stored else 0

    async def hurry(self) -> None:
        await self._unread.take_back_set_aside()
        if backlog := await self._unread.backlog():
            self._last_ticket_due, self._is_behind = backlog.last_ticket, True

    async def start_over(self, *, imported: bool) -> None:
        await self._unread.read_again(imported=imported)

    async def calls_to_start_over(self, *, imported: bool) -> int:
        return await self._unread.passes_to_read_again(imported=imported)
