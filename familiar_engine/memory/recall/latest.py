"""The latest turns' vectors, kept in memory so that they can be found by meaning alone."""

from collections.abc import Iterable, Iterator

import numpy as np

from familiar_engine.domain.chat import Audience, Room
from familiar_engine.memory.recall.vectors import Sense, unit_rows
from familiar_engine.store.search import Search

KEPT = 8192


class Latest:
    """Used on the reading thread only. A turn's slot is its id modulo KEPT."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self.forget()

    def forget(self) -> None:
        self._model = ""
        self._ids = np.zeros(KEPT, np.int64)
        self._rooms = np.zeros(KEPT, np.intp)
        self._room_numbers: dict[Room, int] = {}
        self._rows = np.zeros((KEPT, 0), np.float32)

    def load(self, model: str) -> None:
        if model != self._model:
            self.forget()
            self._model = model
            newest = self._search.newest_id()
            self.add(range(max(newest - KEPT, 0) + 1, newest + 1))

    def drop_erased(self) -> None:
        gone = self._search.without_vectors(self._ids[self._ids > 0].tolist())
        self._rows[[id % KEPT for id in gone]] = 0

    def add(self, turn_ids: Iterable[int]) -> None:
        newer = [id for id in turn_ids if id >= self._ids[id % KEPT]]
        if not (found := self._search.vectors(newer, self._model)):
            return
        ids, rooms, packed = zip(*sorted(found), strict=True)
        if not self._rows.size:
            self._rows = np.zeros((KEPT, len(packed[0])), np.float32)
        slots, numbers = np.array(ids) % KEPT, self._room_numbers
        self._ids[slots] = ids
        self._rooms[slots] = [numbers.setdefault(room, len(numbers)) for room in rooms]
        self._rows[slots] = unit_rows(packed, self._rows.shape[1])

    def nearest(self, sense: Sense, audience: Audience | None, count: int) -> Iterator[int]:
        self.load(sense.model)
        if self._rows.shape[1] != sense.width:
            return
        likeness = sense.likeness(self._rows)
        if audience:
            likeness *= np.array([room in audience.sources for room in self._room_numbers])[
                self._rooms
            ]
        best = np.argpartition(-likeness, min(count, KEPT - 1))[:count]
        best = best[likeness[best] > 0]
        yield from self._ids[best[np.argsort(-likeness[best])]].tolist()
