"""Begins and ends calls, one at a time, and is the outlet for whatever is answered aloud."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress

from familiar_engine.domain.chat import SPOKEN, Author, Place
from familiar_engine.domain.errors import DeliveryError, FamiliarError, NotAllowedError
from familiar_engine.domain.events import SpeechUsed, VoiceChanged
from familiar_engine.domain.ports import Reply
from familiar_engine.domain.speech import Line, Mouth
from familiar_engine.providers.speech.hearing import Hearing
from familiar_engine.providers.speech.speaking import Speaking
from familiar_engine.voice.call import VoiceCall
from familiar_engine.voice.parts import CallParts
from familiar_engine.voice.speaker import CALL_ENDED
from familiar_engine.voice.speech import Speech, reciting

log = logging.getLogger(__name__)

_DRAIN_S = 0.25  # A sound card is still playing what it took last.


class Calls:
    def __init__(
        self, parts: CallParts, ready_model: Callable[[int, str], Awaitable[None]]
    ) -> None:
        self.line: Line | None = None
        self.call: VoiceCall | None = None
        self.meters = parts.meters
        self.last_failure = ""
        self._parts = parts
        self._ready_model = ready_model
        self._holding: asyncio.Task[None] | None = None

    @property
    def troubles(self) -> list[str]:
        call = self.call
        found = [call.hearing.trouble, call.speaking.trouble] if call else [self.last_failure]
        if call and call.is_deaf:
            found.append("At the spend cap it does not listen. Raise the cap in Rhythm.")
        return list(filter(None, found))

    def require_free(self, place: Place) -> None:
        if self.line:
            same_server = self.line.place.server_id == place.server_id is not None
            where = f"in {self.line.place.label}" if same_server else "in another call"
            raise NotAllowedError(f"Already {where}, and there can be only one call at a time.")

    async def begin(self, line: Line) -> asyncio.Task[None]:
        """Returns once sound flows. The task ends with the call, and raises what ended it."""
        self.require_free(line.place)
        self.line, self.last_failure = line, ""
        self._holding = holding = asyncio.create_task(self._hold(line))
        holding.add_done_callback(self._note_end)
        self._parts.events.publish(VoiceChanged())
        starting = asyncio.create_task(line.started.wait())
        try:
            await asyncio.wait([holding, starting], return_when=asyncio.FIRST_COMPLETED)
        finally:
            starting.cancel()
        if holding.cancelled():
            raise NotAllowedError("The call was ended before it began.")
        if holding.done():
            holding.result()
        return holding

    async def end(self) -> None:
        if holding := self._holding:
            if not holding.cancelling():
                holding.cancel()
            await asyncio.wait([holding])

    async def set_heard(self, person: Author, heard: bool) -> None:
        unheard = self._parts.recorder.history.unheard
        await (unheard.remove(person) if heard else unheard.add(person))
        if self.call:
            self.call.set_people(self.call.people)

    async def say(self, text: str) -> None:
        """Says it in the call, if there is one. A failure shows among `troubles`."""
        if self.call:
            with suppress(FamiliarError):
                await self.call.speaker.say(reciting(text))

    async def preview(self, text: str, play: Callable[[Mouth], Awaitable[None]]) -> None:
        """Says it through `play`, in the chosen voice and no substitute."""
        parts = self._parts
        async with self._new_speaking(may_fall_back=False) as speaking:
            speech = Speech(parts.files.persona.name, speaking, parts.clock)
            tasks = [
                asyncio.ensure_future(each)
                for each in (speech.run(reciting(text)), play(speech.playback))
            ]
            try:
                done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                done.pop().result()
                await parts.clock.sleep(_DRAIN_S)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    async def deliver(self, reply: Reply) -> None:
        # What was asked in one call is never answered in another.
        if not self.call or self.call.place.id != reply.place.id:
            raise DeliveryError(CALL_ENDED)
        await self.call.speaker.deliver(reply)

    async def notify(self, place: Place, notice: str) -> None:
        if self.call and self.call.place.id == place.id:
            await self.say(notice)

    async def _hold(self, line: Line) -> None:
        files, clock = self._parts.files, self._parts.clock
        async with AsyncExitStack() as parts:
            # All that is slow comes first: once sound flows, nothing may stall it.
            await self._parts.recorder.place(line.place)
            await self._ready_model(line.place.id, SPOKEN)
            names = [files.persona.name, *files.profile.settings.aliases]
            hearing = Hearing(files.profile, files.secrets, clock, names, self._note_trouble)
            hearing.on_use = self._note_use
            await parts.enter_async_context(hearing)
            speaking = await parts.enter_async_context(self._new_speaking(may_fall_back=True))
            self.call = VoiceCall(line.place, hearing, speaking, self._parts)
            parts.push_async_callback(self.call.close)
            log.info("A call began in %s", line.place)
            await line.run(self.call.speaker, self.call)

    def _new_speaking(self, *, may_fall_back: bool) -> Speaking:
        files = self._parts.files
        speaking = Speaking(
            files.profile, files.secrets, self._parts.clock, self._note_trouble, may_fall_back
        )
        speaking.on_use = self._note_use
        return speaking

    def _note_use(self, provider: str, amount: float) -> None:
        self._parts.events.publish(SpeechUsed(provider, amount))

    def _note_trouble(self, trouble: str) -> None:
        if trouble:
            log.warning("%s", trouble)
        self._parts.events.publish(VoiceChanged())

    def _note_end(self, holding: asyncio.Task[None]) -> None:
        self.line = self.call = self._holding = None
        failure = None if holding.cancelled() else holding.exception()
        if isinstance(failure, FamiliarError):
            self.last_failure = str(failure)
            log.warning("The call ended: %s", failure)
        elif failure:
            self.last_failure = "The call ended on a fault in Familiar; see the log."
            log.error("The call failed", exc_info=failure)
        else:
            log.info("The call ended")
        self._parts.events.publish(VoiceChanged())
