"""Runs the projectors, one pass at a time, and keeps them out of the way of replies."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from familiar_engine.domain.calls import Slot
from familiar_engine.domain.chat import Room
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.events import (
    Event,
    FilesChanged,
    MemoriesChanged,
    PlacesChanged,
    RhythmChanged,
    TurnRecorded,
    TurnsRevised,
)
from familiar_engine.domain.text import counted
from familiar_engine.memory.parts import MemoryParts, wake_for
from familiar_engine.memory.people import People
from familiar_engine.memory.projectors.projector import Due, Projector
from familiar_engine.memory.projectors.setbacks import FIRST_REST, Setbacks
from familiar_engine.memory.projectors.summariser import Summariser
from familiar_engine.memory.projectors.writer import Writer
from familiar_engine.memory.seams import Seams
from familiar_engine.providers.failures import ModelError

log = logging.getLogger(__name__)

_REQUESTS_PER_REPLY = 2  # Planning and searching run side by side.
_LONGEST_REPLY = timedelta(minutes=5)


@dataclass(slots=True)
class _Post:
    projector: Projector
    setbacks: Setbacks = field(default_factory=Setbacks)
    is_working: bool = False
    # The settings, models and keys that its last pass was made with.
    means: object = None


class Projectors:
    def __init__(self, parts: MemoryParts, people: People) -> None:
        # Why no model may be called for now, if so.
        self.why_wait: Callable[[], str] = lambda: ""
        self._parts = parts
        self._writer = Writer(parts, people)
        self.seams = Seams(parts, self._writer.hurry)
        summariser = Summariser(parts, self.seams)
        self._posts = {"summaries": _Post(summariser), "writer": _Post(self._writer)}
        self._one_at_a_time = asyncio.Lock()
        self._stirred = asyncio.Event()
        parts.events.listen(self._notice)

    def status(self, name: str) -> str:
        """One line for the operator, such as "12 turns waiting", or why the last pass failed."""
        post = self._post(name)
        status = post.projector.status
        if post.is_working:
            return f"working; {status}"
        why_not = self.why_not_by_itself(name)
        if setback := post.setbacks.first_to_end():
            at = setback.until.astimezone(self._parts.profile.settings.zone)
            status += f"; failed: {setback.cause}"
            status += "" if why_not else f"; next try {at:%a %H:%M}"
        return f"{status}; {why_not}" if why_not else status

    async def run(self) -> None:
        """Until cancelled."""
        while True:
            self._stirred.clear()
            try:
                times = [await self._step(name) for name in self._posts]
            except FamiliarError as error:
                log.warning("Background work on memory cannot go on: %s", error)
                times = [self._parts.clock.now() + FIRST_REST]
            await self._wait(min(filter(None, times), default=None))

    async def run_now(self, name: str) -> str:
        """Says what came of it, or raises FamiliarError."""
        post, made = self._post(name), 0
        failed: dict[Room, FamiliarError] = {}
        async with self._one_at_a_time:
            await post.projector.hurry()
            while rooms := [r for r in (await self._due(post)).rooms if r not in failed]:
                try:
                    made += await self._pass(name, rooms[0])
                except FamiliarError as error:
                    failed[rooms[0]] = error
                    if sum(isinstance(each, ModelError) for each in failed.values()) > 1:
                        break
        self._stirred.set()
        one, several = post.projector.makes
        outcome = f"Wrote {counted(made, one, several)}."
        if failed:
            room, cause = next(iter(failed.items()))
            where = self._parts.audiences.label(room)
            so_far = f"{outcome} " if made else ""
            raise FamiliarError(f"{so_far}Failed in {where}: {cause}. Its turns are still waiting.")
        return outcome if made else f"No new {several}."

    async def rebuild(self, name: str, *, imported: bool = False) -> str:
        """If it is cut short, the rest is done in the background when the familiar next runs."""
        async with self._one_at_a_time:
            await self._post(name).projector.start_over(imported=imported)
        return await self.run_now(name)

    async def calls_to_rebuild_writer(self, *, imported: bool) -> int:
        return await self._writer.calls_to_start_over(imported=imported)

    async def _step(self, name: str) -> datetime | None:
        """Makes a pass if one is due. Returns when to look again, should nothing happen."""
        post = self._posts[name]
        async with self._one_at_a_time:
            due, now = await self._due(post), self._parts.clock.now()
            if self.why_not_by_itself(name):
                return None
            room = post.setbacks.next_of(due.rooms, now)
            if room is None:
                times = [due.more_at, *map(post.setbacks.free_at, due.rooms)]
                return min(filter(None, times), default=None)
            if await self._is_crowded():
                return now + _LONGEST_REPLY
            with suppress(FamiliarError):  # It is logged, and shows in the status.
                await self._pass(name, room)
            return now

    async def _due(self, post: _Post) -> Due:
        due = await post.projector.due()
        if post.means != self._means_of(post):  # The cause of a failure may have been mended.
            post.setbacks = Setbacks()
        post.setbacks.keep_only(due.rooms)
        return due

    def _means_of(self, post: _Post) -> object:
        return self._parts.profile.settings, self._parts.models.targets(post.projector.slot)

    async def _pass(self, name: str, room: Room) -> int:
        post = self._posts[name]
        post.is_working, post.means = True, self._means_of(post)
        try:
            made = await post.projector.work(room)
        except Exception as error:  # A fault in one pass must not end all later ones.
            is_foreseen = isinstance(error, FamiliarError)
            cause = str(error) if is_foreseen else f"{type(error).__name__}; see the log"
            place = self._parts.history.places.known.get(room.place_id)
            log.warning("%s, in %s: %s", name, place, cause, exc_info=not is_foreseen)
            post.setbacks.failed(room, cause, self._parts.clock.now())
            if is_foreseen:
                raise
            raise FamiliarError(cause) from error
        else:
            post.setbacks.succeeded(room)
            return made
        finally:
            post.is_working = False
            self._parts.events.publish(MemoriesChanged())

    def why_not_by_itself(self, name: str) -> str:
        if name not in self._parts.profile.settings.providers.memory.projectors:
            return "switched off in providers.memory.projectors"
        targets = self._parts.models.targets
        own, main = targets(self._posts[name].projector.slot)[0], targets(Slot.MAIN_PROSE)[0]
        if own.is_embedded:
            no_key = f"there is no {own.missing_key}, and " if own.missing_key else ""
            return f"runs only when asked: {no_key}replies would wait for the embedded model"
        if main.is_embedded and not main.missing_key:
            return "runs only when asked: replies use the embedded model, and this would not"
        return self.why_wait()

    async def _is_crowded(self) -> bool:
        """Whether a pass would take the last place at the request limit while a reply is due."""
        since = self._parts.clock.now() - _LONGEST_REPLY
        unanswered = await self._parts.history.turns.interrupted()
        wanted = _REQUESTS_PER_REPLY * len({turn.room for turn in unanswered if turn.at > since})
        return wanted > 0 and wanted + 1 >= self._parts.profile.settings.llm.max_requests

    async def _wait(self, until: datetime | None) -> None:
        async def ring(at: datetime) -> None:
            await self._parts.clock.sleep((at - self._parts.clock.now()).total_seconds())
            self._stirred.set()

        async with asyncio.TaskGroup() as group:
            alarm = until and group.create_task(ring(until))
            await self._stirred.wait()
            if alarm:
                alarm.cancel()

    def _notice(self, event: Event) -> None:
        if isinstance(event, RhythmChanged):
            self._stirred.set()
        if not isinstance(event, TurnRecorded | TurnsRevised | PlacesChanged | FilesChanged):
            return
        for post in self._posts.values():
            post.projector.notice(event)
        wake_for(event, self._stirred.set)

    def _post(self, name: str) -> _Post:
        if name not in self._posts:
            raise FamiliarError(f"{name} is not one of {', '.join(self._posts)}.")
        return self._posts[name]
