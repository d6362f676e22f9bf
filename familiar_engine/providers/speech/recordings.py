"""Transcribes a voice note with the recogniser that calls use, and with its stand-in."""

import asyncio
import io
import logging
from collections.abc import Callable, Sequence
from itertools import count

from familiar_engine.config.profile import Profile
from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.speech import SpeechError
from familiar_engine.providers.embedded.whisper import Whisper
from familiar_engine.providers.speech.choice import EMBEDDED, SpeechChoice, recogniser_of
from familiar_engine.providers.speech.fallback import Fallback, load
from familiar_engine.providers.speech.sound_files import decode, seconds_of

log = logging.getLogger(__name__)

LONGEST_S = 180


class Recordings:
    def __init__(self, profile: Profile, secrets: Secrets) -> None:
        # Told the provider, and the seconds that it transcribed.
        self.on_use: Callable[[str, float], None] = lambda *_: None
        self._profile = profile
        self._secrets = secrets
        self._whisper_in_use = asyncio.Lock()

    @property
    def can_hear(self) -> bool:
        return not recogniser_of(self._profile, self._secrets).why_unavailable

    @property
    def is_hosted(self) -> bool:
        return recogniser_of(self._profile, self._secrets).provider != EMBEDDED

    async def transcribe(self, ogg: bytes, names: Sequence[str]) -> str:
        """A SpeechError's message is fit for a prompt. The cause goes to the log."""
        # The format is named, or else a playlist could make FFmpeg fetch an address.
        audio = await asyncio.to_thread(decode, io.BytesIO(ogg), "ogg", LONGEST_S)
        if not audio:
            raise SpeechError("it is damaged")
        if seconds_of(audio) > LONGEST_S:
            raise SpeechError(f"it is over {LONGEST_S // 60} minutes long")
        fallback = Fallback(lambda: (recogniser_of(self._profile, self._secrets), None), _warn)
        for tries in count(1):
            choice = fallback.current[0]
            try:
                if choice.provider == EMBEDDED:
                    return await self._on_this_machine(choice, audio, names)
                deepgram = await load("speech.deepgram.recorded")
                words = str(await deepgram.transcribe_file(self._secrets, ogg, names))
                self.on_use(choice.provider, seconds_of(audio))
                return words
            except FamiliarError as error:
                if not fallback.failed(choice, error, tries):
                    break
        raise SpeechError("your hearing failed")

    async def _on_this_machine(
        self, choice: SpeechChoice, audio: bytes, names: Sequence[str]
    ) -> str:
        """Voice notes are rare, so the model's memory is given back after each."""
        async with self._whisper_in_use:
            whisper = await Whisper.start(choice.embedded)
            try:
                return await whisper.transcribe(audio, hint=", ".join(names))
            finally:
                await whisper.stop()


def _warn(trouble: str) -> None:
    log.warning("A voice note: %s", trouble)
