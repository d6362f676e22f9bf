"""A call with whoever is at this machine. It is the console's spoken side."""

import asyncio
import math
from pathlib import Path

from familiar_engine.config.profile import Profile
from familiar_engine.domain.chat import CONSOLE
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.speech import Ear, Mouth
from familiar_engine.domain.unplatformed import person_called
from familiar_engine.platforms.microphone.sound_card import SoundCard
from familiar_engine.platforms.microphone.wav_files import WavFiles
from familiar_engine.voice.calls import Calls

_ECHO_S = 0.4  # The room, and both of the sound card's buffers.


class HostLine:
    """`is_pushed` is a latch, since a terminal cannot tell when a key is let go."""

    def __init__(self, sound: SoundCard | WavFiles, profile: Profile, clock: Clock) -> None:
        self.place = CONSOLE
        self.started = sound.started
        self.is_pushed = False
        self._sound = sound
        self._profile = profile
        self._clock = clock
        self._spoke_at_s = -math.inf

    @property
    def is_push_to_talk(self) -> bool:
        return self._guard == "push_to_talk"

    @property
    def is_open(self) -> bool:
        if self._guard == "mute_while_speaking":
            return self._clock.monotonic() - self._spoke_at_s > _ECHO_S
        return self.is_pushed or not self.is_push_to_talk

    async def check(self) -> None:
        """Raises if its devices or files will not do, so that no model is loaded in vain."""
        await asyncio.to_thread(self._sound.check)

    async def run(self, mouth: Mouth, ear: Ear) -> None:
        operator = person_called(self._profile.settings.operator_name)
        self._mouth = mouth
        ear.set_people([operator])
        await self._sound.run(
            self, lambda audio: ear.hear(operator, audio) if self.is_open else None
        )

    @property
    def is_about_to_speak(self) -> bool:
        return False  # The sound card keeps its own time.

    def read(self) -> bytes | None:
        if frame := self._mouth.read():
            self._spoke_at_s = self._clock.monotonic()
        return frame

    @property
    def _guard(self) -> str:
        has_echo = isinstance(self._sound, SoundCard)
        return self._profile.settings.voice.echo_guard if has_echo else "headphones"


class Microphone:
    def __init__(self, profile: Profile, calls: Calls, clock: Clock) -> None:
        self._profile = profile
        self._calls = calls
        self._clock = clock
        self._previewing = asyncio.Lock()

    def live(self) -> HostLine:
        settings = self._profile.settings.voice
        card = SoundCard(settings.input_device, settings.output_device)
        return HostLine(card, self._profile, self._clock)

    async def call(self) -> None:
        """Begins a call on the microphone and speakers, and returns once sound flows."""
        line = self.live()
        await line.check()
        await self._calls.begin(line)

    def files(self, heard: Path, said: Path) -> HostLine:
        files = WavFiles(heard, said, lambda: bool(self._calls.call and self._calls.call.is_quiet))
        return HostLine(files, self._profile, self._clock)

    async def preview(self, text: str) -> None:
        """Says it on this machine's speakers, unless a preview is already playing."""
        if self._previewing.locked():
            return
        async with self._previewing:
            if isinstance(self._calls.line, HostLine):
                # Played beside the call, it would pass the echo guard and be answered.
                await self._calls.say(text)
                return
            card = SoundCard(None, self._profile.settings.voice.output_device)
            await asyncio.to_thread(card.check)
            await self._calls.preview(text, lambda mouth: card.run(mouth, lambda _: None))
