"""The long reads of an erasure. They block, and are for `Connection.read_aside`."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlite_utils import Database

from familiar_engine.domain.chat import Room, Turn
from familiar_engine.domain.memory import Memory, Span
from familiar_engine.store.erasures import BY_PLATFORM_ID, Order, Target
from familiar_engine.store.memories import MEMORIES, memory_from
from familiar_engine.store.repository import AMONG, listed
from familiar_engine.store.turns import TURNS, turn_from

# Beyond this, SQLite's search for each word is slower than reading every row.
_MOST_CLUES = 100


class ErasureSearch:
    """`clues` narrow a search to rows with one of those words in them. It may return others."""

    def __init__(self, db: Database, familiar_id: str) -> None:
        self._db = db
        self._familiar_id = familiar_id

    def turns_of(self, target: Target) -> list[Turn]:
        if target.speaker:
            rows = self._rows(f"{TURNS} WHERE familiar_id = ? AND speaker = ?", target.speaker)
        elif target.platform_id:
            rows = self._rows(BY_PLATFORM_ID, target.place_id, listed([target.platform_id]))
        else:
            rows = self._rows(f"{TURNS} WHERE familiar_id = ? AND place_id = ?", target.place_id)
        return [turn_from(row) for row in rows]

    def replies_to(self, ids: Collection[int]) -> list[int]:
        rows = self._db.execute(
            # An alarm that has rung answers the message that set it, and is answered in turn.
            f"WITH RECURSIVE found (id) AS (SELECT reply_id FROM answers WHERE answered_id {AMONG}"
            " UNION SELECT reply_id FROM found JOIN answers ON answered_id = id)"
            " SELECT id FROM found",
            [listed(ids)],
        )
        return [id for (id,) in rows]

    def replies_after(self, turn_id: int, clues: Sequence[str]) -> Iterator[tuple[int, str]]:
        holding, words = _holding("text", clues)
        sql = "SELECT id, text FROM turns NOT INDEXED WHERE id > ? AND speaker IS NULL"
        return iter(self._db.execute(f"{sql} AND {holding}", [turn_id, *words]))

    def everything_said(self, clues: Sequence[str]) -> Iterator[tuple[int, str | None, str]]:
        """Each turn's id, speaker's name and text, newest first. A reply has no name."""
        holding, words = _holding("text", clues)
        name = "coalesce(nullif(author_display_name, ''), author_username)"
        sql = f"SELECT id, {name}, text FROM turns WHERE {holding} ORDER BY id DESC"
        return iter(self._db.execute(sql, words))

    def memories_citing(self, turn_ids: Collection[int]) -> list[Memory]:
        rows = self._db.query(
            f"{MEMORIES} WHERE id IN (SELECT memory_id FROM memory_sources WHERE turn_id {AMONG})",
            [listed(turn_ids)],
        )
        return [memory_from(row) for row in rows]

    def memories_about(self, subject: str) -> list[Memory]:
        rows = self._rows(f"{MEMORIES} WHERE familiar_id = ? AND subject = ?", subject)
        return [memory_from(row) for row in rows]

    def memories_with(self, clues: Sequence[str]) -> list[Memory]:
        holding, words = _holding("subject || ' ' || text", clues)
        rows = self._rows(f"{MEMORIES} WHERE familiar_id = ? AND {holding}", *words)
        return [memory_from(row) for row in rows]

    def summaries(self) -> list[tuple[Room, Span, str]]:
        rows = self._rows("SELECT * FROM summaries WHERE familiar_id = ?")
        return [(Room(r["place_id"], r["thread"]), Span(r["span"]), r["text"]) for r in rows]

    def earliest(self, turn_ids: Collection[int]) -> dict[Room, Order]:
        """For each of their rooms, a point that none of them stands before."""
        rows = self._db.execute(
            f"SELECT place_id, thread, min(position), min(id) FROM turns WHERE id {AMONG}"
            " GROUP BY place_id, thread",
            [listed(turn_ids)],
        )
        return {Room(place_id, thread): (position, id) for place_id, thread, position, id in rows}

    def _rows(self, sql: str, *arguments: object) -> Iterator[dict[str, Any]]:
        return self._db.query(sql, [self._familiar_id, *arguments])


def _holding(column: str, clues: Sequence[str]) -> tuple[str, list[str]]:
    if len(clues) > _MOST_CLUES:
        return "1", []
    # LIKE ignores the case of ASCII letters alone.
    spellings = {
        spelling
        for clue in clues
        for spelling in ([clue] if clue.isascii() else [clue, clue.capitalize(), clue.upper()])
    }
    tests = " OR ".join([f"{column} LIKE ?"] * len(spellings))
    return f"({tests or 0})", [f"%{spelling}%" for spelling in spellings]
