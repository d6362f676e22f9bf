"""One search, from the index's candidates to the best of them. Runs on the reading thread."""

from collections.abc import Collection
from datetime import datetime
from itertools import chain, islice

from familiar_engine.domain.chat import Audience
from familiar_engine.domain.memory import Recollection
from familiar_engine.memory.recall.candidates import Lookup
from familiar_engine.memory.recall.latest import Latest
from familiar_engine.memory.recall.question import Question
from familiar_engine.memory.recall.ranking import Ranking
from familiar_engine.memory.recall.shelf import Shelf
from familiar_engine.memory.recall.vectors import Sense
from familiar_engine.store.search import Search

_BY_WORDS = 28
_BY_MEANING = 16


class Finder:
    def __init__(self, search: Search, shelf: Shelf, latest: Latest) -> None:
        self._search = search
        self._shelf = shelf
        self._latest = latest

    def find(
        self,
        question: Question,
        sense: Sense | None,
        audience: Audience | None,
        limit: int,
        skipped: Collection[int],
        now: datetime,
    ) -> list[Recollection]:
        search, shelf = self._search, self._shelf
        candidates = Lookup(search, audience, question).candidates(
            shelf, skipped, max(_BY_WORDS, limit)
        )
        seeds = set(candidates.turn_ids)
        if sense:
            alike = self._latest.nearest(sense, audience, _BY_MEANING + len(skipped))
            seeds.update(islice((id for id in alike if id not in skipped), _BY_MEANING))
        runs = search.runs_around(seeds)
        rows = search.rows(set(chain(*runs)), audience, sense.model if sense else "")
        known = (
            each for each in shelf.likely(candidates.shares, sense) if each.is_for(audience, now)
        )
        notes = list(islice(known, 2 * limit))

        ranking = Ranking(question, candidates.shares, sense)
        scores = chain(ranking.of_notes(notes, shelf.vectors), ranking.of_turns(rows, runs))
        # Among equals, notes and then the newest turns.
        found = [*(note.source for note in notes), *(row.id for row in rows)]
        ranked = sorted(
            (pair for pair in zip(scores, found, strict=True) if pair[0] > float("-inf")),
            key=lambda pair: (pair[0], pair[1] if isinstance(pair[1], int) else float("inf")),
            reverse=True,
        )
        best = [each for _, each in ranked if not (isinstance(each, int) and each in skipped)][
            :limit
        ]
        turns = {turn.id: turn for turn in search.turns([id for id in best if isinstance(id, int)])}
        return [turns[each] if isinstance(each, int) else each for each in best]
