"""Scores candidates by their words, their meaning and what was said around them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from familiar_engine.domain.memory import Memory
from familiar_engine.memory.recall.dates import MONTHS, WEEKDAYS
from familiar_engine.memory.recall.question import Question
from familiar_engine.memory.recall.shelf import Note
from familiar_engine.memory.recall.vectors import Floats, Sense, unit_rows
from familiar_engine.memory.recall.words import terms_in
from familiar_engine.store.search import Row

WEIGHTS = {
    "words": 3.0,
    "words around": 3.0,
    "words of the question before": 2.0,
    "meaning": 6.0,
    "meaning before": 2.0,
    "meaning after": 1.0,
    "named speaker": 2.0,
    "in the period": 3.0,
    "soon after the period": 2.0,
    "says when": 1.0,
    "length": 0.5,
}
_ALIKE = 0.3
_SOON_MS = 8 * 86_400_000


@dataclass(frozen=True, slots=True)
class Ranking:
    question: Question
    shares: Mapping[str, float]
    sense: Sense | None

    def of_turns(self, rows: Sequence[Row], runs: Sequence[Sequence[int]]) -> Floats:
        """-inf for a turn that has nothing to do with the question."""
        signs = self.signs(rows, runs)
        scores = sum(weight * signs[name] for name, weight in WEIGHTS.items())
        bears = (
            (signs["words around"] > 0) | (signs["meaning"] > _ALIKE) | (signs["in the period"] > 0)
        )
        return np.where(bears, scores, -np.inf)

    def signs(self, rows, runs):
        index = {row.id: n for n, row in enumerate(rows)}
        none = len(rows)
        before, after = np.full(none + 1, none), np.full(none + 1, none)
        for run in runs:
            for a, b in zip(run, run[1:]):
                if a in index and b in index:
                    after[index[a]], before[index[b]] = index[b], index[a]
        shares = np.array(list(self.shares.values()))
        terms = [row.terms or terms_in(row.text) for row in rows] + [""]
        holds = np.array(
            [[term in each for term in self.shares] for each in terms], np.float32
        ).reshape(none + 1, len(shares))
        words = holds @ shares
        around = (
            np.maximum.reduce(
                [holds, holds[before] * 0.8, holds[after] * 0.6, holds[before[before]] * 0.5]
            )
            @ shares
        )
        meaning = self._likeness([row.vector for row in rows] + [None])
        asks = np.array(["?" in row.text for row in rows] + [False])
        positions = np.array([row.position for row in rows])
        within, soon = np.zeros(none), np.zeros(none)
        for start, end in self.question.spans:
            within = np.maximum(within, (start <= positions) & (positions < end))
            soon = np.maximum(soon, (end <= positions) & (positions < end + _SOON_MS))
        return {
            "words": words[:-1],
            "words around": around[:-1],
            "words of the question before": (words * asks)[before][:-1],
            "meaning": meaning[:-1],
            "meaning before": meaning[before][:-1],
            "meaning after": meaning[after][:-1],
            "named speaker": np.array([row.speaker in self.question.speakers for row in rows]),
            "in the period": within,
            "soon after the period": soon,
            "says when": np.zeros(none),
            "length": np.log([min(len(row.text), 400) / 100 + 0.1 for row in rows]),
        }

    def of_notes(self, notes: Sequence[Note], vectors: Mapping[str, bytes]) -> Floats:
        words = np.array([sum(self.shares.get(term, 0) for term in note.terms) for note in notes])
        meaning = self._likeness([vectors.get(note.digest) for note in notes])
        return np.where((words > 0) | (meaning > _ALIKE), 7 * words + 8 * meaning + 1, -np.inf)

    def _likeness(self, vectors: Sequence[bytes | None]) -> Floats:
        if not self.sense:
            return np.zeros(len(vectors), np.float32)
        return self.sense.likeness(unit_rows(vectors, self.sense.width))
