"""The worker that runs Whisper."""

import base64
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ctranslate2  # type: ignore[import-untyped]
import numpy as np
from tokenizers import Tokenizer

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.speech import HEARING_RATE
from familiar_engine.providers.embedded.log_mel import Samples, log_mel, to_samples
from familiar_engine.providers.embedded.workers.jobs import THREADS, Answers, Job, do_jobs
from familiar_engine.providers.embedded.workers.parent import Parent, work
from familiar_engine.providers.embedded.workers.passages import passages

_FULL_WINDOW_S = 30
_SHORTEST_WINDOW_S = 8
_TRAILING_SILENCE_S = 3
_TRUSTED_LOG_PROBABILITY = -0.5
_WORTHLESS_LOG_PROBABILITY = -1.0
_NO_SPEECH = 0.6
_SURE_OF_LANGUAGE = 0.7
_REPETITIVE_COMPRESSION = 2.4
_HINT_TOKENS = 64
_MOST_TOKENS = 448
_TOKENS_A_SECOND = 12
_DESCRIPTION = re.compile(r"\[[^\]]*\]|\([^)]*\)|\*[^*]*\*|[♪♫]")


@dataclass(frozen=True)
class _Reading:
    text: str
    log_probability: float
    no_speech: float
    runs_on: bool


class Transcriber:
    def __init__(self, folder: Path) -> None:
        vocabulary = folder / "tokenizer.json"
        if not vocabulary.is_file():
            raise FamiliarError(
                f"A Whisper model needs its tokenizer, and {vocabulary} is missing."
            )
        self._tokenizer = Tokenizer.from_file(str(vocabulary))
        self._model = ctranslate2.models.Whisper(
            str(folder), compute_type="int8", intra_threads=THREADS
        )
        self._language = "<|en|>"

    def transcribe(self, job: Job) -> Answers:
        for audio in passages(base64.b64decode(job.request["audio"])):
            yield {"text": self._words_in(to_samples(audio), job)}

    def warm_up(self) -> None:
        self._model.encode(self._features(np.zeros(0, np.float32), 1))

    def _words_in(self, samples: Samples, job: Job) -> str:
        window_s = max(_SHORTEST_WINDOW_S, len(samples) // HEARING_RATE + 1 + _TRAILING_SILENCE_S)
        reading = self._read(samples, min(window_s, _FULL_WINDOW_S), job.request["hint"])
        doubtful = reading.runs_on or reading.log_probability < _TRUSTED_LOG_PROBABILITY
        if doubtful and window_s < _FULL_WINDOW_S and not job.cancelled.is_set():
            reading = self._read(samples, _FULL_WINDOW_S, job.request["hint"])
        if reading.no_speech > _NO_SPEECH and reading.log_probability < _WORTHLESS_LOG_PROBABILITY:
            return ""
        text = " ".join(_DESCRIPTION.sub("", reading.text).split())
        return f" {text}" if any(map(str.isalnum, text)) else ""

    def _read(self, samples: Samples, window_s: int, hint: str) -> _Reading:
        heard = self._model.encode(self._features(samples, window_s))
        prompt = self._prompt(heard, hint)
        allowed = 16 + len(samples) * _TOKENS_A_SECOND // HEARING_RATE
        (result,) = self._model.generate(
            heard,
            [prompt],
            beam_size=1,
            # It writes at most half of this.
            max_length=min(2 * max(allowed, len(prompt)), _MOST_TOKENS),
            return_scores=True,
            return_no_speech_prob=True,
        )
        tokens = result.sequences_ids[0]
        text = self._tokenizer.decode(tokens)
        compression = len(text.encode()) / len(zlib.compress(text.encode()))
        runs_on = len(tokens) >= allowed or compression > _REPETITIVE_COMPRESSION
        return _Reading(text, result.scores[0], result.no_speech_prob, runs_on)

    def _features(self, samples: Samples, window_s: int) -> Any:
        padded = np.pad(samples, (0, window_s * HEARING_RATE - len(samples)))
        return ctranslate2.StorageView.from_array(log_mel(padded, self._model.n_mels))

    def _prompt(self, heard: Any, hint: str) -> list[str]:
        prompt = ["<|startoftranscript|>", "<|notimestamps|>"]
        if self._model.is_multilingual:
            language, probability = self._model.detect_language(heard)[0][0]
            if probability >= _SURE_OF_LANGUAGE:
                self._language = language
            prompt[1:1] = [self._language, "<|transcribe|>"]
        if names := " ".join(re.findall(r"[\w'’,.-]+", hint)):
            spelled = self._tokenizer.encode(f" {names.rstrip('.')}.", add_special_tokens=False)
            prompt[:0] = ["<|startofprev|>", *spelled.tokens[:_HINT_TOKENS]]
        return prompt


def transcribe(parent: Parent) -> None:
    transcriber = Transcriber(Path(parent.request["path"]))
    transcriber.warm_up()
    do_jobs(parent, transcriber.transcribe)


if __name__ == "__main__":
    work(transcribe)
