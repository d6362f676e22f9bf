"""Follows one speaker: when they begin, what they have said at each pause, and if they go on."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from familiar_engine.domain.chat import Author
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.speech import HEARING_RATE
from familiar_engine.providers.speech.hearing import Hearing
from familiar_engine.voice.activity import GAP_S, Activity

LONGEST_UTTERANCE_S = 30
# Discord sends nothing at all while someone is silent. A shorter wait would be a late packet.
_NO_AUDIO_S = 0.2
_JUDGED_BYTES = 8 * 2 * HEARING_RATE


@dataclass(frozen=True, slots=True)
class Utterance:
    """A turn so far. `text` is empty for a cough. The moments are on the monotonic clock."""

    author: Author
    text: str
    # How likely it sounds that they have finished, if Smart Turn is there to say.
    by_ear: float | None
    began_s: float
    ended_s: float
    asked_s: float
    transcribed_s: float

    @property
    def ran_on(self) -> bool:
        return self.ended_s - self.began_s > LONGEST_UTTERANCE_S


class Listener:
    def __init__(
        self,
        author: Author,
        hearing: Hearing,
        clock: Clock,
        on_onset: Callable[[], None],
        on_words: Callable[[str], None],
    ) -> None:
        """`on_words` is told of words that are fairly sure, while they are still speaking."""
        self.author = author
        self.is_talking = False
        self._hearing = hearing
        self._clock = clock
        self._on_onset = on_onset
        self._on_words = on_words
        self._activity = Activity(hearing.new_detector(), hearing.quiet_s)
        self._recogniser = hearing.new_recogniser(self._show_interim)
        self._in_speech = asyncio.Event()
        self._paused = asyncio.Event()
        self._latest = b""
        self._audio = bytearray()
        # Speech that waits until the word before it, which was cut, has been taken back.
        self._waiting: bytes | None = None
        self._began_s = 0.0
        self._said: list[str] = []
        self._interim = ""

    @property
    def transcript(self) -> str:
        """What they have said so far in this turn."""
        return " ".join(filter(None, [*self._said, self._interim]))

    @property
    def level(self) -> float:
        """From 0, at -60 dB or less, to 1 at full scale."""
        if not self._latest or self._clock.monotonic() - self._activity.last_audio_s > GAP_S:
            return 0
        samples = np.frombuffer(self._latest, np.int16) / 32768
        return max(0.0, 1 + float(np.log10(np.mean(samples**2) + 1e-9)) / 6)

    @property
    def is_stirring(self) -> bool:
        return self._activity.is_stirring

    @property
    def may_be_going_on(self) -> bool:
        return self._activity.may_be_going_on

    def hear(self, audio: bytes) -> None:
        now, activity = self._clock.monotonic(), self._activity
        self._latest = audio
        speech = activity.hear(audio, now)
        if not activity.in_speech:
            return
        if self.has_fallen_silent and (activity.was_cut_short or self._recogniser.rereads_freely):
            self._waiting = b""
        self._pass_on(speech)
        self._in_speech.set()
        if not self.is_talking:
            self.is_talking, self._began_s = True, now
            self._on_onset()
        if activity.has_paused or activity.ended_s - self._began_s > LONGEST_UTTERANCE_S:
            self._paused.set()
        else:
            self._paused.clear()

    @property
    def has_fallen_silent(self) -> bool:
        """Whether they are in a pause that may end their turn."""
        return self.is_talking and not self._in_speech.is_set()

    async def speaks(self) -> None:
        await self._in_speech.wait()

    async def next_pause(self) -> Utterance:
        """Waits until they have spoken, have stopped, and are still silent once transcribed."""
        while True:
            await self.speaks()
            self._mend_cut()
            await self._pause()
            utterance = await self._transcribe()
            if utterance.ran_on or not self._in_speech.is_set():
                return utterance

    async def goes_on_before(self, moment_s: float) -> bool:
        if (wait_s := moment_s - self._clock.monotonic()) > 0:
            with suppress(TimeoutError):
                async with self._clock.timeout(wait_s):
                    await self.speaks()
        return self._in_speech.is_set()

    def end_turn(self) -> None:
        self._said.clear()
        self._audio.clear()
        self.is_talking, self._began_s = self._in_speech.is_set(), self._clock.monotonic()

    async def close(self) -> None:
        await self._recogniser.close()

    def _pass_on(self, speech: bytes) -> None:
        self._audio += speech
        if self._waiting is None:
            self._recogniser.feed(speech)
        else:
            self._waiting += speech

    def _mend_cut(self) -> None:
        waiting, self._waiting = self._waiting, None
        if waiting is not None:
            if self._said:
                self._said[-1] = self._recogniser.take_back()
            self._recogniser.feed(waiting)

    async def _pause(self) -> None:
        while not self._paused.is_set():
            wait_s = self._activity.last_audio_s + _NO_AUDIO_S - self._clock.monotonic()
            if wait_s <= 0:
                return
            with suppress(TimeoutError):
                async with self._clock.timeout(wait_s):
                    await self._paused.wait()

    async def _transcribe(self) -> Utterance:
        self._pass_on(self._activity.cut())
        self._in_speech.clear()
        self._paused.clear()
        ended_s, asked_s = self._activity.ended_s, self._clock.monotonic()
        words, by_ear = await asyncio.gather(
            self._recogniser.finalize(), self._hearing.finished(bytes(self._audio[-_JUDGED_BYTES:]))
        )
        self._said.append(words)
        self._interim = ""
        moments_s = self._began_s, ended_s, asked_s, self._clock.monotonic()
        return Utterance(self.author, self.transcript, by_ear, *moments_s)

    def _show_interim(self, words: str) -> None:
        self._interim = words if self.is_talking else ""
        if self._interim and self._in_speech.is_set():
            self._on_words(self.transcript.rpartition(" ")[0])
