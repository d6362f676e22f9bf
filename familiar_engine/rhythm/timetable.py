"""The operator's schedules and the familiar's alarms, as one list of timers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from familiar_engine.config.rhythm_settings import Schedule
from familiar_engine.rhythm.parts import RhythmParts
from familiar_engine.rhythm.times import cron_in_words, in_zone, last_time, times_after
from familiar_engine.store.rhythm_timers import Alarm, Alarms, Mark, Marks

SCHEDULE, ALARM = "schedule", "alarm"
_NEVER = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Timer:
    schedule: Schedule
    alarm: Alarm | None = None

    @classmethod
    def of(cls, alarm: Alarm) -> "Timer":
        schedule = Schedule(
            id=str(alarm.id),
            cron=alarm.cron,
            fire_at=alarm.fire_at.isoformat() if alarm.fire_at else None,
            channel=str(alarm.room.place_id),
            message=alarm.text,
            # Something that repeats must not be a way to keep it up every night.
            while_sleeping="queue" if alarm.cron else "trigger_wake",
        )
        return cls(schedule, alarm)

    @property
    def kind(self) -> str:
        return ALARM if self.alarm else SCHEDULE

    @property
    def key(self) -> str:
        return f"{self.kind} {self.schedule.id}"

    @property
    def repeats(self) -> str:
        return cron_in_words(self.schedule.cron) if self.schedule.cron else "once"


class Timetable:
    def __init__(self, parts: RhythmParts) -> None:
        self.store = Alarms(parts.history.connection)
        self.own: list[Timer] = []
        self._parts = parts
        self._stored_marks = Marks(parts.history.connection)
        self._marks: dict[str, Mark] = {}

    async def load(self) -> None:
        self._marks = await self._stored_marks.all()
        await self._reload_alarms()

    @property
    def timers(self) -> list[Timer]:
        return [*map(Timer, self._parts.settings.schedules), *self.own]

    async def add(self, alarm: Alarm) -> Timer:
        alarm = await self.store.add(alarm)
        await self._reload_alarms()
        return Timer.of(alarm)

    async def switch(self, alarm_id: int, is_on: bool) -> bool:
        is_there = await self.store.switch(alarm_id, is_on)
        await self._reload_alarms()
        return is_there

    async def erase(self, *alarms: Alarm) -> None:
        await self.store.delete(alarms)
        await self._reload_alarms()

    async def take_in_edits(self) -> None:
        """What repeats counts from when it was added, retimed or switched on, and no earlier."""
        timers = {timer.key: timer for timer in self.timers}
        fresh = {
            key: Mark(self._timing(timer), self._parts.now if timer.schedule.cron else _NEVER)
            for key, timer in timers.items()
            if not self._mark(timer)
        }
        # A single time keeps its mark, or it would fire again if its row were cut and pasted.
        gone = [
            key
            for key, mark in self._marks.items()
            if key not in timers and (key.startswith(ALARM) or not mark.timing.startswith("at "))
        ]
        if fresh or gone:
            self._marks = {k: mark for k, mark in self._marks.items() if k not in gone} | fresh
            await self._stored_marks.change(fresh, gone)

    def upcoming(self, timer: Timer, after: datetime = _NEVER) -> Iterator[datetime]:
        """Its times that have not been dealt with, which may be past."""
        schedule, mark, zone = timer.schedule, self._mark(timer), self._parts.zone
        if schedule.enabled and schedule.cron:
            settled_to = mark.settled_to if mark else self._parts.now
            yield from times_after(schedule.cron, zone, max(settled_to, after))
        elif schedule.enabled and schedule.fire_at and (not mark or mark.settled_to == _NEVER):
            moment = in_zone(datetime.fromisoformat(schedule.fire_at), zone)
            yield from [moment] if moment > after else []

    def next_time(self, timer: Timer, after: datetime = _NEVER) -> datetime | None:
        return next(self.upcoming(timer, after), None)

    def due_at(self, timer: Timer) -> datetime | None:
        """Of all the times that have come, only the latest counts."""
        first, now = self.next_time(timer), self._parts.now
        if not first or first > now:
            return None
        cron = timer.schedule.cron
        return last_time(cron, self._parts.zone, now) if cron else first

    def is_too_late(self, timer: Timer, due_at: datetime) -> bool:
        # The minute in which it falls is on time.
        patience = timedelta(minutes=timer.schedule.catch_up_minutes + 1)
        return bool(timer.schedule.cron) and self._parts.now - due_at >= patience

    def outcome(self, timer: Timer) -> str:
        return mark.outcome if (mark := self._mark(timer)) else ""

    async def mark(self, timer: Timer, due_at: datetime, outcome: str = "") -> None:
        self._marks[timer.key] = Mark(self._timing(timer), due_at)
        await self.note(timer, outcome)

    async def settle(self, timer: Timer, due_at: datetime, outcome: str) -> None:
        await self.mark(timer, due_at, outcome)
        if timer.alarm and not timer.alarm.cron:
            await self.erase(timer.alarm)

    async def note(self, timer: Timer, outcome: str) -> None:
        if mark := self._mark(timer):
            self._marks[timer.key] = mark = replace(mark, outcome=outcome)
            await self._stored_marks.change({timer.key: mark})
            self._parts.announce()

    async def _reload_alarms(self) -> None:
        before, self.own = self.own, [Timer.of(alarm) for alarm in await self.store.pending()]
        if self.own != before:
            self._parts.announce()

    def _mark(self, timer: Timer) -> Mark | None:
        mark = self._marks.get(timer.key)
        return mark if mark and mark.timing == self._timing(timer) else None

    def _timing(self, timer: Timer) -> str:
        schedule = timer.schedule
        if schedule.fire_at:
            return f"at {schedule.fire_at}"
        return f"{schedule.cron} {self._parts.zone}" if schedule.enabled else "off"
