"""The record of model calls, and of the last prompt sent in each place."""

from dataclasses import asdict, dataclass, fields
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter

from familiar_engine.domain.calls import Call, Prompt, Slot, Usage
from familiar_engine.store.database import Repository, timestamp, transaction

_PROMPT = TypeAdapter(Prompt)


@dataclass(frozen=True, slots=True)
class Totals:
    """`unpriced` counts the calls that produced something at a price nobody reported."""

    calls: int = 0
    failures: int = 0
    cost_usd: float = 0
    unpriced: int = 0
    mean_first_token_ms: float | None = None


class Calls(Repository):
    @transaction
    def add(self, call: Call) -> None:
        row: dict[str, Any] = asdict(call) | {"started_at": timestamp(call.started_at)}
        usage = row.pop("usage")
        self._insert("calls", {"familiar_id": self._familiar_id, **row, **usage})

    @transaction
    def latest(self, count: int) -> list[Call]:
        """Newest first."""
        rows = self._db.query(
            "SELECT * FROM calls WHERE familiar_id = ? ORDER BY started_at DESC, id DESC LIMIT ?",
            [self._familiar_id, count],
        )
        return [_call(row) for row in rows]

    @transaction
    def totals(self, since: datetime) -> dict[Slot, Totals]:
        rows = self._db.execute(
            "SELECT slot, count(*), sum(failure != ''), total(cost_usd),"
            " sum(cost_usd IS NULL AND first_token_ms IS NOT NULL), avg(first_token_ms)"
            " FROM calls WHERE familiar_id = ? AND started_at >= ? GROUP BY slot",
            [self._familiar_id, timestamp(since)],
        )
        return {Slot(slot): Totals(*figures) for slot, *figures in rows}


class LastPrompts(Repository):
    """Kept beside the Markdown file, whose headings anyone could imitate in a message."""

    @transaction
    def put(self, prompt: Prompt) -> None:
        self._db.execute(
            "REPLACE INTO last_prompts VALUES (?, ?, ?)",
            [self._familiar_id, prompt.place_id, _PROMPT.dump_json(prompt).decode()],
        )

    @transaction
    def get(self, place_id: int) -> Prompt | None:
        row = self._db.execute(
            "SELECT prompt FROM last_prompts WHERE familiar_id = ? AND place_id = ?",
            [self._familiar_id, place_id],
        ).fetchone()
        return _PROMPT.validate_json(row[0]) if row else None


def _call(row: dict[str, Any]) -> Call:
    return Call(
        slot=Slot(row["slot"]),
        model=row["model"],
        place_id=row["place_id"],
        started_at=datetime.fromisoformat(row["started_at"]),
        first_token_ms=row["first_token_ms"],
        total_ms=row["total_ms"],
        usage=Usage(*(row[field.name] for field in fields(Usage))),
        failure=row["failure"],
    )
