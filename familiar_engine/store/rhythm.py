"""The queue of held messages, sleep by hand, and the log of what the familiar has changed."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from familiar_engine.domain.chat import Turn
from familiar_engine.store.database import timestamp
from familiar_engine.store.repository import Repository, transaction
from familiar_engine.store.turns import OPEN_TURNS, turn_from


class Switch(NamedTuple):
    at: datetime
    is_asleep: bool


@dataclass(frozen=True, slots=True)
class Change:
    at: datetime
    place_id: int
    kind: str
    summary: str
    details: Mapping[str, Any]
    source_ids: tuple[int, ...]
    is_undone: bool = False
    id: int = 0


class Waiting(Repository):
    @transaction
    def held(self) -> list[Turn]:
        """Everywhere, oldest first."""
        rows = self._db.query(f"{OPEN_TURNS} AND state = 'held' ORDER BY id", [self._familiar_id])
        return [turn_from(row) for row in rows]


class SleepByHand(Repository):
    @transaction
    def get(self) -> Switch | None:
        sql = "SELECT at, is_asleep FROM sleep_by_hand WHERE familiar_id = ?"
        row = self._db.execute(sql, [self._familiar_id]).fetchone()
        return Switch(datetime.fromisoformat(row[0]), bool(row[1])) if row else None

    @transaction
    def put(self, switch: Switch) -> None:
        self._db.execute(
            "REPLACE INTO sleep_by_hand VALUES (?, ?, ?)",
            [self._familiar_id, switch.is_asleep, timestamp(switch.at)],
        )


class Changes(Repository):
    @transaction
    def add(self, change: Change) -> None:
        row = {
            "familiar_id": self._familiar_id,
            "at": timestamp(change.at),
            "place_id": change.place_id,
            "kind": change.kind,
            "summary": change.summary,
            "details": json.dumps(change.details),
            "source_ids": json.dumps(change.source_ids),
        }
        self._insert("changes", row)

    @transaction
    def latest(self, count: int) -> list[Change]:
        """Newest first."""
        rows = self._db.query(
            "SELECT * FROM changes WHERE familiar_id = ? ORDER BY at DESC, id DESC LIMIT ?",
            [self._familiar_id, count],
        )
        return [_change(row) for row in rows]

    @transaction
    def count(self, kind: str, since: datetime) -> int:
        sql = "SELECT count(*) FROM changes WHERE familiar_id = ? AND at > ? AND kind = ?"
        return int(self._db.execute(sql, [self._familiar_id, timestamp(since), kind]).fetchone()[0])

    @transaction
    def mark_undone(self, change_id: int) -> None:
        self._db.execute("UPDATE changes SET is_undone = 1 WHERE id = ?", [change_id])


def _change(row: dict[str, Any]) -> Change:
    return Change(
        datetime.fromisoformat(row["at"]),
        row["place_id"],
        row["kind"],
        row["summary"],
        json.loads(row["details"]),
        tuple(json.loads(row["source_ids"])),
        bool(row["is_undone"]),
        row["id"],
    )
