"""The one true deletion, and the record of each."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from familiar_engine.domain.chat import Room, Turn
from familiar_engine.domain.memory import Span
from familiar_engine.store.database import timestamp
from familiar_engine.store.repository import AMONG, Repository, listed, transaction
from familiar_engine.store.turns import TURNS, turn_from

Order = tuple[int, int]  # As `Turn.order`.

BY_PLATFORM_ID = (
    f"{TURNS} NOT INDEXED WHERE familiar_id = ? AND place_id = ?"
    f" AND id IN (SELECT turn_id FROM platform_messages WHERE platform_id {AMONG})"
)


class Target(NamedTuple):
    """A person, a whole place, or one message in a place."""

    speaker: str | None = None
    place_id: int | None = None
    platform_id: str | None = None


@dataclass(frozen=True, slots=True)
class PastErasures:
    """Lets an import or a restore leave out what was erased before."""

    _times: Mapping[Target, str]

    def cover(
        self, speaker: str | None, place_id: int, platform_id: str | None, at: datetime
    ) -> bool:
        targets = [Target(None, place_id), Target(digest_of(speaker))]
        if Target(None, place_id, platform_id) in self._times and platform_id:
            return True
        return any(timestamp(at) <= self._times.get(target, "") for target in targets)

    def any_since(self, at: datetime, place_id: int) -> bool:
        """Of a person, or of anything in that place."""
        there = (when for it, when in self._times.items() if it.place_id in (None, place_id))
        return timestamp(at) <= max(there, default="")


class Erasures(Repository):
    @transaction
    def begin(self, targets: Sequence[Target], at: datetime, own_request: bool) -> list[int]:
        row = {"familiar_id": self._familiar_id, "at": timestamp(at), "own_request": own_request}
        return [
            self._insert(
                "erasures", row | target._asdict() | {"speaker_digest": digest_of(target.speaker)}
            )
            for target in targets
        ]

    @transaction
    def finish(self, ids: Collection[int]) -> None:
        among = [listed(ids)]
        self._db.execute(
            f"UPDATE erasures SET finished = 1, speaker = NULL WHERE id {AMONG}", among
        )
        self._db.execute(
            f"DELETE FROM erasures WHERE id {AMONG} AND coalesce(speaker_digest, place_id) IS NULL",
            among,
        )

    @transaction
    def unfinished(self, *, own_request: bool) -> dict[int, Target]:
        rows = self._db.execute(
            "SELECT id, speaker, place_id, platform_id FROM erasures"
            " WHERE familiar_id = ? AND NOT finished AND own_request = ?",
            [self._familiar_id, own_request],
        )
        return {id: Target(*target) for id, *target in rows}

    @transaction
    def past(self) -> PastErasures:
        rows = self._db.execute(
            "SELECT at, speaker_digest, place_id, platform_id FROM erasures"
            " WHERE familiar_id = ? AND coalesce(speaker_digest, place_id) IS NOT NULL ORDER BY at",
            [self._familiar_id],
        )
        return PastErasures({Target(*target): at for at, *target in rows})

    @transaction
    def stored(self, place_id: int, platform_ids: Sequence[str]) -> dict[str, Turn]:
        """Those of the messages that the history holds."""
        found = {}
        for platform_id in platform_ids:
            arguments = [self._familiar_id, place_id, listed([platform_id])]
            for row in self._db.query(BY_PLATFORM_ID, arguments):
                found[platform_id] = turn_from(row)
        return found

    @transaction
    def delete_memories(self, ids: Sequence[int]) -> None:
        """Whatever they superseded stays retired."""
        self._db.execute(f"DELETE FROM memories WHERE id {AMONG}", [listed(ids)])

    @transaction
    def delete_summaries(
        self, changed_from: Mapping[Room, Order], others: Collection[tuple[Room, Span]] = ()
    ) -> int:
        """One that ends before its room's first change stays: it may stand for months of talk."""
        in_room = "DELETE FROM summaries WHERE familiar_id = ? AND place_id = ? AND thread = ?"
        reaching = (
            f"{in_room} AND NOT EXISTS"
            " (SELECT 1 FROM turns WHERE id = last_turn_id AND (position, id) < (?, ?))"
        )
        deletions = [(reaching, [*room, *order]) for room, order in changed_from.items()]
        deletions += [(f"{in_room} AND span = ?", [*room, span.value]) for room, span in others]
        return sum(
            self._db.execute(sql, [self._familiar_id, *values]).rowcount
            for sql, values in deletions
        )

    @transaction
    def rewrite_turns(self, texts: Sequence[tuple[int, str]]) -> None:
        for turn_id, text in texts:
            self._db.execute("UPDATE turns SET text = ? WHERE id = ?", [text, turn_id])

    @transaction
    def delete_citing(self, turn_ids: Sequence[int]) -> int:
        return self._delete_citing(turn_ids)

    @transaction
    def delete_turns(self, ids: Sequence[int]) -> int:
        """Returns how many memories went too, having cited them since they were traced."""
        late = self._delete_citing(ids)
        self._db.execute(f"DELETE FROM turns WHERE id {AMONG}", [listed(ids)])
        return late

    @transaction
    def unread_other_sources(self, turn_ids: Collection[int]) -> None:
        """The memories that cite these will go, so the writer must read their other turns again."""
        self._db.execute(
            "INSERT OR IGNORE INTO unread_turns (turn_id, place_id, thread, position)"
            " SELECT id, place_id, thread, position FROM turns WHERE id IN"
            " (SELECT other.turn_id FROM memory_sources AS own JOIN memory_sources AS other"
            f" USING (memory_id) WHERE own.turn_id {AMONG})",
            [listed(turn_ids)],
        )

    @transaction
    def delete_last_prompts(self) -> None:
        self._db.execute("DELETE FROM last_prompts WHERE familiar_id = ?", [self._familiar_id])

    def _delete_citing(self, turn_ids: Sequence[int]) -> int:
        return self._db.execute(
            "DELETE FROM memories WHERE id IN"
            f" (SELECT memory_id FROM memory_sources WHERE turn_id {AMONG})",
            [listed(turn_ids)],
        ).rowcount


def digest_of(speaker: str | None) -> str | None:
    return speaker and hashlib.sha256(speaker.encode()).hexdigest()
