"""The familiar's own alarms, and how far each alarm and schedule has been dealt with."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from familiar_engine.domain.chat import Room
from familiar_engine.store.database import timestamp
from familiar_engine.store.repository import AMONG, Repository, transaction


@dataclass(frozen=True, slots=True)
class Alarm:
    """It has either `cron` or `fire_at`. `via` is the platform that it was asked for on."""

    room: Room
    text: str
    cron: str | None
    fire_at: datetime | None
    source_ids: tuple[int, ...]
    via: str
    id: int = 0


@dataclass(frozen=True, slots=True)
class Mark:
    timing: str
    settled_to: datetime
    outcome: str = ""


class Alarms(Repository):
    @transaction
    def pending(self) -> list[Alarm]:
        sql = "SELECT * FROM alarms WHERE familiar_id = ? AND is_on ORDER BY id"
        return [_alarm(row) for row in self._db.query(sql, [self._familiar_id])]

    @transaction
    def add(self, alarm: Alarm) -> Alarm:
        row = {
            "familiar_id": self._familiar_id,
            **alarm.room._asdict(),
            "text": alarm.text,
            "cron": alarm.cron,
            "fire_at": alarm.fire_at and timestamp(alarm.fire_at),
            "source_ids": json.dumps(alarm.source_ids),
            "via": alarm.via,
        }
        return replace(alarm, id=self._insert("alarms", row))

    @transaction
    def switch(self, alarm_id: int, is_on: bool) -> bool:
        """False if it has rung for the last time, or been erased."""
        sql = "UPDATE alarms SET is_on = ? WHERE id = ?"
        return bool(self._db.execute(sql, [is_on, alarm_id]).rowcount)

    @transaction
    def all(self) -> list[Alarm]:
        """Cancelled ones too."""
        rows = self._db.query("SELECT * FROM alarms WHERE familiar_id = ?", [self._familiar_id])
        return [_alarm(row) for row in rows]

    @transaction
    def delete(self, alarms: Collection[Alarm]) -> None:
        for alarm in alarms:
            self._db.execute("DELETE FROM alarms WHERE id = ?", [alarm.id])

    @transaction
    def trace(self, alarm: Alarm, platform_id: str) -> None:
        """Lists its ringing as an answer to its sources, so that erasing them erases that."""
        self._db.execute(
            "INSERT OR IGNORE INTO answers SELECT turn_id, id FROM platform_messages, turns"
            f" WHERE platform_id = ? AND id {AMONG}",
            [platform_id, json.dumps(alarm.source_ids)],
        )


class Marks(Repository):
    @transaction
    def all(self) -> dict[str, Mark]:
        rows = self._db.execute(
            "SELECT key, timing, settled_to, outcome FROM timer_marks WHERE familiar_id = ?",
            [self._familiar_id],
        )
        return {
            key: Mark(timing, datetime.fromisoformat(at), outcome)
            for key, timing, at, outcome in rows
        }

    @transaction
    def change(self, put: Mapping[str, Mark], dropped: Collection[str] = ()) -> None:
        for key in dropped:
            sql = "DELETE FROM timer_marks WHERE familiar_id = ? AND key = ?"
            self._db.execute(sql, [self._familiar_id, key])
        for key, mark in put.items():
            self._db.execute(
                "REPLACE INTO timer_marks VALUES (?, ?, ?, ?, ?)",
                [self._familiar_id, key, mark.timing, timestamp(mark.settled_to), mark.outcome],
            )


def _alarm(row: dict[str, Any]) -> Alarm:
    return Alarm(
        Room(row["place_id"], row["thread"]),
        row["text"],
        row["cron"],
        row["fire_at"] and datetime.fromisoformat(row["fire_at"]),
        tuple(json.loads(row["source_ids"])),
        row["via"],
        row["id"],
    )
