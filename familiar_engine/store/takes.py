"""A place's last reply, to be taken back."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from familiar_engine.domain.chat import Turn
from familiar_engine.domain.memory import Hand
from familiar_engine.store.database import timestamp
from familiar_engine.store.repository import AMONG, Repository, listed, transaction
from familiar_engine.store.turns import TURNS, threads_of, turn_from

_LOOK_BACK = 200


@dataclass(frozen=True, slots=True)
class Take:
    reply: Turn
    platform_ids: list[str]
    answered: list[Turn]


class Takes(Repository):
    @transaction
    def last(self, place_id: int) -> Take | None:
        replies = [
            turn_from(row)
            for thread in threads_of(self._db, self._familiar_id, place_id)
            for row in self._db.query(
                f"SELECT * FROM ({TURNS} WHERE familiar_id = ? AND place_id = ? AND thread = ?"
                " ORDER BY position DESC, id DESC LIMIT ?) WHERE state IN ('delivered', 'cut_off')",
                [self._familiar_id, place_id, thread, _LOOK_BACK],
            )
        ]
        if not replies:
            return None
        reply = max(replies, key=lambda turn: turn.order)
        ids = self._db.execute(
            "SELECT platform_id FROM platform_messages WHERE turn_id = ?", [reply.id]
        )
        answered = self._db.query(
            f"{TURNS} WHERE id IN (SELECT answered_id FROM answers WHERE reply_id = ?) ORDER BY id",
            [reply.id],
        )
        return Take(reply, [row[0] for row in ids], [turn_from(row) for row in answered])

    @transaction
    def retire_remembered(self, answered: Sequence[Turn], at: datetime) -> list[int]:
        """What a tool was told to remember in answer to these messages.

        Returns the ids under which they were first written: one that stands again is a copy.
        """
        retired = self._db.execute(
            "UPDATE memories SET retired_at = ?, retired_by = ?"
            " WHERE retired_at IS NULL AND written_by = ? AND id IN (SELECT memory_id"
            f" FROM memory_sources WHERE turn_id {AMONG}) RETURNING id",
            [timestamp(at), Hand.OPERATOR, Hand.TOOL, listed(turn.id for turn in answered)],
        )
        originals = self._db.execute(
            "SELECT min(original.id) FROM memories JOIN memories AS original"
            " USING (familiar_id, subject, text, valid_from)"
            f" WHERE memories.id {AMONG} GROUP BY memories.id",
            [listed(id for (id,) in retired.fetchall())],
        )
        return [id for (id,) in originals]
