"""Asks the index for likely turns, reading a bounded number of its entries."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from familiar_engine.domain.chat import Audience
from familiar_engine.memory.recall.analysis import period_terms, speaker_term
from familiar_engine.memory.recall.question import Question
from familiar_engine.memory.recall.shelf import Shelf
from familiar_engine.memory.recall.words import terms_in
from familiar_engine.store.search import Search

Ids = NDArray[np.int64]

# Of each term's newest turns: enough to tell how common it is.
_SAMPLE = 200
_MOST_ENTRIES = 16_000
_MOST_COMBINED = 3
UNINDEXED_READ = 250
_SPEAKER_SHARE = 0.2
_PERIOD_SHARE = 0.15


@dataclass(frozen=True, slots=True)
class Candidates:
    # Each term's part of the question, by its rarity. They add up to 1.
    shares: dict[str, float]
    # Best first.
    turn_ids: list[int]


class Lookup:
    """One question's use of the index."""

    def __init__(self, search: Search, audience: Audience | None, question: Question) -> None:
        self._search = search
        self._audience = audience
        self._question = question
        self._scope = search.scope(audience)
        self._found = {term: self._matching(term, _SAMPLE) for term in question.terms}
        newest = search.newest_id()
        self._counts = {term: _estimate(ids, newest) for term, ids in self._found.items()}

    def candidates(self, shelf: Shelf, skipped: Collection[int], count: int) -> Candidates:
        common = self._read_rarest()
        unindexed = self._add_unindexed(skipped)
        shares = self._shares(shelf, unindexed)
        votes = [(self._found[term], share) for term, share in shares.items()]
        votes += self._facet_votes(common)
        if not votes:
            return Candidates(shares, [])
        ids, places = np.unique(np.concatenate([ids for ids, _ in votes]), return_inverse=True)
        weights = np.repeat([share for _, share in votes], [len(ids) for ids, _ in votes])
        scores = np.bincount(places, weights, len(ids))
        # Among equals, the newest.
        best = ids[np.argsort(scores, kind="stable")[::-1][: count + len(skipped)]].tolist()
        return Candidates(shares, [id for id in best if id not in skipped][:count])

    def _read_rarest(self) -> list[str]:
        """Returns the terms that are too common to read in full, rarest first."""
        left, common = _MOST_ENTRIES, []
        for term in sorted(self._counts, key=self._counts.__getitem__):
            if len(self._found[term]) < _SAMPLE:
                continue
            if self._counts[term] > left:
                common.append(term)
                continue
            self._found[term] = self._matching(term, left)
            self._counts[term] = len(self._found[term])
            left -= len(self._found[term])
        # Words that are each common may be rare together.
        for size in range(2, min(len(common), _MOST_COMBINED) + 1):
            together = self._matching(" AND ".join(common[:size]), _SAMPLE)
            for term in common[:size]:
                self._found[term] = np.union1d(self._found[term], together)
            if len(together) < _SAMPLE:
                break
        return common

    def _add_unindexed(self, skipped: Collection[int]) -> int:
        entries = [
            entry
            for entry in self._search.unindexed(UNINDEXED_READ)
            if entry.turn_id not in skipped
            if not self._audience or (entry.place_id, entry.thread) in self._audience.sources
        ]
        holders: dict[str, list[int]] = {}
        for entry in entries:
            for term in self._found.keys() & terms_in(entry.text):
                holders.setdefault(term, []).append(entry.turn_id)
        for term, ids in holders.items():
            self._found[term] = np.append(self._found[term], ids)
            self._counts[term] += len(ids)
        return len(entries)

    def _shares(self, shelf: Shelf, unindexed: int) -> dict[str, float]:
        total = self._scope.turns + unindexed + len(shelf.notes)
        weights = {
            term: weight * math.log(1 + total / (count + 1))
            for term, weight in self._question.terms.items()
            if (count := self._counts[term] + shelf.count_with(term))
        }
        asked = self._question.terms
        # A name or a date is no match by itself, unless nothing else was asked.
        if weights and max(asked[term] for term in weights) < max(asked.values()):
            return {}
        whole = sum(weights.values())
        return {term: weight / whole for term, weight in weights.items()}

    def _facet_votes(self, common: list[str]) -> list[tuple[Ids, float]]:
        question, votes = self._question, []
        present = [term for term, count in self._counts.items() if count]
        rare = [term for term in present if term not in common] or common[:1]
        words = " OR ".join(term for term in rare if question.terms[term] == 1)
        if question.speakers and words:
            speakers = " OR ".join(map(speaker_term, question.speakers))
            found = self._matching(f"({speakers}) AND ({words})", 4 * _SAMPLE)
            votes.append((found, _SPEAKER_SHARE))
        if question.periods:
            days = " OR ".join(period_terms(question.periods))
            share = _PERIOD_SHARE * question.period_weight
            votes.append((self._matching(days, _SAMPLE), share))
            if words:
                votes.append((self._matching(f"({days}) AND ({words})", _SAMPLE), share))
        return votes

    def _matching(self, match: str, limit: int) -> Ids:
        return np.fromstring(self._search.matching(match, self._scope, limit), np.int64, sep=",")


def _estimate(sample: Ids, newest_id: int) -> float:
    if len(sample) < _SAMPLE:
        return len(sample)
    return float(_SAMPLE * newest_id / (newest_id - sample.min() + 1))
