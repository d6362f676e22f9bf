"""A scene's sounds, with the place of each word in them. Speech is kept in the user's cache."""

import hashlib
import pickle
from contextlib import AsyncExitStack
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import soxr

from familiar_engine.domain.speech import HEARING_RATE, SPEAKING_RATE
from familiar_engine.providers.embedded.catalog import models_folder
from familiar_engine.providers.embedded.piper import PiperVoice
from tests.benchmarks.latency import noises
from tests.benchmarks.latency.script import spread
from tests.standins.spoken import ensure_model

CACHE = models_folder().parent / "latency-benchmark"
AUDIBLE = 32_768 * 10 ** (-45 / 20)
STEP_S = 0.01
_STEP = round(SPEAKING_RATE * STEP_S)
_PEAK = 32_768 * 10 ** (-3 / 20)
_LONGEST_FLUENT_PAUSE_S = 0.25


@dataclass(frozen=True)
class Word:
    text: str
    start_s: float
    end_s: float
    could_end: bool = False


@dataclass(eq=False)
class Clip:
    """`samples` are at SPEAKING_RATE, from the first audible 10 ms to the last."""

    samples: np.ndarray
    words: list[Word]
    number: int

    def __post_init__(self):
        self.narrow = soxr.resample(self.samples, SPEAKING_RATE, HEARING_RATE)

    @property
    def length_s(self):
        return len(self.samples) / SPEAKING_RATE


def levels(samples, step=_STEP):
    return np.sqrt((samples[: len(samples) // step * step].reshape(-1, step) ** 2).mean(axis=1))


async def clips_for(scenes):
    """For each scene, its line and its aside, if it has one."""
    async with AsyncExitStack() as opened:
        voices = {}
        for name in {scene.voice for scene in scenes}:
            voices[name] = await ensure_model("voice", name)
        pipers = {name: PiperVoice(model, steady=True) for name, model in voices.items()}
        for piper in pipers.values():
            opened.push_async_callback(piper.close)
        return {
            scene: (await _line(scene, pipers[scene.voice]), _aside(scene, voices[scene.voice]))
            for scene in scenes
        }


async def _line(scene, piper):
    """A hesitation is spoken as a comma, so that the voice does not fall, and then lengthened."""
    marked = scene.line.replace(" |", "|").split()
    sounded = " ".join(marked).replace("^", "").replace("|", ",")
    samples, starts_s = await _synthesized(piper, scene.voice, sounded)
    assert len(starts_s) == len(marked), f"Piper did not mark each word of {sounded!r}"
    samples = _trimmed_end(samples * _PEAK / np.abs(samples).max())
    edges = [0, *(round(start_s / STEP_S) * _STEP for start_s in starts_s[1:]), len(samples)]
    for index, word in enumerate(marked[:-1], 1):
        if word.endswith("|"):
            edges[index] = _quietest_near(samples, edges[index])
    parts, words = [], []
    for index, (start, end) in enumerate(pairwise(edges)):
        word, part = marked[index], samples[start:end]
        if not index or marked[index - 1].endswith("|"):
            part = _faded(_trimmed_end(part[::-1]))[::-1]
        audible = _trimmed_end(part)
        if word.endswith("|"):
            part = np.pad(_faded(audible), (0, round(scene.pause_s / STEP_S) * _STEP))
        else:
            part = part[: len(audible) + round(_LONGEST_FLUENT_PAUSE_S * SPEAKING_RATE)]
        start_s = sum(map(len, parts)) / SPEAKING_RATE
        text = word.replace("^", "").replace("|", "")
        words.append(Word(text, start_s, start_s + len(audible) / SPEAKING_RATE, "^" in word))
        parts.append(part)
    return Clip(np.concatenate(parts), words, scene.number)


def _aside(scene, voice):
    if not scene.aside:
        return None
    if scene.aside == "cough":
        samples, heard_as = noises.cough(scene.number), "Huh." * (spread(scene.number) < 0.2)
    else:
        samples = _kept((scene.voice, noises.MURMUR), lambda: noises.murmur(voice.path))
        heard_as = "Mhmm."
    samples = samples * _PEAK / np.abs(samples).max() * (1 if scene.aside == "cough" else 0.5)
    samples = _trimmed_end(_trimmed_end(samples[::-1])[::-1])
    words = [Word(heard_as, 0, len(samples) / SPEAKING_RATE)] if heard_as else []
    return Clip(samples, words, scene.number)


async def _synthesized(piper, voice, text):
    said = [] if _file((voice, text)).exists() else [part async for part in piper.speak(text)]
    audio = b"".join(part for part in said if isinstance(part, bytes))
    starts_s = [part.start_s for part in said if not isinstance(part, bytes)]
    return _kept((voice, text), lambda: (np.frombuffer(audio, "<i2").astype("f4"), starts_s))


def _file(key):
    return CACHE / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.pickle"


def _kept(key, make):
    if not (path := _file(key)).exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".draft").write_bytes(pickle.dumps(make()))
        path.with_suffix(".draft").replace(path)
    return pickle.loads(path.read_bytes())


def _trimmed_end(samples):
    audible = np.flatnonzero(levels(samples) > AUDIBLE)
    return samples[: (audible[-1] + 1) * _STEP] if len(audible) else samples


def _faded(samples):
    return samples * np.minimum(1, np.arange(len(samples), 0, -1, dtype="f4") / (_STEP / 2))


def _quietest_near(samples, position):
    first = position - 8 * _STEP
    return first + int(levels(samples[first : position + 4 * _STEP]).argmin()) * _STEP
