"""The worker that runs Whisper.

Whisper was trained on windows of 30 s, and its time goes with the window, not with the speech in
it. So speech is read in a short window first, and in the full one only if that went badly.
"""

import base64
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from tokenizers import Tokenizer

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.speech import HEARING_RATE
from familiar_engine.providers.embedded.log_mel import Samples, log_mel, to_samples
from familiar_engine.providers.embedded.workers.jobs import THREADS, Answers, Job, do_jobs
from familiar_engine.providers.embedded.workers.parent import Parent, work
from familiar_engine.providers.embedded.workers.passages import passages

_FULL_WINDOW_S = 30
# In less, it says single words over and over.
_SHORTEST_WINDOW_S = 10
_TRAILING_SILENCE_S = 3
_SURE_OF_LANGUAGE = 0.7
_TELLS_LANGUAGE_S = 2
_HINT_TOKENS = 64
_MOST_TOKENS = 224
# Enough for scripts that take several tokens a letter. It ends a reading that goes round and round.
_TOKENS_A_SECOND = 25
_DESCRIPTION = re.compile(r"\[[^\]]*\]|\([^)]*\)|\*[^*]*\*|[♪♫]")
_SAID_TWICE = re.compile(r"\b(\w+(?: \w+)*) \1\b")
_STUCK = re.compile(r"(\D{2,80}?)\1{5,}")


@dataclass(frozen=True)
class _Reading:
    text: str
    mean_log_probability: float
    no_speech_probability: float
    cut_short: bool

    @property
    def unsure(self) -> bool:
        return self.mean_log_probability < -1

    @property
    def is_noise(self) -> bool:
        # The usual limit is 0.6, but a hint halves this figure, and a cough then becomes a name.
        return self.unsure and self.no_speech_probability > 0.25

    @property
    def is_guesswork(self) -> bool:
        return self.mean_log_probability < -2

    @property
    def repeats(self) -> bool:
        words = " ".join(re.findall(r"\w+", self.text.lower()))
        return self.cut_short or _SAID_TWICE.search(words) is not None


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
        window_s = max(_SHORTEST_WINDOW_S, len(samples) // HEARING_RATE + _TRAILING_SILENCE_S)
        reading = self._read(samples, min(window_s, _FULL_WINDOW_S), job.request["hint"])
        doubtful = (reading.unsure or reading.repeats) and not reading.is_noise
        if doubtful and window_s < _FULL_WINDOW_S and not job.cancelled.is_set():
            reading = self._read(samples, _FULL_WINDOW_S, job.request["hint"])
        if reading.is_noise or reading.is_guesswork:
            return ""
        text = " ".join(_STUCK.sub(r"\1\1\1", _DESCRIPTION.sub("", reading.text)).split())
        return f" {text}" if any(map(str.isalnum, text)) else ""

    def _read(self, samples: Samples, window_s: int, hint: str) -> _Reading:
        length_s = len(samples) / HEARING_RATE
        heard = self._model.encode(self._features(samples, window_s))
        prompt = [*self._spellings(hint), "<|startoftranscript|>"]
        if self._model.is_multilingual:
            prompt += [self._language_of(heard, length_s), "<|transcribe|>"]
        prompt.append("<|notimestamps|>")
        allowed = min(max(round(length_s * _TOKENS_A_SECOND), len(prompt), 16), _MOST_TOKENS)
        (result,) = self._model.generate(
            heard,
            [prompt],
            beam_size=1,
            max_length=2 * allowed,  # Half is set aside for the prompt.
            return_scores=True,
            return_no_speech_prob=True,
        )
        (tokens,), (score,) = result.sequences_ids, result.scores
        text = self._tokenizer.decode(tokens)
        return _Reading(text, score, result.no_speech_prob, cut_short=len(tokens) >= allowed)

    def _features(self, samples: Samples, window_s: int) -> Any:
        padded = np.pad(samples, (0, window_s * HEARING_RATE - len(samples)))
        return ctranslate2.StorageView.from_array(log_mel(padded, self._model.n_mels))

    def _language_of(self, heard: Any, length_s: float) -> str:
        """A word or two often could be any language; then it is the last one clearly spoken."""
        language: str
        language, probability = self._model.detect_language(heard)[0][0]
        if probability < _SURE_OF_LANGUAGE:
            return self._language
        if length_s >= _TELLS_LANGUAGE_S:
            self._language = language
        return language

    def _spellings(self, hint: str) -> list[str]:
        """The names, as if they had just been said. No hint can spell a control token."""
        names = " ".join(re.sub(r"[|\ud800-\udfff]", " ", hint).split()).rstrip(".")
        if not names:
            return []
        spelled = self._tokenizer.encode(f" {names}.", add_special_tokens=False)
        return ["<|startofprev|>", *spelled.tokens[:_HINT_TOKENS]]


def transcribe(parent: Parent) -> None:
    transcriber = Transcriber(Path(parent.request["path"]))
    transcriber.warm_up()
    do_jobs(parent, transcriber.transcribe)


if __name__ == "__main__":
    work(transcribe)
