"""What the files under memory/ have been shown, and what the operator changed in them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from familiar_engine.domain.memory import Hand, Memory
from familiar_engine.store.memories import Memories, memories_with
from familiar_engine.store.repository import transaction


@dataclass(frozen=True, slots=True)
class Shown:
    through: int = 0
    title: str = ""
    notes: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Revision:
    """With no `old_id` it adds a memory, and with no `new` it retires one."""

    old_id: int | None
    new: Memory | None


@dataclass(frozen=True, slots=True)
class Stock:
    """Every memory, oldest first, and the last id given."""

    memories: Mapping[int, Memory] = field(default_factory=dict)
    last_id: int = 0
    changes: int = -1


class MemoryFiles(Memories):
    @transaction
    def ledger(self) -> tuple[str, dict[str, Shown]]:
        """This history's key, and each subject's file."""
        (key,) = self._db.execute("SELECT key FROM memory_files_key").fetchone()
        rows = self._db.execute("SELECT subject, shown_through, title, notes FROM memory_files")
        return key, {row[0]: Shown(row[1], row[2], frozenset(row[3].split())) for row in rows}

    @transaction
    def record(self, files: Mapping[str, Shown | None]) -> None:
        for subject, shown in files.items():
            self._db.execute("DELETE FROM memory_files WHERE subject = ?", [subject])
            if shown:
                row = [subject, shown.through, shown.title, " ".join(shown.notes)]
                self._db.execute("INSERT INTO memory_files VALUES (?, ?, ?, ?)", row)

    @transaction
    def refreshed(self, before: Stock) -> Stock:
        """Reuses each memory that is unchanged, and `before` itself if all are."""
        (changes,) = self._db.execute("SELECT memory_changes FROM search_state").fetchone()
        if changes == before.changes:
            return before
        # In one row, since each row must win Python's lock back.
        (packed,) = self._db.execute(
            "SELECT json_group_array(json_array(id, retired_at IS NULL, replaced_by))"
            " FROM memories WHERE +familiar_id = ?",
            [self._familiar_id],
        ).fetchone()
        states, known = sorted(json.loads(packed)), before.memories
        stale = [
            id
            for id, *state in states
            if id not in known or state != [not known[id].retired_at, known[id].replaced_by]
        ]
        fresh = {each.id: each for each in memories_with(self._db, stale)}
        (last_id,) = self._db.execute(
            "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'memories'"
        ).fetchone()
        return Stock({id: fresh.get(id) or known[id] for id, *_ in states}, last_id, changes)

    @transaction
    def revise(self, revisions: Sequence[Revision], at: datetime) -> list[Memory] | None:
        """The memories added. None, with nothing done, if one was retired or erased meanwhile."""
        old_ids = {each.old_id for each in revisions if each.old_id}
        if sum(not each.retired_at for each in memories_with(self._db, old_ids)) < len(old_ids):
            return None
        added = []
        for each in revisions:
            if each.new:
                added.append(self._add(each.new, [each.old_id] if each.old_id else []))
            elif each.old_id:
                self._retire(each.old_id, at, Hand.OPERATOR)
        return added
