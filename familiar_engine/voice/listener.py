"""Follows one speaker: when they begin, what they say, and when they have finished."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from familiar_engine.config.profile import Profile
from familiar_engine.domain.chat import Author
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.speech import HEARING_RATE
from familiar_engine.providers.speech.hearing import Hearing
from familiar_engine.voice.judging import sounds_finished

FRAME_BYTES = 1024  # What the voice detector takes: 32 ms.
LONGEST_UTTERANCE_S = 30
_STARTS_ABOVE, _GOES_ON_ABOVE = 0.5, 0.35
_FRAMES_TO_START = 2
_FRAMES_AT_ONCE = 3
_LEAD_IN_FRAMES = 10  # A word begins before the detector is sure of it.
_GAP_S = 0.25
_JUDGED_BYTES = 8 * 2 * HEARING_RATE


@dataclass(frozen=True, slots=True)
class Utterance:
    """`text` is empty for a cough. The moments are on the monotonic clock."""

    author: Author
    text: str
    began_s: float
    ended_s: float
    transcribing_s: float
    confirmed_s: float


class Listener:
    """Silence is timed by the clock, since Discord sends nothing at all while someone is silent."""

    def __init__(
        self,
        author: Author,
        hearing: Hearing,
        profile: Profile,
        clock: Clock,
        on_onset: Callable[[], None],
    ) -> None:
        self.author = author
        self.is_talking = False
        self._hearing = hearing
        self._profile = profile
        self._clock = clock
        self._on_onset = on_onset
        self._detector = hearing.new_detector()
        self._recogniser = hearing.new_recogniser(self._show_interim)
        self._unframed = b""
        self._latest = b""
        self._lead_in: deque[bytes] = deque(maxlen=_LEAD_IN_FRAMES)
        self._audio = bytearray()
        self._speech_run = 0
        self._in_speech = asyncio.Event()
        self._last_speech_s = self._last_audio_s = self._began_s = 0.0
        self._said: list[str] = []
        self._interim = ""

    @property
    def transcript(self) -> str:
        """What they have said so far in this turn."""
        return " ".join(filter(None, [*self._said, self._interim]))

    @property
    def level(self) -> float:
        """From 0, at -60 dB or less, to 1 at full scale."""
        if not self._latest or self._clock.monotonic() - self._last_audio_s > _GAP_S:
            return 0
        samples = np.frombuffer(self._latest, np.int16) / 32768
        return max(0.0, 1 + float(np.log10(np.mean(samples**2) + 1e-9)) / 6)

    def hear(self, audio: bytes) -> None:
        now = self._clock.monotonic()
        if now - self._last_audio_s > _GAP_S and not self._in_speech.is_set():
            self._detector.reset()
            self._lead_in.clear()
            self._unframed, self._speech_run = b"", 0
        self._last_audio_s, self._latest = now, audio
        self._unframed += audio
        # An onset must be caught at once. After it, frames are cheaper a few at a time.
        frames = _FRAMES_AT_ONCE if self._in_speech.is_set() else 1
        if len(self._unframed) >= frames * FRAME_BYTES:
            self._take_frames()

    async def next_utterance(self) -> Utterance:
        await self._in_speech.wait()
        while True:
            ran_on = await self._pause()
            ended_s, asked_s = self._last_speech_s, self._clock.monotonic()
            by_ear = await self._transcribe()
            transcribing_s = self._clock.monotonic() - asked_s
            if ran_on:
                break
            if self._in_speech.is_set():
                continue
            if sounds_finished(self.transcript, by_ear) or not await self._goes_on():
                break
        now = self._clock.monotonic()
        utterance = Utterance(
            self.author, self.transcript, self._began_s, ended_s, transcribing_s, now
        )
        self._said.clear()
        self._audio.clear()
        self.is_talking, self._began_s = self._in_speech.is_set(), now
        return utterance

    async def close(self) -> None:
        await self._recogniser.close()

    def _take_frames(self) -> None:
        whole = len(self._unframed) // FRAME_BYTES * FRAME_BYTES
        if not whole:
            return
        audio, self._unframed = self._unframed[:whole], self._unframed[whole:]
        speech = b""
        for index, probability in enumerate(self._detector.probabilities(audio)):
            end = (index + 1) * FRAME_BYTES
            age_s = (whole - end + len(self._unframed)) / 2 / HEARING_RATE
            speech += self._take(
                audio[end - FRAME_BYTES : end], probability, self._last_audio_s - age_s
            )
        self._audio += speech
        self._recogniser.feed(speech)

    def _take(self, frame: bytes, probability: float, at_s: float) -> bytes:
        """Returns what the recogniser should get."""
        in_speech = self._in_speech.is_set()
        is_speech = probability > (_GOES_ON_ABOVE if in_speech else _STARTS_ABOVE)
        self._speech_run = self._speech_run + 1 if is_speech else 0
        if not in_speech:
            self._lead_in.append(frame)
            if self._speech_run < _FRAMES_TO_START:
                return b""
            frame = b"".join(self._lead_in)
            self._lead_in.clear()
            self._in_speech.set()
        if is_speech:
            self._last_speech_s = max(self._last_speech_s, at_s)
        if not self.is_talking:
            self.is_talking, self._began_s = True, at_s
            self._on_onset()
        return frame

    async def _pause(self) -> bool:
        """Waits for a pause. True if they talked for too long to wait for one."""
        pause_s = self._profile.settings.voice.pause_ms / 1000
        self._take_frames()
        while (wait_s := self._last_speech_s + pause_s - self._clock.monotonic()) > 0:
            if self._clock.monotonic() - self._began_s > LONGEST_UTTERANCE_S:
                return True
            await self._clock.sleep(wait_s)
            self._take_frames()
        return False

    async def _transcribe(self) -> float | None:
        self._in_speech.clear()
        self._recogniser.feed(self._unframed)
        self._unframed, self._speech_run = b"", 0
        words, by_ear = await asyncio.gather(
            self._recogniser.finalize(), self._hearing.finished(bytes(self._audio[-_JUDGED_BYTES:]))
        )
        self._said.append(words)
        self._interim = ""
        return by_ear

    async def _goes_on(self) -> bool:
        patience_s = self._profile.settings.voice.patience_ms / 1000
        if (wait_s := self._last_speech_s + patience_s - self._clock.monotonic()) > 0:
            with suppress(TimeoutError):
                async with self._clock.timeout(wait_s):
                    await self._in_speech.wait()
        return self._in_speech.is_set()

    def _show_interim(self, words: str) -> None:
        self._interim = words if self.is_talking else ""
