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
            self.add(model, self._search.vectors_after(self._search.newest_id() - KEPT, model))

    def add(self, model: str, vectors: Iterable[tuple[int, Room, bytes]]) -> None:
        newer = [each for each in vectors if each[0] >= self._ids[each[0] % KEPT]]
        if model != self._model or not newer:
            return
        ids, rooms, packed = zip(*sorted(newer), strict=True)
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
