"""Finds where one speaker's speech begins and where it pauses, as their audio arrives."""

from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from familiar_engine.domain.speech import HEARING_RATE

if TYPE_CHECKING:
    from familiar_engine.providers.embedded.vad import VoiceActivity

FRAME_BYTES = 1024  # What the voice detector takes: 32 ms.
GAP_S = 0.25
_BLOCK_S = 0.01
_BLOCK_SAMPLES = round(_BLOCK_S * HEARING_RATE)
_STARTS_ABOVE, _GOES_ON_ABOVE = 0.5, 0.35
_FRAMES_TO_START = 2
_FRAMES_AT_ONCE = 3
_LEAD_IN_FRAMES = 10  # A word begins before the detector is sure of it.
# The detector is slow to notice an end, and loudness mistakes the inside of "back gate" for one.
# Together they find a pause sooner than either could safely.
_QUIET_SHARE_OF_PEAK = 10 ** (-37 / 10)
_QUIET_BLOCKS = 6
_IN_DOUBT_BELOW = 0.6
_UNSPOKEN_FRAMES = 4  # Enough alone, for a noisy room is never quiet.


class Activity:
    """`ended_s` is when their last sound of speech arrived, on the monotonic clock."""

    def __init__(self, detector: "VoiceActivity") -> None:
        self.in_speech = False
        self.ended_s = 0.0
        self.last_audio_s = 0.0
        self._detector = detector
        self._unframed = b""
        self._lead_in: deque[bytes] = deque(maxlen=_LEAD_IN_FRAMES)
        self._probability = 0.0
        self._spoken_run = self._unspoken_run = self._quiet_run = 0
        self._peak = 0.0

    @property
    def has_paused(self) -> bool:
        is_quiet = self._quiet_run >= _QUIET_BLOCKS and self._probability < _IN_DOUBT_BELOW
        return is_quiet or self._unspoken_run >= _UNSPOKEN_FRAMES

    def hear(self, audio: bytes, now_s: float) -> bytes:
        """Returns whatever is now known to be speech, for the recogniser."""
        if now_s - self.last_audio_s > GAP_S and not self.in_speech:
            self._detector.reset()
            self._lead_in.clear()
            self._unframed, self._spoken_run, self._peak = b"", 0, 0.0
        self.last_audio_s = now_s
        self._unframed += audio
        if not self.in_speech:
            return self._take_frames()
        self._measure(audio)
        # In the thick of speech nothing is about to be decided, and frames are cheaper together.
        frames = 1 if self._quiet_run or self._unspoken_run else _FRAMES_AT_ONCE
        return self._take_frames() if len(self._unframed) >= frames * FRAME_BYTES else b""

    def cut(self) -> bytes:
        """Ends this stretch of speech, and returns the last of it."""
        rest = self._take_frames() + self._unframed
        self.in_speech, self._unframed = False, b""
        self._spoken_run = self._unspoken_run = self._quiet_run = 0
        return rest

    def _measure(self, audio: bytes) -> None:
        samples = np.frombuffer(audio, np.int16).astype(np.float32)
        blocks = samples[len(samples) % _BLOCK_SAMPLES :].reshape(-1, _BLOCK_SAMPLES)
        for age, power in reversed(list(enumerate(np.square(blocks[::-1]).sum(axis=1).tolist()))):
            self._peak = max(self._peak, power)
            is_quiet = power <= self._peak * _QUIET_SHARE_OF_PEAK
            self._quiet_run = self._quiet_run + 1 if is_quiet else 0
            if not is_quiet and not self._unspoken_run:
                self.ended_s = self.last_audio_s - age * _BLOCK_S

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
        self._spoken_run = self._spoken_run + 1 if probability > _STARTS_ABOVE else 0
        if self._spoken_run < _FRAMES_TO_START:
            return b""
        lead_in = b"".join(self._lead_in)
        self._lead_in.clear()
        self.in_speech, self.ended_s = True, self.last_audio_s
        return lead_in
