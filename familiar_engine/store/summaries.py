"""Each room's summaries. They can all be written again from the turns."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from familiar_engine.domain.chat import Audience, Room, Turn
from familiar_engine.domain.memory import Span, Summary
from familiar_engine.store.database import timestamp
from familiar_engine.store.repository import Repository, listed, transaction
from familiar_engine.store.turns import ROOMS, TURNS, turn_from
from familiar_engine.store.unread import are_unchanged

_IN_ROOM = "familiar_id = ? AND place_id = ? AND thread = ?"


class Summaries(Repository):
    @transaction
    def put(self, summary: Summary) -> None:
        self._put(summary)

    @transaction
    def advance(self, summary: Summary, earlier: Summary | None, turns: Sequence[Turn]) -> bool:
        """Stores it, unless what it was written from has been erased or edited since."""
        if self._get(summary.room, summary.span) != earlier or not are_unchanged(self._db, turns):
            return False
        self._put(summary)
        return True

    @transaction
    def uncovered(self, room: Room, span: Span, most: int) -> tuple[Summary | None, list[Turn]]:
        """The summary, and the newest turns after it, oldest first."""
        summary = self._get(room, span)
        covered = self._db.execute(
            "SELECT position, id FROM turns WHERE id = ?", [summary and summary.last_turn_id]
        ).fetchone()
        after = "AND (position, id) > (?, ?)" if covered else ""
        rows = self._db.query(
            f"{TURNS} WHERE {_IN_ROOM} {after} AND state NOT IN ('arrived', 'held')"
            " ORDER BY position DESC, id DESC LIMIT ?",
            [self._familiar_id, *room, *(covered or ()), most],
        )
        return summary, [turn_from(row) for row in rows][::-1]

    @transaction
    def last_heard(self) -> dict[Room, datetime]:
        """The time of each room's latest turn, unless that is held or came from a log."""
        rows = self._db.execute(
            f"{ROOMS} SELECT place_id, thread, at FROM rooms CROSS JOIN turns"
            " ON turns.id = (SELECT id FROM turns WHERE familiar_id = :owner"
            " AND place_id = place AND thread = name ORDER BY position DESC, id DESC LIMIT 1)"
            " WHERE state NOT IN ('held', 'imported')",
            {"owner": self._familiar_id},
        )
        return {Room(place_id, thread): datetime.fromisoformat(at) for place_id, thread, at in rows}

    @transaction
    def clear(self) -> None:
        self._db.execute("DELETE FROM summaries WHERE familiar_id = ?", [self._familiar_id])

    @transaction
    def to_show(self, audience: Audience, others: int) -> list[Summary]:
        """The room's own past, then what is new in the other rooms that were active last."""
        own = self._db.query(
            "SELECT * FROM summaries"
            " WHERE familiar_id = ? AND place_id = ? AND thread = ? AND span = 'earlier'",
            [self._familiar_id, *audience.room],
        )
        elsewhere = self._db.query(
            "SELECT summaries.* FROM json_each(?) AS room CROSS JOIN summaries"
            " WHERE familiar_id = ? AND place_id = json_extract(room.value, '$[0]')"
            " AND thread = json_extract(room.value, '$[1]') AND span = 'lately'"
            " ORDER BY last_turn_at DESC LIMIT ?",
            [listed(audience.sources - {audience.room}), self._familiar_id, others],
        )
        return [_summary(row) for row in (*own, *elsewhere)]

    def _get(self, room: Room, span: Span) -> Summary | None:
        rows = self._db.query(
            f"SELECT * FROM summaries WHERE {_IN_ROOM} AND span = ?",
            [self._familiar_id, *room, span.value],
        )
        return next(map(_summary, list(rows)), None)

    def _put(self, summary: Summary) -> None:
        row = (self._familiar_id, *summary_row(summary))
        self._db.execute("REPLACE INTO summaries VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def summary_row(summary: Summary) -> tuple[object, ...]:
    last = (summary.last_turn_id, timestamp(summary.last_turn_at))
    return (*summary.room, summary.span.value, summary.text, *last)


def _summary(row: dict[str, Any]) -> Summary:
    return Summary(
        Room(row["place_id"], row["thread"]),
        Span(row["span"]),
        row["text"],
        row["last_turn_id"],
        datetime.fromisoformat(row["last_turn_at"]),
    )
