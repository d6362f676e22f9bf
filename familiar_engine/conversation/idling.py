"""Gives back the embedded model's memory while nothing is happening."""

import logging
from collections.abc import Callable

from familiar_engine.domain.events import CallFinished, FilesChanged, VoiceChanged
from familiar_engine.memory.parts import MemoryParts

log = logging.getLogger(__name__)


class Idling:
    def __init__(self, parts: MemoryParts, is_busy: Callable[[], bool]) -> None:
        self._parts = parts
        self._is_busy = is_busy
        # A change of files warms the model up, which no call records.
        self._stirred = parts.events.signal_for(CallFinished, VoiceChanged, FilesChanged)

    async def run(self) -> None:
        """Until cancelled."""
        while True:
            self._stirred.clear()
            minutes = self._parts.profile.settings.session_idle_minutes
            if minutes and (await self._stirs_within(minutes * 60) or self._is_busy()):
                continue
            if minutes and await self._parts.models.unload():
                log.info("Idle for %g minutes: the embedded model is unloaded", minutes)
            await self._stirred.wait()

    async def _stirs_within(self, seconds: float) -> bool:
        try:
            async with self._parts.clock.timeout(seconds):
                return await self._stirred.wait()
        except TimeoutError:
            return False
