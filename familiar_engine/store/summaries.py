"""Each room's summaries. They can all be written again from the turns."""

import json
from datetime import datetime
from typing import Any

from familiar_engine.domain.chat import Audience, Room
from familiar_engine.domain.memory import Span, Summary
from familiar_engine.store.database import Repository, timestamp, transaction


class Summaries(Repository):
    @transaction
    def put(self, summary: Summary) -> None:
        self._db.execute(
            "REPLACE INTO summaries VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                self._familiar_id,
                *summary.room,
                summary.span.value,
                summary.text,
                summary.last_turn_id,
                timestamp(summary.last_turn_at),
            ],
        )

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
            [json.dumps(list(audience.sources - {audience.room})), self._familiar_id, others],
        )
        return [_summary(row) for row in (*own, *elsewhere)]


def _summary(row: dict[str, Any]) -> Summary:
    return Summary(
        Room(row["place_id"], row["thread"]),
        Span(row["span"]),
        row["text"],
        row["last_turn_id"],
        datetime.fromisoformat(row["last_turn_at"]),
    )
