"""The record of model calls and of speech, and of the last prompt sent in each place."""

from dataclasses import asdict, dataclass, fields
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter

from familiar_engine.domain.calls import Call, Prompt, Slot, Usage
from familiar_engine.store.database import timestamp
from familiar_engine.store.repository import Repository, transaction

_PROMPT = TypeAdapter(Prompt)
# A call that was refused outright has cost nothing.
_UNPRICED = "cost_usd IS NULL AND coalesce(first_token_ms, prompt_tokens) IS NOT NULL"


@dataclass(frozen=True, slots=True)
class Totals:
    """`unpriced` counts the calls that a model worked on at a price nobody reported."""

    calls: int = 0
    failures: int = 0
    cost_usd: float = 0
    unpriced: int = 0
    mean_first_token_ms: float | None = None


@dataclass(frozen=True, slots=True)
class Cost:
    usd: float = 0
    unpriced: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.usd + other.usd, self.unpriced + other.unpriced)

    @classmethod
    def of(cls, call: Call) -> "Cost":
        was_worked_on = call.first_token_ms is not None or call.usage.prompt_tokens is not None
        price = call.usage.cost_usd
        return cls(price or 0, int(price is None and was_worked_on))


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
            f" sum({_UNPRICED}), avg(first_token_ms)"
            " FROM calls WHERE familiar_id = ? AND started_at >= ? GROUP BY slot",
            [self._familiar_id, timestamp(since)],
        )
        return {Slot(slot): Totals(*figures) for slot, *figures in rows}

    @transaction
    def add_speech(self, at: datetime, provider: str, amount: float, usd: float | None) -> None:
        row = [self._familiar_id, timestamp(at), provider, amount, usd]
        self._db.execute("INSERT INTO speech_use VALUES (?, ?, ?, ?, ?)", row)

    @transaction
    def costs(self, start: datetime, end: datetime) -> dict[str, Cost]:
        """By slot, and for speech by provider."""
        rows = self._db.execute(
            f"SELECT slot, total(cost_usd), sum({_UNPRICED}) FROM calls"
            " WHERE familiar_id = :owner AND started_at >= :start AND started_at < :end"
            " GROUP BY slot UNION ALL SELECT provider, total(cost_usd), sum(cost_usd IS NULL)"
            " FROM speech_use WHERE familiar_id = :owner AND at >= :start AND at < :end"
            " GROUP BY provider",
            {"owner": self._familiar_id, "start": timestamp(start), "end": timestamp(end)},
        )
        return {name: Cost(*figures) for name, *figures in rows}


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
