"""Lets the Deepgram stand-in recognise synthesized phrases, from the audio that reaches it."""

import numpy as np

from familiar_engine.domain.speech import HEARING_RATE
from tests.standins.spoken import VOICE, spoken

_STEP_S = 0.01
_STEP = round(HEARING_RATE * _STEP_S)
_LEAST_LIKENESS = 0.85


def _loudness(audio):
    samples = np.frombuffer(audio[: len(audio) // 2 // _STEP * 2 * _STEP], "<i2").astype(float)
    return np.sqrt((samples.reshape(-1, _STEP) ** 2).mean(axis=1))


class Phrasebook:
    def __init__(self):
        self._phrases = {}

    async def clip(self, text, rate=HEARING_RATE, voice=VOICE, heard_as=None):
        """Commas are not sounded, so that a phrase has no pause in it."""
        sounded = text.replace(",", "")
        shape = _loudness(await spoken(sounded, HEARING_RATE, voice))
        self._phrases.pop((sounded, voice), None)
        self._phrases[sounded, voice] = text if heard_as is None else heard_as, shape
        return await spoken(sounded, rate, voice)

    def transcribe(self, audio):
        """The timed words of whatever part of a phrase its loudness follows."""
        heard = _loudness(audio)
        best, words = _LEAST_LIKENESS, []
        for text, shape in self._phrases.values() if heard.any() else ():
            padded = np.pad(shape, len(heard))
            energies = np.correlate(padded**2, np.ones(len(heard))) + heard @ heard
            likeness = 2 * np.correlate(padded, heard) / energies
            if likeness.max() >= best:
                best, begins_s = likeness.max(), (len(heard) - likeness.argmax()) * _STEP_S
                edges_s = begins_s + np.linspace(0, len(shape) * _STEP_S, len(text.split()) + 1)
                words = list(zip(text.split(), edges_s[:-1], edges_s[1:], strict=True))
        length_s = len(heard) * _STEP_S
        return [
            (word, max(0, start_s), min(end_s, length_s))
            for word, start_s, end_s in words
            if 0 < (start_s + end_s) / 2 < length_s
        ]
