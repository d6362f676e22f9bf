"""What has been learned. Nothing here rewrites a memory, or deletes one."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime
from itertools import islice
from typing import Any

from sqlite_utils import Database

from familiar_engine.domain.chat import Audience, Room
from familiar_engine.domain.memory import Hand, Memory
from familiar_engine.store.database import timestamp
from familiar_engine.store.repository import AMONG, Repository, listed, transaction

MEMORIES = """
    SELECT *, (SELECT json_group_array(turn_id) FROM memory_sources WHERE memory_id = id) AS sources
    FROM memories
"""
_BELIEVED = "recorded_at <= :at AND (retired_at IS NULL OR retired_at > :at)"


class Memories(Repository):
    @transaction
    def add(self, memory: Memory, replacing: Sequence[int] = ()) -> Memory:
        return self._add(memory, replacing)

    @transaction
    def retire(self, memory_id: int, at: datetime, by: Hand = Hand.OPERATOR) -> None:
        self._retire(memory_id, at, by)

    @transaction
    def believed(self, at: datetime, subject: str | None = None) -> list[Memory]:
        """What it held to be true at that moment, oldest first."""
        about = "AND subject = :subject" if subject else ""
        rows = self._db.query(
            f"{MEMORIES} WHERE familiar_id = :owner {about} AND {_BELIEVED} ORDER BY id",
            {"owner": self._familiar_id, "subject": subject, "at": timestamp(at)},
        )
        return [memory_from(row) for row in rows]

    @transaction
    def about(self, subject: str, audience: Audience, now: datetime, count: int) -> list[Memory]:
        """The weightiest that are true now and that this audience may know."""
        rows = self._db.query(
            f"{MEMORIES} WHERE familiar_id = ? AND subject = ? AND retired_at IS NULL"
            " AND (valid_to IS NULL OR valid_to > ?) ORDER BY importance DESC, id DESC",
            [self._familiar_id, subject, timestamp(now)],
        )
        known = (each for each in map(memory_from, rows) if audience.may_know(each.rooms))
        return list(islice(known, count))

    @transaction
    def sessions_of(self, days: list[date], audience: Audience, each: int) -> list[list[Memory]]:
        """For each day, the latest that this audience may know, newest first."""
        return [self._sessions_of(day, audience, each) for day in days]

    @transaction
    def by_ids(self, ids: Collection[int]) -> list[Memory]:
        return memories_with(self._db, ids)

    @transaction
    def earlier_versions(self, memory_id: int) -> list[Memory]:
        """Newest first."""
        rows = self._db.query(
            "WITH RECURSIVE earlier (found) AS (SELECT id FROM memories WHERE replaced_by = ?"
            " UNION SELECT id FROM memories JOIN earlier ON replaced_by = found)"
            f" {MEMORIES} WHERE id IN earlier ORDER BY id DESC",
            [memory_id],
        )
        return [memory_from(row) for row in rows]

    def _sessions_of(self, day: date, audience: Audience, count: int) -> list[Memory]:
        rows = self._db.query(
            f"{MEMORIES} INDEXED BY memories_by_subject WHERE familiar_id = ?"
            " AND subject BETWEEN ? AND ? AND retired_at IS NULL ORDER BY valid_from DESC, id DESC",
            [self._familiar_id, f"sessions/{day}", f"sessions/{day}~"],
        )
        known = (each for each in map(memory_from, rows) if audience.may_know(each.rooms))
        return list(islice(known, count))

    def _add(self, memory: Memory, replacing: Sequence[int]) -> Memory:
        row = {
            "familiar_id": self._familiar_id,
            "subject": memory.subject,
            "text": memory.text,
            "rooms": json.dumps(sorted(memory.rooms)),
            "importance": memory.importance,
            "written_by": memory.written_by.value,
            "valid_from": timestamp(memory.valid_from),
            "valid_to": memory.valid_to and timestamp(memory.valid_to),
            "recorded_at": timestamp(memory.recorded_at),
        }
        memory_id = self._insert("memories", row)
        for turn_id in set(memory.source_ids):
            self._insert("memory_sources", {"memory_id": memory_id, "turn_id": turn_id})
        for old_id in replacing:
            self._retire(old_id, memory.recorded_at, memory.written_by, memory_id)
        return replace(memory, id=memory_id)

    def _retire(self, memory_id: int, at: datetime, by: Hand, successor: int | None = None) -> None:
        self._db.execute(
            "UPDATE memories SET retired_at = ?, retired_by = ?, replaced_by = ?"
            " WHERE id = ? AND retired_at IS NULL",
            [timestamp(at), by.value, successor, memory_id],
        )


def memories_with(db: Database, ids: Iterable[int]) -> list[Memory]:
    return [memory_from(row) for row in db.query(f"{MEMORIES} WHERE id {AMONG}", [listed(ids)])]


def memory_from(row: dict[str, Any]) -> Memory:
    return Memory(
        id=row["id"],
        subject=row["subject"],
        text=row["text"],
        rooms=frozenset(Room(*room) for room in json.loads(row["rooms"])),
        source_ids=tuple(json.loads(row["sources"])),
        importance=row["importance"],
        written_by=Hand(row["written_by"]),
        valid_from=datetime.fromisoformat(row["valid_from"]),
        valid_to=row["valid_to"] and datetime.fromisoformat(row["valid_to"]),
        recorded_at=datetime.fromisoformat(row["recorded_at"]),
        retired_at=row["retired_at"] and datetime.fromisoformat(row["retired_at"]),
        replaced_by=row["replaced_by"],
    )
