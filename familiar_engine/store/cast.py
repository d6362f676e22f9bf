"""The changes made to the cast: by tools, which are amendments, and by people."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from familiar_engine.domain.chat import Room
from familiar_engine.store.database import timestamp
from familiar_engine.store.repository import AMONG, Repository, listed, transaction

REVISIONS_KEPT = 100

State = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Amendment:
    """`before` is empty if a fact was added, and `after` if one was removed."""

    entity_id: int
    at: datetime
    before: str
    after: str
    room: Room
    source_ids: tuple[int, ...]
    is_undone: bool = False
    id: int = 0


@dataclass(frozen=True, slots=True)
class Revision:
    """`before` is None if the entity was created, and `after` if it was deleted."""

    entity_id: int
    at: datetime
    made_by: str
    before: State | None
    after: State | None
    maker_name: str = ""
    id: int = 0


class CastChanges(Repository):
    @transaction
    def amendments(self) -> list[Amendment]:
        """Oldest first."""
        rows = self._db.query(
            "SELECT * FROM amendments WHERE familiar_id = ? ORDER BY id", [self._familiar_id]
        )
        return [
            Amendment(
                row["entity_id"],
                datetime.fromisoformat(row["at"]),
                row["before"],
                row["after"],
                Room(row["place_id"], row["thread"]),
                tuple(json.loads(row["source_ids"])),
                bool(row["is_undone"]),
                row["id"],
            )
            for row in rows
        ]

    @transaction
    def amend(self, amendment: Amendment) -> Amendment:
        row = {
            "familiar_id": self._familiar_id,
            "entity_id": amendment.entity_id,
            "at": timestamp(amendment.at),
            "before": amendment.before,
            "after": amendment.after,
            "place_id": amendment.room.place_id,
            "thread": amendment.room.thread,
            "source_ids": json.dumps(amendment.source_ids),
        }
        return replace(amendment, id=self._insert("amendments", row))

    @transaction
    def set_undone(self, ids: Collection[int], is_undone: bool) -> None:
        self._db.execute(
            f"UPDATE amendments SET is_undone = ? WHERE id {AMONG}",
            [is_undone, listed(ids)],
        )

    @transaction
    def delete_amendments(self, ids: Collection[int]) -> None:
        self._db.execute(
            f"DELETE FROM amendments WHERE id {AMONG}",
            [listed(ids)],
        )

    @transaction
    def revise(self, revision: Revision) -> None:
        row = {
            "familiar_id": self._familiar_id,
            "entity_id": revision.entity_id,
            "at": timestamp(revision.at),
            "made_by": revision.made_by,
            "maker_name": revision.maker_name,
            "before": json.dumps(revision.before, ensure_ascii=False),
            "after": json.dumps(revision.after, ensure_ascii=False),
        }
        self._insert("revisions", row)
        self._insert(
            "entity_ids",
            {"familiar_id": self._familiar_id, "highest": revision.entity_id},
            "ON CONFLICT DO UPDATE SET highest = max(highest, excluded.highest)",
        )
        self._db.execute(
            "DELETE FROM revisions WHERE id IN (SELECT id FROM revisions"
            " WHERE familiar_id = ? AND entity_id = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
            [self._familiar_id, revision.entity_id, REVISIONS_KEPT],
        )

    @transaction
    def revisions(self, entity_id: int | None = None) -> list[Revision]:
        """Newest first, of one entity or of all."""
        rows = self._db.query(
            "SELECT * FROM revisions WHERE familiar_id = ? AND entity_id = coalesce(?, entity_id)"
            " ORDER BY id DESC LIMIT ?",
            [self._familiar_id, entity_id, REVISIONS_KEPT],
        )
        return [
            Revision(
                row["entity_id"],
                datetime.fromisoformat(row["at"]),
                row["made_by"],
                json.loads(row["before"]),
                json.loads(row["after"]),
                row["maker_name"],
                row["id"],
            )
            for row in rows
        ]

    @transaction
    def highest_id(self) -> int:
        sql = "SELECT coalesce(max(highest), 0) FROM entity_ids WHERE familiar_id = ?"
        highest: int = self._db.execute(sql, [self._familiar_id]).fetchone()[0]
        return highest

    @transaction
    def deleted_of(self, slug: str) -> list[int]:
        """The entities that were this person's when they were deleted."""
        rows = self._db.execute(
            "SELECT entity_id FROM revisions WHERE familiar_id = ? AND after = 'null'"
            " AND json_extract(before, '$.owner') = ?",
            [self._familiar_id, slug],
        )
        return [row[0] for row in rows]

    @transaction
    def erase_person(self, slug: str, entity_ids: Collection[int]) -> None:
        """Every revision of those entities, and each other that the person made or stands in."""
        self._db.execute(
            "DELETE FROM revisions WHERE familiar_id = :familiar AND (made_by = :slug"
            " OR entity_id IN (SELECT value FROM json_each(:ids))"
            " OR instr(before || after, '\"' || :slug || '\"')"
            " OR instr(before || after, '\"' || :slug || ' '))",
            {"familiar": self._familiar_id, "slug": slug, "ids": listed(entity_ids)},
        )
