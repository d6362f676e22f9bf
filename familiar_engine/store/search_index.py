"""Writes the search index. Each step is short, because replies share this thread."""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from familiar_engine.store.repository import AMONG, Repository, listed, transaction

ROOM_BITS = 20  # As in the schema's triggers.
_PAGES_IN_A_STEP = 16


class Entry(NamedTuple):
    """What is indexed of a turn."""

    turn_id: int
    place_id: int
    thread: str
    speaker: str | None
    at: str
    text: str


class Analysis(NamedTuple):
    terms: str
    traits: int


ENTRY = "id, place_id, thread, speaker, at, text"


class SearchIndex(Repository):
    @transaction
    def add(self, entries: Sequence[Entry], analyses: Sequence[Analysis]) -> None:
        """Passes over any turn that was edited or erased since it was read."""
        ids = listed(entry.turn_id for entry in entries)
        unchanged = set(
            self._db.execute(
                f"SELECT {ENTRY} FROM search_queue CROSS JOIN turns ON id = turn_id"
                f" WHERE turn_id {AMONG}",
                [ids],
            )
        )
        kept = sorted(pair for pair in zip(entries, analyses, strict=True) if pair[0] in unchanged)
        counts = Counter((entry.place_id, entry.thread) for entry, _ in kept)
        numbers = {room: self._grow_room(*room, count) for room, count in counts.items()}
        rows = [
            (entry.turn_id, number, f"{room_term(number)} {terms}", traits)
            for entry, (terms, traits) in kept
            for number in [numbers[entry.place_id, entry.thread]]
        ]
        # Whole statements, not one for each row: each call must win Python's lock back.
        fields = ", ".join(f"json_extract(value, '$[{number}]')" for number in range(4))
        new = f"WITH new (id, room, terms, traits) AS (SELECT {fields} FROM json_each(?))"
        packed = [json.dumps(rows)]
        for statement in (
            "DELETE FROM search_queue WHERE turn_id IN (SELECT id FROM new)",
            "INSERT INTO search_turns SELECT new.*, generation - 1, NULL FROM new, search_state",
            "INSERT INTO search_terms (rowid, terms)"
            f" SELECT id << {ROOM_BITS} | room, terms FROM new",
        ):
            self._db.execute(f"{new} {statement}", packed)

    @transaction
    def use_model(self, name: str) -> None:
        """Vectors from any other model stop counting, and are replaced in time."""
        self._db.execute(
            "UPDATE search_state SET model = ?1, generation = generation + 1 WHERE model != ?1",
            [name],
        )

    @transaction
    def add_vectors(self, entries: Sequence[Entry], vectors: Sequence[bytes]) -> None:
        for entry, vector in zip(entries, vectors, strict=True):
            self._db.execute(
                "UPDATE search_turns SET vector = ?1,"
                " generation = (SELECT generation FROM search_state)"
                " WHERE turn_id = ?2 AND (SELECT text FROM turns WHERE id = ?2) = ?3",
                [vector, entry.turn_id, entry.text],
            )

    @transaction
    def add_note_vectors(self, vectors: Mapping[str, bytes]) -> None:
        self._db.conn.executemany("REPLACE INTO search_vectors VALUES (?, ?)", vectors.items())

    @transaction
    def drop_note_vectors(self, digests: Collection[str]) -> None:
        self._db.execute(
            f"DELETE FROM search_vectors WHERE digest {AMONG}",
            [listed(digests)],
        )

    @transaction
    def merge(self, *, everything: bool = False) -> bool:
        """One step of joining the index's segments. Whether there may be more to do.

        FTS5 only marks a deleted row, until all are joined into one: `everything` begins that.
        """
        before = self._db.conn.total_changes
        self._db.execute(
            "INSERT INTO search_terms (search_terms, rank) VALUES ('merge', ?)",
            [-_PAGES_IN_A_STEP if everything else _PAGES_IN_A_STEP],
        )
        return self._db.conn.total_changes - before > 1

    @transaction
    def note_swept(self, remnants: int) -> None:
        self._db.execute("UPDATE search_state SET remnants = max(0, remnants - ?)", [remnants])

    @transaction
    def clear(self) -> None:
        """Not a short step."""
        for statement in (
            "UPDATE search_turns SET terms = '', vector = NULL",
            "DELETE FROM search_turns",
            "INSERT INTO search_terms (search_terms) VALUES ('delete-all')",
            "DELETE FROM search_rooms",
            "DELETE FROM search_vectors",
            "REPLACE INTO search_queue SELECT id FROM turns WHERE state != 'held'",
            "UPDATE search_state SET remnants = 0",
        ):
            self._db.execute(statement)

    def _grow_room(self, place_id: int, thread: str, count: int) -> int:
        [(number,)] = self._db.execute(
            "INSERT INTO search_rooms VALUES (NULL, ?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET turns = turns + excluded.turns RETURNING number",
            [self._familiar_id, place_id, thread, count],
        ).fetchall()
        return int(number)


def room_term(number: int) -> str:
    return f"r{number}"
