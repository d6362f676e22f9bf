"""Scores candidates by their words, their meaning and what was said around them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from familiar_engine.memory.recall.analysis import ASKED, Trait, analyse
from familiar_engine.memory.recall.question import Question
from familiar_engine.memory.recall.shelf import Note
from familiar_engine.memory.recall.vectors import Floats, Sense, unit_rows
from familiar_engine.store.search import Row

Signs = dict[str, NDArray[Any]]

# A score is the sum of these, each times a sign that runs from 0 to about 1.
WEIGHTS = {
    "words stated": 1.5,
    "words around": 3.5,
    "words of the question before": 1.0,
    "meaning": 5.0,
    "meaning around": 6.0,
    "meaning of the question before": 1.9,
    "named speaker": 1.1,
    "first named speaker": 1.1,
    "in the period": 4.0,
    "soon after the period": 1.5,
    "says when, if asked": 1.5,
    "says when": 0.4,
    "names something": 0.6,
    "speaks of self": 0.4,
    "ends asking": -0.5,
    "opens a sitting": 0.6,
    "length": 0.6,
}
# A note is dense with what matters, as the best of turns are.
_NOTE_LIFT = 1.5
_LEAST_WORDS = 0.05
_LEAST_MEANING = 0.3
_LONG_CHARACTERS = 400
_PAUSE_MS = 3 * 3_600_000
# Things are told of some days after they happen.
_SOON_MS = 8 * 86_400_000


@dataclass(frozen=True, slots=True)
class Ranking:
    """Whatever has nothing to do with the question scores -inf."""

    question: Question
    shares: Mapping[str, float]
    sense: Sense | None

    def of_turns(self, rows: Sequence[Row], runs: Sequence[Sequence[int]]) -> Floats:
        return _scores(self._signs(rows, runs))

    def of_notes(self, notes: Sequence[Note], vectors: Mapping[str, bytes]) -> Floats:
        words = np.array([sum(self.shares.get(term, 0) for term in note.terms) for note in notes])
        meaning = self._likeness([vectors.get(note.digest) for note in notes])
        named = [f"people/{slug}" for slug in self.question.speakers]
        signs: Signs = {
            "words stated": words,
            "words around": words,
            "meaning": meaning,
            "meaning around": meaning,
            "named speaker": np.array([note.source.subject in named for note in notes]),
            "first named speaker": np.array([note.source.subject in named[:1] for note in notes]),
        }
        return _scores(signs) + np.float32(_NOTE_LIFT)

    def _signs(self, rows: Sequence[Row], runs: Sequence[Sequence[int]]) -> Signs:
        question = self.question
        analyses = [
            (row.terms, row.traits) if row.terms else analyse(row.text or "") for row in rows
        ]
        terms = [(each or "").partition(ASKED) for each, _ in analyses]
        traits = np.array([each for _, each in analyses], np.int64)
        stated, asked = (self._holds([each[part] for each in terms]) for part in (0, 2))
        holds, shares = stated + asked, np.array(list(self.shares.values()))
        meaning = self._likeness([row.vector for row in rows])
        # A turn that waits to be embedded must not lose to lesser matches for that alone.
        guessed = meaning.max(initial=0) * (holds @ shares)
        meaning = np.where([row.vector is None for row in rows], guessed, meaning)
        positions = np.array([row.position for row in rows], np.int64)
        starts, ends = np.array(question.spans).reshape(-1, 2, 1).transpose(1, 0, 2)
        order = _Order(rows, runs)

        def has(trait: Trait) -> NDArray[np.bool_]:
            return traits & trait.value > 0

        def between(start: NDArray[Any], end: NDArray[Any]) -> NDArray[Any]:
            inside = ((start <= positions) & (positions < end)).any(axis=0)
            return np.multiply(inside, question.period_weight)

        earlier = order.shifted(positions, -1)
        return {
            "words stated": stated @ shares,
            "words around": order.best(holds, {-2: 0.6, -1: 0.8, 1: 0.6, 2: 0.4}) @ shares,
            "words of the question before": order.shifted(asked @ shares, -1),
            "meaning": meaning,
            "meaning around": order.best(meaning, {-2: 0.9, -1: 0.9, 1: 0.9, 2: 0.8}),
            "meaning of the question before": order.shifted(meaning * has(Trait.ASKS), -1),
            "named speaker": np.array([row.speaker in question.speakers for row in rows]),
            "first named speaker": np.array([row.speaker in question.speakers[:1] for row in rows]),
            "in the period": between(starts, ends),
            "soon after the period": between(ends, ends + _SOON_MS),
            "says when, if asked": has(Trait.SAYS_WHEN) & question.asks_when,
            "says when": has(Trait.SAYS_WHEN),
            "names something": has(Trait.NAMES_SOMETHING),
            "speaks of self": has(Trait.SPEAKS_OF_SELF),
            "ends asking": has(Trait.ENDS_ASKING),
            "opens a sitting": (earlier != 0) & (positions - earlier > _PAUSE_MS),
            "length": np.sqrt([min(row.length / _LONG_CHARACTERS, 1) for row in rows]),
        }

    def _holds(self, terms: Sequence[str]) -> Floats:
        flags = [term in each for each in terms for term in self.shares]
        return np.array(flags, np.float32).reshape(len(terms), len(self.shares))

    def _likeness(self, vectors: Sequence[bytes | None]) -> Floats:
        if not self.sense:
            return np.zeros(len(vectors), np.float32)
        return self.sense.likeness(unit_rows(vectors, self.sense.width))


class _Order:
    """Which of the rows follow one another in their rooms."""

    def __init__(self, rows: Sequence[Row], runs: Sequence[Sequence[int]]) -> None:
        index = {row.id: number for number, row in enumerate(rows)}
        # One past the last row stands for a neighbour that is not here.
        before, after = ([len(rows)] * (len(rows) + 1) for _ in range(2))
        for run in runs:
            for first, second in pairwise(index[id] for id in run if id in index):
                after[first], before[second] = second, first
        back, forth = np.array(before), np.array(after)
        self._at = {-2: back[back], -1: back, 1: forth, 2: forth[forth]}

    def shifted(self, values: NDArray[Any], step: int) -> NDArray[Any]:
        """For each row, the value of the one `step` turns later, or 0."""
        padded = np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)])
        moved: NDArray[Any] = padded[self._at[step][:-1]]
        return moved

    def best(self, values: Floats, fading: Mapping[int, float]) -> Floats:
        for faded in [self.shifted(values, step) * share for step, share in fading.items()]:
            values = np.maximum(values, faded)
        return values


def _scores(signs: Signs) -> Floats:
    scores = sum(WEIGHTS[name] * sign for name, sign in signs.items())
    bears = (signs["words around"] > _LEAST_WORDS) | (signs["meaning around"] > _LEAST_MEANING)
    return np.where(bears | (signs.get("in the period") == 1), scores, -np.inf).astype(np.float32)
