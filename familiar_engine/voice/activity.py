"""Finds where one speaker's speech begins and where it pauses, as their audio arrives."""

import math
from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from familiar_engine.domain.speech import HEARING_RATE

if TYPE_CHECKING:
    from familiar_engine.providers.embedded.vad import VoiceActivity

FRAME_BYTES = 1024  # What the voice detector takes: 32 ms.
GAP_S = 0.25
_FRAME_S = FRAME_BYTES / 2 / HEARING_RATE
_BLOCK_S = 0.01
_BLOCK_SAMPLES = round(_BLOCK_S * HEARING_RATE)
_STARTS_ABOVE, _GOES_ON_ABOVE = 0.5, 0.35
_FRAMES_TO_START = 2
_FRAMES_AT_ONCE = 3
_LEAD_IN_FRAMES = 10  # A word begins before the detector is sure of it.
# The detector is slow to notice an end, and loudness mistakes the inside of "back gate" for one.
# Together they find a pause sooner than either could safely.
_QUIET_SHARE_OF_PEAK = 10 ** (-37 / 10)
_IN_DOUBT_BELOW = 0.9
# The detector misses a last "s" or "k", which is louder than this. A breath is softer.
_LOUD_SHARE_OF_PEAK = 10 ** (-28 / 10)
# In a noisy room, both are measured from the noise that came before the speech.
_QUIET_OVER_NOISE, _LOUD_OVER_NOISE, _MOST_NOISE_SHARE_OF_PEAK = 2, 8, 10 ** (-20 / 10)
# Some noise is never quiet, so there the detector decides alone.
_UNSPOKEN_FRAMES, _UNSPOKEN_LOUD_FRAMES = 4, 8
_LONGEST_CLOSURE_BLOCKS = 13  # The silence inside a word such as "stuck".
_SAME_BREATH_S = 0.23  # With the time that it takes to notice the speech after it.
# So soon after their speech, a sound as loud is likely more of it, until the detector has judged.
_GOES_ON_WITHIN_S, _DETECTOR_LAG_S = 1.5, 0.15


class Activity:
    """A stretch of speech runs until it is `cut`. `quiet_s` of silence can be a pause.

    `was_cut_short`: this stretch followed the last so soon that the cut may have split a word.
    """

    def __init__(self, detector: "VoiceActivity", quiet_s: float) -> None:
        self.in_speech = False
        self.was_cut_short = False
        self.last_audio_s = 0.0
        self._detector = detector
        self._quiet_blocks = round(quiet_s / _BLOCK_S)
        self._unframed = b""
        self._lead_in: deque[bytes] = deque(maxlen=_LEAD_IN_FRAMES)
        self._probability = 0.0
        self._spoken_run = self._unspoken_run = self._quiet_run = 0
        self._peak = self._noise = 0.0
        self._is_loud = self._may_be_closure = False
        self._silent_at_cut_s = math.inf
        self._sounded_s = self._spoken_s = self._loud_again_s = 0.0

    @property
    def ended_s(self) -> float:
        """When their last sound of speech arrived, on the monotonic clock."""
        return self._sounded_s if self._quiet_run else self._spoken_s

    @property
    def is_stirring(self) -> bool:
        """Whether speech may be beginning. The next frame will tell."""
        return not self.in_speech and self._spoken_run > 0

    @property
    def may_be_going_on(self) -> bool:
        """Sooner than `is_stirring`, and less sure: a knock would count."""
        return not self.in_speech and 0 < self._loud_again_s <= _DETECTOR_LAG_S

    @property
    def has_paused(self) -> bool:
        if self._quiet_run >= self._quiet_blocks and self._probability < _IN_DOUBT_BELOW:
            return True
        if self._quiet_run and self._unspoken_run < _UNSPOKEN_LOUD_FRAMES:
            return False
        return self._unspoken_run >= (_UNSPOKEN_LOUD_FRAMES if self._is_loud else _UNSPOKEN_FRAMES)

    def hear(self, audio: bytes, now_s: float) -> bytes:
        """Returns whatever is now known to be speech, for the recogniser."""
        if now_s - self.last_audio_s > GAP_S and not self.in_speech:
            self._detector.reset()
            self._lead_in.clear()
            self._unframed, self._spoken_run = b"", 0
            self._silent_at_cut_s, self._may_be_closure = math.inf, False
        self.last_audio_s = now_s
        self._unframed += audio
        if not self.in_speech:
            self._measure_pause(audio)
            return self._end_of_closure(audio) + self._take_frames()
        self._measure(audio)
        # In the thick of speech nothing is about to be decided, and frames are cheaper together.
        frames = 1 if self._quiet_run or self._unspoken_run else _FRAMES_AT_ONCE
        return self._take_frames() if len(self._unframed) >= frames * FRAME_BYTES else b""

    def cut(self) -> bytes:
        """Ends this stretch of speech, and returns the last of it."""
        rest = self._take_frames() + self._unframed
        self._spoken_s = self._sounded_s = self.ended_s
        self.in_speech, self._unframed = False, b""
        self._silent_at_cut_s = max(self._quiet_run * _BLOCK_S, self._unspoken_run * _FRAME_S)
        self._may_be_closure = self._quiet_run >= self._quiet_blocks
        self._spoken_run = self._unspoken_run = 0
        self._loud_again_s = 0
        return rest

    def _measure_pause(self, audio: bytes) -> None:
        is_soon = self._peak and self.last_audio_s - self.ended_s < _GOES_ON_WITHIN_S
        if is_soon and any(power > self._loud_level for power in _powers(audio)):
            self._loud_again_s += len(audio) / 2 / HEARING_RATE
        else:
            self._loud_again_s = 0

    def _end_of_closure(self, audio: bytes) -> bytes:
        for power in _powers(audio) if self._may_be_closure else ():
            if self._quiet_run > _LONGEST_CLOSURE_BLOCKS:
                self._may_be_closure = False
            elif power > self._loud_level:
                lead_in = self._begin()
                self._measure(audio)
                return lead_in
            self._quiet_run += 1
        return b""

    def _begin(self) -> bytes:
        self.was_cut_short = (
            self._may_be_closure
            or self._silent_at_cut_s + len(self._lead_in) * _FRAME_S < _SAME_BREATH_S
        )
        lead_in = b"".join(self._lead_in)
        if not self.was_cut_short:
            powers = sorted(_powers(lead_in))
            self._peak = powers[-1]
            if len(self._lead_in) == _LEAD_IN_FRAMES:
                self._noise = powers[len(powers) // 4]
        self._lead_in.clear()
        self.in_speech, self._may_be_closure, self._quiet_run = True, False, 0
        self._sounded_s = self._spoken_s = self.last_audio_s
        return lead_in

    def _measure(self, audio: bytes) -> None:
        powers = _powers(audio)
        for index, power in enumerate(powers):
            self._peak = max(self._peak, power)
            self._is_loud = power > self._loud_level
            if power <= self._level(_QUIET_SHARE_OF_PEAK, _QUIET_OVER_NOISE):
                self._quiet_run += 1
                continue
            self._quiet_run = 0
            self._sounded_s = self.last_audio_s - (len(powers) - index - 0.5) * _BLOCK_S
            if not self._unspoken_run:
                self._spoken_s = self._sounded_s

    @property
    def _loud_level(self) -> float:
        return self._level(_LOUD_SHARE_OF_PEAK, _LOUD_OVER_NOISE)

    def _level(self, share_of_peak: float, over_noise: float) -> float:
        noise = min(self._noise, self._peak * _MOST_NOISE_SHARE_OF_PEAK)
        return max(self._peak * share_of_peak, noise * over_noise)

    def _take_frames(self) -> bytes:
        whole = len(self._unframed) // FRAME_BYTES * FRAME_BYTES
        if not whole:
            return b""
        audio, self._unframed = self._unframed[:whole], self._unframed[whole:]
        return b"".join(
            self._take(audio[index * FRAME_BYTES : (index + 1) * FRAME_BYTES], probability)
            for index, probability in enumerate(self._detector.probabilities(audio))
        )

    def _take(self, frame: bytes, probability: float) -> bytes:
        self._probability = probability
        if self.in_speech:
            self._unspoken_run = 0 if probability > _GOES_ON_ABOVE else self._unspoken_run + 1
            return frame
        self._lead_in.append(frame)
        # After a cut, the detector may still be ringing with the speech before it.
        is_speech = probability > _STARTS_ABOVE and not self._may_be_closure
        self._spoken_run = self._spoken_run + 1 if is_speech else 0
        return self._begin() if self._spoken_run >= _FRAMES_TO_START else b""


def _powers(audio: bytes) -> list[float]:
    samples = np.frombuffer(audio, np.int16).astype(np.float32)
    blocks = samples[len(samples) % _BLOCK_SAMPLES :].reshape(-1, _BLOCK_SAMPLES)
    powers: list[float] = np.square(blocks).sum(axis=1).tolist()
    return powers
