"""One search, from the index's candidates to the best of them. Runs on the reading thread."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, islice

from familiar_engine.domain.chat import Audience
from familiar_engine.domain.memory import Recollection
from familiar_engine.memory.recall.candidates import Lookup
from familiar_engine.memory.recall.indexer import Indexer
from familiar_engine.memory.recall.question import Question
from familiar_engine.memory.recall.ranking import Ranking
from familiar_engine.memory.recall.vectors import Sense
from familiar_engine.store.search import Row

_BY_WORDS = 28
_BY_MEANING = 16


@dataclass(slots=True)
class Finder:
    """In two steps, since the first can be taken while the question is being embedded."""

    indexer: Indexer
    question: Question
    audience: Audience | None
    limit: int
    skipped: Collection[int]
    model: str
    _shares: dict[str, float] = field(default_factory=dict)
    _runs: list[list[int]] = field(default_factory=list)
    _rows: dict[int, Row] = field(default_factory=dict)

    def look_up_words(self) -> None:
        self.indexer.refresh_shelf()
        lookup = Lookup(self.indexer.search, self.audience, self.question)
        found = lookup.candidates(self.indexer.shelf, self.skipped, max(_BY_WORDS, self.limit))
        self._shares = found.shares
        self._read_around(found.turn_ids)

    def best(self, sense: Sense | None, now: datetime) -> list[Recollection]:
        if sense:
            count = _BY_MEANING + len(self.skipped)
            alike = self.indexer.latest.nearest(sense, self.audience, count)
            self._read_around([id for id in alike if id not in self.skipped][:_BY_MEANING])
        best = self._ranked(sense, now)[: self.limit]
        ids = [each for each in best if isinstance(each, int)]
        turns = {turn.id: turn for turn in self.indexer.search.turns(ids)}
        # One may have been erased between the steps.
        found = (turns.get(each) if isinstance(each, int) else each for each in best)
        return [each for each in found if each]

    def _read_around(self, turn_ids: Collection[int]) -> None:
        search = self.indexer.search
        self._runs += (runs := search.runs_around(turn_ids))
        unread = set(chain(*runs)) - self._rows.keys()
        self._rows |= {row.id: row for row in search.rows(unread, self.audience, self.model)}

    def _ranked(self, sense: Sense | None, now: datetime) -> list[Recollection | int]:
        """Notes, and the ids of turns."""
        self.indexer.refresh_shelf()
        shelf, rows = self.indexer.shelf, list(self._rows.values())
        likely = shelf.likely(self._shares, sense)
        known = (each for each in likely if each.is_for(self.audience, now))
        notes = list(islice(known, 2 * self.limit))
        ranking = Ranking(self.question, self._shares, sense)
        of_notes = zip(ranking.of_notes(notes, shelf.vectors).tolist(), notes, strict=True)
        of_turns = zip(ranking.of_turns(rows, self._runs).tolist(), rows, strict=True)
        # Among equals, notes and then the newest turns.
        scored: list[tuple[float, float, Recollection | int]] = [
            *((score, float("inf"), note.source) for score, note in of_notes),
            *((score, row.id, row.id) for score, row in of_turns if row.id not in self.skipped),
        ]
        scored.sort(key=lambda each: each[:2], reverse=True)
        return [each for score, _, each in scored if score > float("-inf")]
