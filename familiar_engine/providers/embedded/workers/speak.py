"""The worker that runs a Piper voice."""

import base64
import contextlib
import json
import re
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import soxr
from piper import PiperConfig, PiperVoice, SynthesisConfig
from piper.config import PhonemeType
from piper.patch_voice_with_alignment import add_alignment_output

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.speech import SPEAKING_RATE
from familiar_engine.providers.embedded.onnx_session import open_session, run_options
from familiar_engine.providers.embedded.workers.jobs import THREADS, Answers, Job, do_jobs
from familiar_engine.providers.embedded.workers.parent import Parent, work
from familiar_engine.providers.embedded.workers.word_starts import word_starts

# Encoded, this stays under the 64 KiB that the parent reads as one line.
_MESSAGE_BYTES = 38_400
# Piper reads [[this]] as raw phonemes, and eSpeak takes control characters as commands.
_UNSAYABLE = re.compile(r"[\[\]\x00-\x09\x0b-\x1f\ud800-\udfff]")
# Piper scales each sentence to the very limit, and resampling overshoots a little.
_PEAK = 0.9


class _StoppableSession:
    def __init__(self, model: bytes) -> None:
        self._session = open_session(model, THREADS)
        self.options = run_options()

    def run(self, outputs: None, inputs: dict[str, Any]) -> Any:
        return self._session.run(outputs, inputs, self.options)


class Speaker:
    def __init__(self, path: Path, steady: bool) -> None:
        config = _read_config(Path(f"{path}.json"))
        self._session = _StoppableSession(_with_alignments(path))
        self._voice = PiperVoice(self._session, config)
        noise = 0.0 if steady else None
        self._delivery = SynthesisConfig(noise_scale=noise, noise_w_scale=noise, volume=_PEAK)

    def speak(self, job: Job) -> Answers:
        options = self._session.options = run_options()
        job.interrupt = lambda: setattr(options, "terminate", True)
        text = _UNSAYABLE.sub(" ", job.request["text"])
        words = None
        phonemes_said, said_s = 0, 0.0
        for sentence in self._voice.synthesize(text, self._delivery, include_alignments=True):
            samples = soxr.resample(sentence.audio_float_array, sentence.sample_rate, SPEAKING_RATE)
            audio = (np.clip(samples, -1, 1) * 32_767).astype("<i2").tobytes()
            for start in range(0, len(audio), _MESSAGE_BYTES):
                yield {"audio": base64.b64encode(audio[start : start + _MESSAGE_BYTES]).decode()}

            # Worked out only now, so as not to delay the first sound.
            if words is None:
                words = deque(word_starts(text, self._phonemes))
            count = len(sentence.phonemes)
            if aligned := sentence.phoneme_alignments:
                # The first entry is the silence before the first phoneme.
                starts = np.cumsum([each.num_samples for each in aligned])
            else:
                starts = np.linspace(0, len(sentence.audio_float_array), count + 1)
            while words and words[0][1] < phonemes_said + count:
                offset, phoneme = words.popleft()
                start_s = said_s + float(starts[phoneme - phonemes_said]) / sentence.sample_rate
                yield {"offset": offset, "start_s": start_s}
            phonemes_said += count
            said_s += len(samples) / SPEAKING_RATE

    def _phonemes(self, text: str) -> list[str]:
        return [phoneme for sentence in self._voice.phonemize(text) for phoneme in sentence]


def _read_config(path: Path) -> PiperConfig:
    if not path.is_file():
        raise FamiliarError(f"A Piper voice needs its settings beside it, and {path} is missing.")
    config = PiperConfig.from_dict(json.loads(path.read_bytes()))
    if config.phoneme_type == PhonemeType.PINYIN:
        raise FamiliarError(
            "This Piper voice would download a second model to read Chinese. Choose another voice."
        )
    return config


def _with_alignments(path: Path) -> bytes:
    model = onnx.load(path)
    # Some voices have that output already, and some cannot have it.
    with contextlib.suppress(ValueError):
        add_alignment_output(model)
    return bytes(model.SerializeToString())


def speak(parent: Parent) -> None:
    speaker = Speaker(Path(parent.request["path"]), parent.request["delivery"] == "steady")
    # The first piece is by far the slowest.
    list(speaker.speak(Job({"text": "Hi."})))
    do_jobs(parent, speaker.speak)


if __name__ == "__main__":
    work(speak)
