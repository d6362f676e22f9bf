"""Lets the Deepgram stand-in recognise synthesized phrases, from the audio that reaches it."""

import numpy as np

from familiar_engine.domain.speech import HEARING_RATE
from tests.standins.spoken import VOICE, spoken

_STEP = HEARING_RATE // 100
_MOST_LEAD_IN_STEPS = 40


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
        self._phrases[sounded, voice] = text if heard_as is None else heard_as, shape
        return await spoken(sounded, rate, voice)

    def transcribe(self, audio):
        """The phrase whose loudness it follows, as far as it has got."""
        heard = _loudness(audio)
        best, words = 0.85, []
        for text, shape in self._phrases.values():
            padded = np.pad(shape, (_MOST_LEAD_IN_STEPS, len(heard)))
            for lead_in in range(-10, _MOST_LEAD_IN_STEPS):
                expected = padded[_MOST_LEAD_IN_STEPS - lead_in :][: len(heard)]
                if len(expected) < len(heard):
                    continue
                likeness = heard @ expected / (np.linalg.norm(heard) * np.linalg.norm(expected) + 1)
                if likeness > best:
                    share = min(1, (len(heard) - lead_in + 20) / len(shape))
                    best, words = likeness, text.split()[: int(share * len(text.split()))]
        return " ".join(words)
