"""Works out, from the waveform alone, which parts of a clip have come down a socket."""

import numpy as np

from familiar_engine.domain.speech import HEARING_RATE
from tests.benchmarks.latency.clips import AUDIBLE, levels

HOP = HEARING_RATE // 50
_CELL = HEARING_RATE // 200
# Opus keeps the shape of a vowel well enough for this, but only the loudness of a hiss.
_SAME = 0.85


class Arrival:
    """One clip's progress down one socket, which may skip or repeat any part of it."""

    def __init__(self, clip):
        self.clip = clip
        self.reached_s = 0
        self._samples = np.pad(clip.narrow, HOP)
        self._size = 1 << len(self._samples).bit_length()
        self._spectrum = np.fft.rfft(self._samples, self._size)
        energy = np.cumsum(np.pad(self._samples.astype(float) ** 2, (1, 0)))
        self._norms = np.sqrt(np.maximum(energy[HOP:] - energy[:-HOP], HOP * AUDIBLE**2 / 4))
        self._audible = levels(self._samples, _CELL) > AUDIBLE
        self._stream_s = np.full(len(self._audible), np.nan)
        self._next = None
        self._unplaced = []

    def take(self, hop, stream_s, spoken_s):
        """`hop` begins `stream_s` into the socket's audio, when `spoken_s` had been said."""
        position = self._place(hop, HOP + round(spoken_s * HEARING_RATE))
        if position is None:
            self._unplaced.append((hop, stream_s))
            self._next = None if self._next is None else self._next + len(hop)
            return
        self._note(hop, position, stream_s)
        self.reached_s = (position + len(hop) - HOP) / HEARING_RATE
        self._next = position + len(hop)
        # A hiss that opens a word can be placed only by the vowel after it.
        for earlier, earlier_s in self._unplaced[::-1]:
            position -= len(earlier)
            if position < 0 or not _as_loud(earlier, self._samples[position:][: len(earlier)]):
                break
            self._note(earlier, position, earlier_s)
        self._unplaced.clear()

    def share(self, word, since_s, until_s):
        """How much of the word's sound lies in that stretch of the stream, and where."""
        first, last = (
            round((at_s * HEARING_RATE + HOP) / _CELL) for at_s in (word.start_s, word.end_s)
        )
        audible = self._audible[first:last]
        moments_s = self._stream_s[first:last][audible if audible.any() else slice(None)]
        inside = moments_s[(moments_s >= since_s - 1e-6) & (moments_s < until_s - 1e-6)]
        if not len(inside):
            return 0, since_s, since_s
        return len(inside) / len(moments_s), inside.min(), inside.max() + _CELL / HEARING_RATE

    def _note(self, hop, position, stream_s):
        cells = np.arange(position // _CELL, (position + len(hop)) // _CELL)
        self._stream_s[cells] = stream_s + (cells - cells[:1]) * _CELL / HEARING_RATE

    def _place(self, hop, limit):
        norm, floor = np.linalg.norm(hop), AUDIBLE * len(hop) ** 0.5
        expected = None
        if self._next is not None and self._next + len(hop) <= len(self._samples):
            expected = self._samples[self._next : self._next + len(hop)]
            if hop @ expected > _SAME * norm * np.linalg.norm(expected):
                return self._next
        if norm > floor and len(hop) == HOP:
            products = np.fft.irfft(self._spectrum * np.fft.rfft(hop, self._size).conj())
            norms = self._norms[: max(1, limit)]
            # The second term keeps a vowel from matching a louder or softer one elsewhere.
            likeness = products[: len(norms)] / np.maximum(norms, norm) ** 2
            if likeness[best := int(likeness.argmax())] > _SAME:
                return best
        return self._next if expected is not None and _as_loud(hop, expected) else None


def _as_loud(hop, expected):
    floor = AUDIBLE * len(hop) ** 0.5
    return 0.5 < (np.linalg.norm(hop) + floor) / (np.linalg.norm(expected) + floor) < 2
