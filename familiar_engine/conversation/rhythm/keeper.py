"""Plugs the rhythm into the gate, the models and the prompt, and keeps its time."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from familiar_engine.config.editing import change_row, change_settings, swap_routes
from familiar_engine.config.rhythm_settings import Row
from familiar_engine.conversation.channels import Channels
from familiar_engine.conversation.inbox import Inbox
from familiar_engine.conversation.reply.writer import Writer
from familiar_engine.conversation.rhythm.arrivals import Arrivals
from familiar_engine.conversation.rhythm.cues import Cues
from familiar_engine.conversation.rhythm.holds import AT_THE_CAP, Holds
from familiar_engine.conversation.rhythm.notes import Notes
from familiar_engine.conversation.rhythm.notices import Notices
from familiar_engine.conversation.rhythm.reach import Reach
from familiar_engine.conversation.tools.alarms import AlarmTools
from familiar_engine.conversation.tools.sleep import SleepTools
from familiar_engine.conversation.tools.undoing import Undoing
from familiar_engine.domain.chat import TurnState
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.events import (
    Event,
    FilesChanged,
    LinkChanged,
    RhythmChanged,
    TurnRecorded,
    VoiceChanged,
)
from familiar_engine.domain.tasks import Tasks
from familiar_engine.memory.mind import Mind
from familiar_engine.rhythm.changes import ChangeLog
from familiar_engine.rhythm.pacing import BATCHING, RATE_LIMITED, Pacing
from familiar_engine.rhythm.parts import RhythmParts
from familiar_engine.rhythm.sleep import Sleep
from familiar_engine.rhythm.spend import Spend
from familiar_engine.rhythm.timetable import Timetable

log = logging.getLogger(__name__)

# A wait does not count the time that the machine is suspended, so a long one is cut up.
_LONGEST_WAIT = timedelta(seconds=47)


class Rhythm:
    def __init__(
        self,
        writer: Writer,
        inbox: Inbox,
        channels: Channels,
        undoing: Undoing,
        mind: Mind,
        reach: Reach,
    ) -> None:
        self._files = files = writer.files
        self._parts = parts = RhythmParts(
            files.profile, files.secrets, mind.parts.history, writer.events, mind.parts.clock
        )
        self._pacing = pacing = Pacing(parts)
        self.sleep = Sleep(parts)
        self.spend = Spend(parts)
        self.timetable = Timetable(parts)
        self.changes = ChangeLog(parts, self._save)
        self.holds = Holds(parts, inbox, reach, self.sleep, self.spend, pacing)
        self.cues = Cues(parts, inbox, channels, reach, self.timetable, self.sleep)
        self._notices = Notices(parts, inbox.floor, self.spend)
        self._projectors = mind.projectors
        self._reach = reach
        self._why_held = inbox.gate.why_held
        self._one_at_a_time = asyncio.Lock()
        self._bedtime = Tasks()
        self._stirred = asyncio.Event()
        self._was_asleep = self._was_capped = False
        self._call_place_id: int | None = None
        self._plug_in(writer, inbox, undoing, mind)

    def _plug_in(self, writer: Writer, inbox: Inbox, undoing: Undoing, mind: Mind) -> None:
        parts = self._parts
        arrivals = Arrivals(parts, inbox.gate, self.sleep, self._pacing)
        alarms = AlarmTools(parts, self.timetable, self.changes)
        inbox.sorters.append(arrivals.sort)
        inbox.gate.checks.append(arrivals.check)
        inbox.gate.holds.append(self.holds.why)
        writer.models.guards.append(self.holds.guard)
        writer.prompter.sources.append(Notes(parts, self.holds, self.spend, alarms).additions)
        writer.toolbox.offers += [alarms.offer, SleepTools(parts, self.changes).offer]
        undoing.undoers.append(self.changes.undo_answers_to)
        mind.erasure.also.append(alarms.erase)
        mind.projectors.seams.woke_at = lambda: self.sleep.woke_at
        mind.projectors.why_wait = lambda: f"waits {AT_THE_CAP}" if self.spend.is_capped else ""

    async def load(self) -> None:
        await self.sleep.load()
        await self.spend.load()
        await self.timetable.load()
        self._notices.recall(await self.holds.held())
        self._was_capped = self.spend.is_capped
        self._parts.events.listen(self._notice)

    async def close(self) -> None:
        for tasks in (self.cues.scripts, self._notices.sending, self._bedtime):
            await tasks.cancel()
        await self.spend.close()

    async def run(self) -> None:
        """Until cancelled."""
        while True:
            self._stirred.clear()
            try:
                look_again_at = await self.keep_time()
            except Exception as error:  # One bad pass must not stop every later alarm.
                is_foreseen = isinstance(error, FamiliarError)
                log.warning("Schedules are held up: %s", error, exc_info=not is_foreseen)
                look_again_at = self._parts.now + _LONGEST_WAIT
            ringing = asyncio.create_task(self._stir_at(look_again_at))
            try:
                await self._stirred.wait()
            finally:
                ringing.cancel()

    async def keep_time(self) -> datetime:
        """Does all that is due. Returns when more will be, should nothing happen."""
        async with self._one_at_a_time:
            began = self._parts.now
            await self.spend.load()
            switch, period = self.sleep.next_switch, self.spend.period
            self._note_switches()
            # So that a cue and the messages that it finds waiting get one answer.
            await self.cues.fire_what_is_due()
            times = [await self.holds.release(), switch and switch.at, period.end]
        times += [self.timetable.next_time(timer, began) for timer in self.timetable.timers]
        return min(filter(None, times))

    async def change_row(
        self, table: str, before: Row | None, changes: Mapping[str, object] | None
    ) -> None:
        """Adds, changes or removes a schedule or a route."""
        await self._files.edit(partial(change_row, self._files.folder, table, before, changes))

    async def swap_routes(self, index: int) -> None:
        """The route at `index` and the next change places."""
        pair = self._files.profile.settings.routes[index : index + 2]
        await self._files.edit(partial(swap_routes, self._files.folder, index, pair))

    async def _save(self, changes: Mapping[str, object]) -> None:
        await self._files.edit(partial(change_settings, self._files.folder, changes))

    def _note_switches(self) -> None:
        is_asleep, is_capped = self.sleep.is_asleep, self.spend.is_capped
        if is_asleep != self._was_asleep:
            log.info("It fell asleep" if is_asleep else "It woke")
            if is_asleep:
                self._bedtime.start(self._consolidate(), "Bedtime")
        self._notices.follow_cap(self._reach.call_place_id())
        if (is_asleep, is_capped) != (self._was_asleep, self._was_capped):
            self._was_asleep, self._was_capped = is_asleep, is_capped
            self._parts.announce()

    async def _consolidate(self) -> None:
        for name in ("writer", "summaries"):
            if not self._projectors.why_not_by_itself(name):
                with suppress(FamiliarError):  # It is logged, and shows in the Memory pane.
                    await self._projectors.run_now(name)

    async def _stir_at(self, moment: datetime) -> None:
        while (left := moment - self._parts.now).total_seconds() > 0:
            await self._parts.clock.sleep(min(left, _LONGEST_WAIT).total_seconds())
        self._stirred.set()

    def _notice(self, event: Event) -> None:
        if isinstance(event, TurnRecorded):
            turn = event.turn
            if turn.state is TurnState.HELD:
                self._notices.note_held(turn)
                # A wait may also have ended while the turn was being stored.
                if turn.reason in (BATCHING, RATE_LIMITED) or not self._why_held(turn):
                    self._stirred.set()
            elif turn.state is not TurnState.DUE:
                self.holds.forget(turn)
        elif isinstance(event, VoiceChanged):
            if self._call_place_id != (place_id := self._reach.call_place_id()):
                self._call_place_id = place_id
                self._notices.follow_cap(place_id)
                self._stirred.set()
        elif isinstance(event, RhythmChanged | FilesChanged | LinkChanged):
            self._stirred.set()
