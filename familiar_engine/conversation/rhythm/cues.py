"""Fires alarms and schedules: each becomes a message, and takes the way that all messages take."""

import logging
import random
from dataclasses import replace
from datetime import datetime

from familiar_engine.conversation.channels import Channels
from familiar_engine.conversation.delivery.outlets import needs_discord, way_back
from familiar_engine.conversation.inbox import Inbox
from familiar_engine.conversation.rhythm.reach import Reach, author_of
from familiar_engine.domain.chat import CONSOLE, SPOKEN, TYPED, Address, Message, Place, TurnState
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.tasks import Tasks
from familiar_engine.domain.unplatformed import PLATFORM as AT_THE_KEYBOARD
from familiar_engine.providers.embedded.child import inherited_environment
from familiar_engine.rhythm.parts import RhythmParts
from familiar_engine.rhythm.patterns import names_place
from familiar_engine.rhythm.routes import thread_of
from familiar_engine.rhythm.scripts import run_script
from familiar_engine.rhythm.sleep import Sleep
from familiar_engine.rhythm.times import when_in_words
from familiar_engine.rhythm.timetable import Timer, Timetable

log = logging.getLogger(__name__)

FIRED = "fired"
FAILED = "failed: "
_RUNNING = "its script was started"
_LATE_S = 300


class Cues:
    def __init__(
        self,
        parts: RhythmParts,
        inbox: Inbox,
        channels: Channels,
        reach: Reach,
        timetable: Timetable,
        sleep: Sleep,
    ) -> None:
        self.scripts = Tasks()
        self._parts = parts
        self._inbox = inbox
        self._channels = channels
        self._reach = reach
        self._timetable = timetable
        self._sleep = sleep
        self._running: set[str] = set()

    async def fire_what_is_due(self) -> None:
        timetable = self._timetable
        await timetable.take_in_edits()
        due = [(at, timer) for timer in timetable.timers if (at := timetable.due_at(timer))]
        for at, timer in sorted(due, key=lambda each: each[0]):
            is_cancelled = timer.alarm and timer not in timetable.own
            if not is_cancelled and not self.waits_for_discord(timer):
                if timer.schedule.script:  # Unlike a message, a second run could not be undone.
                    await timetable.mark(timer, at)
                await timetable.settle(timer, at, await self._fire(timer, at))

    async def fire_now(self, timer: Timer) -> None:
        """An extra run, which leaves its times as they are."""
        place = self.place_of(timer)
        self._sleep.rouse(place.id)
        await self._timetable.note(timer, await self._begin(timer, place, self._parts.now))

    def waits_for_discord(self, timer: Timer) -> bool:
        is_console = names_place(timer.schedule.channel, CONSOLE)
        is_remote = not is_console and way_back(author_of(timer)) != AT_THE_KEYBOARD
        return is_remote and not self._reach.is_on_discord()

    def place_of(self, timer: Timer) -> Place:
        pattern, known = timer.schedule.channel, self._parts.history.places.known
        if names_place(pattern, CONSOLE):
            return CONSOLE
        places = {place.id: place for place in self._reach.channels_on_discord()} | known
        if pattern.isdecimal():
            if int(pattern) in places:
                return places[int(pattern)]
            raise FamiliarError(f"it knows no channel with the id {pattern}")
        # Anyone can give that name to a channel in some other server that has the bot.
        servers = self._parts.profile.subscriptions.servers
        channels = [p for p in places.values() if p.server_id in servers and not p.parent_id]
        found = [place for place in channels if names_place(pattern, place)]
        if len(found) == 1:
            return found[0]
        if found:
            raise FamiliarError(
                f"{len(found)} channels go by {pattern}; write server/name or an id"
            )
        raise FamiliarError(f"no channel in an accepted server goes by {pattern}")

    async def _fire(self, timer: Timer, at: datetime) -> str:
        """Returns how it went."""
        if self._timetable.is_too_late(timer, at):
            return "missed: it was not running then"
        try:
            place = self.place_of(timer)
            if why_not := await self._why_not(timer, place):
                log.info("The %s is skipped: %s", timer.key, why_not)
                return f"skipped: {why_not}"
            return await self._begin(timer, place, at)
        except FamiliarError as error:
            log.warning("The %s could not fire: %s", timer.key, error)
            return f"{FAILED}{error}"

    async def _why_not(self, timer: Timer, place: Place) -> str:
        author, alarm = author_of(timer), timer.alarm
        if timer.schedule.while_sleeping == "skip" and self._sleep.is_asleep:
            return "it was asleep"
        is_typed_on_discord = alarm and alarm.room.thread != SPOKEN
        if (
            is_typed_on_discord
            and needs_discord(author, place.id)
            and not self._channels.listens(place)
        ):
            return "it no longer listens there"
        held = await self._parts.history.turns.in_state(place.id, TurnState.HELD)
        return "its last message is still held" if any(t.author == author for t in held) else ""

    async def _begin(self, timer: Timer, place: Place, at: datetime) -> str:
        schedule = timer.schedule
        if not schedule.script:
            await self._post(timer, place, at, schedule.message or random.choice(schedule.messages))
            return FIRED
        if timer.key in self._running:
            return "skipped: its script was still running"
        self._running.add(timer.key)
        self.scripts.start(self._run_script(timer, place, at), "A schedule's script")
        return _RUNNING

    async def _run_script(self, timer: Timer, place: Place, at: datetime) -> None:
        parts, schedule = self._parts, timer.schedule
        folder = parts.profile.folder.path
        environment = inherited_environment("COMSPEC", "PATHEXT") | {"TZ": parts.zone.key}
        try:
            if printed := await run_script(
                schedule.script, folder, environment, schedule.script_timeout_s, parts.clock
            ):
                await self._post(timer, place, at, printed)
            outcome = FIRED if printed else "its script had nothing to say"
        except FamiliarError as error:
            log.warning("The script of the %s failed; the Rhythm pane says how", timer.key)
            outcome = f"{FAILED}{parts.secrets.redact(str(error))}"
        finally:
            self._running.discard(timer.key)
        await self._timetable.note(timer, outcome)

    async def _post(self, timer: Timer, place: Place, at: datetime, text: str) -> None:
        parts, alarm, author = self._parts, timer.alarm, author_of(timer)
        thread = alarm.room.thread if alarm else thread_of(timer.schedule.thread, author)
        if (parts.now - at).total_seconds() > _LATE_S:
            text = f"(This was due {when_in_words(at, parts.zone, parts.now)}.) {text}"
        # With this id it is stored once, even if a crash comes before its mark.
        once = f"{timer.key} {at.isoformat()}"
        message = Message(place, author, text, parts.now, once, Address.CUE, thread=thread)
        message = self._in_place_of_a_call(message)
        if timer.schedule.while_sleeping == "trigger_wake":
            self._sleep.rouse(message.place.id)
        await self._inbox.receive(message)
        if alarm:
            await self._timetable.store.trace(alarm, once)
        log.info("The %s fired in %s", timer.key, message.place)

    def _in_place_of_a_call(self, message: Message) -> Message:
        """What was said in a call may be typed only in a channel that the call is linked to."""
        if message.thread != SPOKEN or self._reach.call_place_id() == message.place.id:
            return message
        link = self._parts.profile.links.get(message.place.id)
        linked = None if link is None else self._parts.history.places.known.get(link)
        return replace(message, place=linked, thread=TYPED) if linked else message
