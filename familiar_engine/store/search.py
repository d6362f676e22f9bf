"""Reads the search index, on the reading connection. Call its methods inside `read`."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from familiar_engine.domain.chat import Audience, Room, Turn
from familiar_engine.domain.memory import Memory
from familiar_engine.store.memories import memories_with
from familiar_engine.store.repository import AMONG, Repository, listed, transaction
from familiar_engine.store.search_index import ENTRY, ROOM_BITS, Entry, room_term
from familiar_engine.store.turns import turns_with

Result = TypeVar("Result")

REACH = 2  # How many turns on each side are a turn's neighbours.
_FEW_ROOMS = 24
_SAME_ROOM = (
    "SELECT id, position FROM turns WHERE familiar_id = here.familiar_id"
    " AND place_id = here.place_id AND thread = here.thread"
)


def _neighbours(sign: str, order: str) -> str:
    # Two seeks: SQLite would scan all of one position to compare (position, id) as a pair.
    return (
        f"(SELECT json_group_array(id) FROM ({_SAME_ROOM} AND position = here.position"
        f" AND id {sign} here.id UNION ALL {_SAME_ROOM} AND position {sign} here.position"
        f" ORDER BY position {order}, id {order} LIMIT {REACH}))"
    )


def _padded(neighbours: str) -> list[int]:
    return [*json.loads(neighbours), *[0] * REACH][:REACH]


class IndexState(NamedTuple):
    model: str
    generation: int
    memory_changes: int
    remnants: int


class Row(NamedTuple):
    """A turn as ranking needs it. Until it is indexed, it has its text in place of its terms."""

    id: int
    speaker: str | None
    position: int
    length: int
    text: str | None
    terms: str | None
    traits: int | None
    vector: bytes | None


@dataclass(frozen=True, slots=True)
class Scope:
    """The part of the index that an audience may search."""

    turns: int
    # A byte for each room's number, 1 if it is allowed. None if all are.
    mask: bytes | None = None
    # Narrows a match inside the index, where that is quicker than testing each of its rows.
    narrowing: str = ""


class Search(Repository):
    @transaction
    def read(self, work: Callable[[], Result]) -> Result:
        """All that `work` reads is as of one moment."""
        return work()

    def state(self) -> IndexState:
        return IndexState(*self._db.execute("SELECT * FROM search_state").fetchone())

    def scope(self, audience: Audience | None) -> Scope:
        (packed,) = self._db.execute(
            "SELECT json_group_array(json_array(place_id, thread, number, turns))"
            " FROM search_rooms WHERE turns > 0"
        ).fetchone()
        rooms = json.loads(packed)
        allowed = {
            number: turns
            for place_id, thread, number, turns in rooms
            if audience is None or (place_id, thread) in audience.sources
        }
        turns = sum(allowed.values())
        if len(allowed) == len(rooms):
            return Scope(turns)
        mask = bytearray(max(room[2] for room in rooms) + 1)
        for number in allowed:
            mask[number] = 1
        is_small = len(allowed) <= _FEW_ROOMS and turns * 8 < sum(room[3] for room in rooms)
        return Scope(turns, bytes(mask), " OR ".join(map(room_term, allowed)) if is_small else "")

    def matching(self, match: str, scope: Scope, limit: int) -> str:
        """The newest turns' ids, joined by commas: a row each would cost several times more."""
        if not scope.turns:
            return ""
        allowed = f"AND substr(:mask, (rowid & {2**ROOM_BITS - 1}) + 1, 1) = x'01'"
        (ids,) = self._db.execute(
            f"SELECT group_concat(rowid >> {ROOM_BITS}) FROM (SELECT rowid FROM search_terms"
            f" WHERE search_terms MATCH :match {allowed if scope.mask else ''}"
            " ORDER BY rowid DESC LIMIT :limit)",
            {
                "match": f"({match}) AND ({scope.narrowing})" if scope.narrowing else match,
                "mask": scope.mask,
                "limit": limit,
            },
        ).fetchone()
        return ids or ""

    def newest_id(self) -> int:
        return self._db.execute("SELECT max(id) FROM turns").fetchone()[0] or 0

    def runs_around(self, ids: Collection[int]) -> list[list[int]]:
        """Each turn between its neighbours, in order, with 0 where its room has no more."""
        rows = self._db.execute(
            f"SELECT {_neighbours('<', 'DESC')}, id, {_neighbours('>', 'ASC')}"
            f" FROM turns AS here WHERE id {AMONG}",
            [listed(ids)],
        )
        return [[*_padded(before)[::-1], id, *_padded(after)] for before, id, after in rows]

    def rows(self, ids: Collection[int], audience: Audience | None, model: str) -> list[Row]:
        """Those that this audience may know, whatever the index says."""
        rows = self._db.execute(
            "SELECT place_id, thread, id, speaker, position, length(text),"
            " CASE WHEN terms IS NULL THEN text END, terms, traits, CASE generation"
            " WHEN (SELECT generation FROM search_state WHERE model = ?) THEN vector END"
            " FROM turns LEFT JOIN search_turns ON turn_id = id"
            f" WHERE id {AMONG} AND +familiar_id = ? AND state != 'held'",
            [model, listed(ids), self._familiar_id],
        )
        return [Row(*row[2:]) for row in rows if audience is None or row[:2] in audience.sources]

    def turns(self, ids: Collection[int]) -> list[Turn]:
        return turns_with(self._db, ids)

    def unindexed(self, count: int) -> list[Entry]:
        """Newest first."""
        rows = self._db.execute(
            f"SELECT {ENTRY} FROM search_queue CROSS JOIN turns ON id = turn_id"
            " ORDER BY turn_id DESC LIMIT ?",
            [count],
        )
        return [Entry(*row) for row in rows]

    def unembedded(self, count: int) -> list[Entry]:
        """Newest first."""
        rows = self._db.execute(
            f"SELECT {ENTRY} FROM search_turns CROSS JOIN turns ON id = turn_id"
            " WHERE generation < (SELECT generation FROM search_state)"
            " ORDER BY generation DESC, turn_id DESC LIMIT ?",
            [count],
        )
        return [Entry(*row) for row in rows]

    def count_unindexed(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM search_queue").fetchone()[0])

    def count_unembedded(self) -> int:
        sql = "SELECT count(*) FROM search_turns WHERE generation < ?"
        return int(self._db.execute(sql, [self.state().generation]).fetchone()[0])

    def vectors(self, ids: Collection[int], model: str) -> list[tuple[int, Room, bytes]]:
        rows = self._db.execute(
            "SELECT turn_id, place_id, thread, vector FROM search_turns"
            f" CROSS JOIN search_rooms ON number = room WHERE turn_id {AMONG}"
            " AND +generation = (SELECT generation FROM search_state WHERE model = ?)",
            [listed(ids), model],
        )
        return [(id, Room(place_id, thread), vector) for id, place_id, thread, vector in rows]

    def without_vectors(self, ids: Collection[int]) -> list[int]:
        rows = self._db.execute(
            "SELECT value FROM json_each(?) LEFT JOIN search_turns ON turn_id = value"
            " WHERE vector IS NULL",
            [listed(ids)],
        )
        return [id for (id,) in rows]

    def current_memories(self) -> dict[int, list[str]]:
        """For each id, whatever would make it another memory if it were changed."""
        (packed,) = self._db.execute(
            "SELECT json_group_array(json_array(id, subject, text, rooms, valid_to)) FROM memories"
            " WHERE +familiar_id = ? AND retired_at IS NULL",
            [self._familiar_id],
        ).fetchone()
        return {row[0]: row[1:] for row in json.loads(packed)}

    def memories(self, ids: Collection[int]) -> list[Memory]:
        return memories_with(self._db, ids)

    def note_digests(self) -> set[str]:
        sql = "SELECT json_group_array(digest) FROM search_vectors"
        return set(json.loads(self._db.execute(sql).fetchone()[0]))

    def note_vectors(self, digests: Collection[str]) -> dict[str, bytes]:
        sql = f"SELECT digest, vector FROM search_vectors WHERE digest {AMONG}"
        return dict(self._db.execute(sql, [listed(digests)]))
