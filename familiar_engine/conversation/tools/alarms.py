"""Tools by which the familiar sets its own alarms, once or again and again."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from pydantic import Field

from familiar_engine.config.rhythm_settings import checked_cron
from familiar_engine.context.additions import Scene
from familiar_engine.conversation.delivery.outlets import way_back
from familiar_engine.conversation.tools.toolbox import Arguments, Tool
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.text import words_in
from familiar_engine.memory.erasure.erased import Erasing
from familiar_engine.rhythm.changes import ChangeLog, Details
from familiar_engine.rhythm.parts import RhythmParts
from familiar_engine.rhythm.times import DAY, read_when, when_in_words
from familiar_engine.rhythm.timetable import Timer, Timetable
from familiar_engine.store.rhythm_timers import Alarm

SET, CANCELLED = "alarm set", "alarm cancelled"
MOST_IN_ALL, MOST_IN_A_PLACE, MOST_A_DAY = 100, 10, 100
# Or else one alarm could set the next, without end and without pause.
LEAST_UNASKED = timedelta(hours=1)
_FARTHEST = 366 * DAY
_MOST_LISTED = 15


class SetAlarm(Arguments):
    """Have yourself prompted here later. Give one of delay_seconds, when and cron."""

    reason: str = Field(min_length=1, max_length=200, description="What to do, and for whom.")
    delay_seconds: float = 0
    when: str = Field(default="", max_length=60, description="Like 18:30 or tomorrow 09:00.")
    cron: str = Field(default="", max_length=100, description="Five fields, to repeat.")


class CancelAlarm(Arguments):
    """Cancel an alarm. To change one, cancel it and set another."""

    alarm_id: int


class AlarmTools:
    def __init__(self, parts: RhythmParts, timetable: Timetable, changes: ChangeLog) -> None:
        self._parts = parts
        self._timetable = timetable
        self._changes = changes
        changes.undoers[SET] = partial(self._switch, False)
        changes.undoers[CANCELLED] = partial(self._switch, True)

    def offer(self, scene: Scene) -> Iterator[Tool[Any]]:
        yield Tool("set_alarm", SetAlarm, self._set)
        if self._seen_from(scene):
            yield Tool("cancel_alarm", CancelAlarm, self._cancel)

    def lines(self, scene: Scene) -> list[str]:
        return [
            f"{timer.schedule.id}, {self._when(timer)}: {timer.schedule.message}"
            for timer in self._seen_from(scene)[:_MOST_LISTED]
        ]

    async def erase(self, erasing: Erasing) -> None:
        """After an edit, only an alarm with a word that the edit took away goes."""
        before, after = (set(words_in(text.casefold())) for text in erasing.edit or ("", ""))
        written = {a: (a.text, max(a.source_ids)) for a in await self._timetable.store.all()}
        quoting = await erasing.quoting([*written.values()]) if written else set()

        def is_derived(alarm: Alarm) -> bool:
            if erasing.turn_ids.isdisjoint(alarm.source_ids):
                return written[alarm] in quoting or erasing.names_them(alarm.text)
            said = words_in(alarm.text.casefold())
            return not erasing.edit or not said or not (before - after).isdisjoint(said)

        await self._timetable.erase(*filter(is_derived, written))

    def _seen_from(self, scene: Scene) -> list[Timer]:
        """This room's come first."""
        seen = [
            (timer.alarm.room != scene.window.room, timer)
            for timer in self._timetable.own
            if timer.alarm and scene.audience.may_know([timer.alarm.room])
        ]
        return [timer for _, timer in sorted(seen, key=lambda each: each[0])]

    async def _set(self, scene: Scene, asked: SetAlarm) -> str:
        due = scene.window.due
        assert due[-1].author
        if sum(map(bool, (asked.delay_seconds, asked.when, asked.cron))) != 1:
            raise FamiliarError("give one of delay_seconds, when and cron")
        alarm = Alarm(
            scene.window.room,
            " ".join(self._parts.secrets.redact(asked.reason).split())[:200],
            _seldom_enough(asked.cron) if asked.cron else None,
            None if asked.cron else self._moment(asked, scene),
            tuple(turn.id for turn in due),
            way_back(due[-1].author),
        )
        # A reply that is held or fails after its tools have run is begun again.
        timer = next((each for each in self._timetable.own if _repeats(alarm, each)), None)
        if not timer:
            await self._require_room_for(alarm)
            timer = await self._timetable.add(alarm)
            await self._changes.note(SET, f"set the {timer.key}", _named(timer), due)
        return f"Alarm {timer.schedule.id} is set: {self._when(timer)} ({self._parts.zone})."

    async def _cancel(self, scene: Scene, asked: CancelAlarm) -> str:
        for timer in self._seen_from(scene):
            if timer.schedule.id == str(asked.alarm_id):
                await self._timetable.switch(asked.alarm_id, False)
                summary = f"cancelled the {timer.key}"
                await self._changes.note(CANCELLED, summary, _named(timer), scene.window.due)
                return "Cancelled."
        raise FamiliarError("you have no such alarm")

    def _moment(self, asked: SetAlarm, scene: Scene) -> datetime:
        now, zone = self._parts.now, self._parts.zone
        if asked.when:
            wait_s = (read_when(asked.when, zone, now) - now).total_seconds()
        else:
            wait_s = asked.delay_seconds
        if not 0 < wait_s <= _FARTHEST.total_seconds():
            today = f"{now.astimezone(zone):%A %Y-%m-%d %H:%M}"
            raise FamiliarError(f"it must be within the coming year. It is now {today}")
        is_asked = any(turn.author and turn.author.is_person for turn in scene.window.due)
        if not is_asked and wait_s < LEAST_UNASKED.total_seconds():
            raise FamiliarError("unless someone asks for it, it must be an hour or more away")
        return now + timedelta(seconds=wait_s)

    async def _require_room_for(self, alarm: Alarm) -> None:
        await self._changes.require_fewer(SET, MOST_A_DAY)
        places = [each.alarm.room.place_id for each in self._timetable.own if each.alarm]
        if len(places) >= MOST_IN_ALL or places.count(alarm.room.place_id) >= MOST_IN_A_PLACE:
            raise FamiliarError("you have too many alarms; cancel one first")

    async def _switch(self, is_on: bool, details: Details) -> None:
        if not await self._timetable.switch(details["alarm"], is_on):
            raise FamiliarError("That alarm has rung, or has been erased.")

    def _when(self, timer: Timer) -> str:
        at, parts = self._timetable.next_time(timer), self._parts
        return (
            timer.repeats
            if timer.schedule.cron or not at
            else when_in_words(at, parts.zone, parts.now)
        )


def _named(timer: Timer) -> Details:
    return {"alarm": int(timer.schedule.id)}


def _repeats(new: Alarm, timer: Timer) -> bool:
    old = timer.alarm
    if not old or (old.source_ids, old.text, old.cron) != (new.source_ids, new.text, new.cron):
        return False
    return not (old.fire_at and new.fire_at) or abs(old.fire_at - new.fire_at) < timedelta(
        seconds=30
    )


def _seldom_enough(spelling: str) -> str:
    try:
        cron = checked_cron(spelling)
    except ValueError as error:
        raise FamiliarError(f"cron: {error}") from None
    if not cron.split()[0].isdecimal():
        raise FamiliarError("cron: it may repeat once an hour at most, so give one minute")
    return cron
