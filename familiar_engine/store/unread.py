"""The turns that the memory writer has yet to read. Triggers on `turns` add to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlite_utils import Database

from familiar_engine.domain.chat import Room, Turn
from familiar_engine.domain.memory import Hand, Memory
from familiar_engine.store.memories import MEMORIES, Memories, memory_from
from familiar_engine.store.repository import AMONG, listed, transaction
from familiar_engine.store.turns import ROOMS, turns_with

BATCH_TURNS = 50
BATCH_CHARACTERS = 24_000
_MOST_FAILURES = 8  # Halving has left a turn by itself before this.

# What the operator corrected or retired, and the versions that led to it.
_OVERRULED = """
    WITH RECURSIVE overruled (found) AS (
        SELECT id FROM memories WHERE retired_at IS NOT NULL AND retired_by IS NOT 'writer'
            AND {which}
        UNION SELECT id FROM memories JOIN overruled ON replaced_by = found
    )
"""
# A session's line cites every turn of its pass, so a ruling on it says nothing about them.
_SETTLED = (
    _OVERRULED.format(which="subject NOT LIKE 'sessions/%'")
    + "SELECT turn_id FROM memory_sources WHERE memory_id IN overruled"
)
_TO_READ_AGAIN = (
    "FROM turns WHERE familiar_id = :owner AND state NOT IN ('arrived', 'held')"
    f" AND (:imported OR state != 'imported') AND id NOT IN ({_SETTLED})"
)


@dataclass(frozen=True, slots=True)
class Backlog:
    last_ticket: int
    last_turn_at: datetime


@dataclass(frozen=True, slots=True)
class Lesson:
    memory: Memory
    replacing: tuple[int, ...] = ()


class Unread(Memories):
    @transaction
    def count(self, most: int, after_ticket: int = 0) -> int:
        sql = "SELECT count(*) FROM (SELECT 1 FROM unread_turns WHERE ticket > ? LIMIT ?)"
        return int(self._db.execute(sql, [after_ticket, most]).fetchone()[0])

    @transaction
    def backlog(self) -> Backlog | None:
        row = self._db.execute(
            "SELECT (SELECT max(ticket) FROM unread_turns), at FROM turns"
            " WHERE id = (SELECT max(turn_id) FROM unread_turns)"
        ).fetchone()
        return Backlog(row[0], datetime.fromisoformat(row[1])) if row else None

    @transaction
    def rooms(self, last_ticket: int) -> list[Room]:
        """Those whose next turn has that ticket or an earlier one. The oldest comes first."""
        rows = self._db.execute(
            f"{ROOMS} SELECT place_id, thread FROM rooms CROSS JOIN unread_turns"
            " ON ticket = (SELECT ticket FROM unread_turns WHERE place_id = place"
            " AND thread = name ORDER BY position, turn_id LIMIT 1)"
            " WHERE +ticket <= :last ORDER BY position",
            {"owner": self._familiar_id, "last": last_ticket},
        )
        return [Room(*row) for row in rows]

    @transaction
    def batch(self, room: Room) -> list[Turn]:
        """The room's next turns: half as many as last time, if that pass failed."""
        waiting = self._db.execute(
            "SELECT turn_id, failures FROM unread_turns WHERE place_id = ? AND thread = ?"
            " ORDER BY position, turn_id LIMIT ?",
            [*room, BATCH_TURNS],
        ).fetchall()
        turns: list[Turn] = []
        characters = 0
        for turn in turns_with(self._db, (turn_id for turn_id, _ in waiting)):
            characters += len(turn.text)
            if turns and characters > BATCH_CHARACTERS:
                break
            turns.append(turn)
        return turns and turns[: max(1, len(turns) >> waiting[0][1])]

    @transaction
    def note_failure(self, turns: Sequence[Turn]) -> None:
        self._db.execute(
            f"UPDATE unread_turns SET failures = failures + 1 WHERE turn_id {AMONG}",
            [_ids(turns)],
        )

        stuck = self._db.execute(
            "DELETE FROM unread_turns WHERE turn_id = ? AND failures >= ? RETURNING turn_id",
            [turns[0].id, _MOST_FAILURES],
        )
        for row in stuck.fetchall():
            self._db.execute("INSERT OR IGNORE INTO set_aside_turns VALUES (?)", row)

    @transaction
    def count_set_aside(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM set_aside_turns").fetchone()[0])

    @transaction
    def take_back_set_aside(self) -> None:
        self._db.execute(
            "INSERT OR IGNORE INTO unread_turns (turn_id, place_id, thread, position, failures)"
            " SELECT id, place_id, thread, position, ? FROM turns WHERE id IN set_aside_turns",
            [_MOST_FAILURES],
        )
        self._db.execute("DELETE FROM set_aside_turns")

    @transaction
    def topics(self) -> list[str]:
        rows = self._db.execute(
            "SELECT DISTINCT subject FROM memories"
            " WHERE familiar_id = ? AND subject GLOB 'topics/*'",
            [self._familiar_id],
        )
        return [subject for (subject,) in rows]

    @transaction
    def standing(self, subjects: Sequence[str], most_each: int) -> list[Memory]:
        """The latest on each subject that are neither retired nor about to be rebuilt."""
        sql = (
            f"{MEMORIES} WHERE familiar_id = ? AND subject = ? AND retired_at IS NULL"
            " AND id NOT IN outdated_memories ORDER BY id DESC LIMIT ?"
        )
        return [
            memory_from(row)
            for subject in subjects
            for row in self._db.query(sql, [self._familiar_id, subject, most_each])
        ]

    @transaction
    def overruled(self) -> list[Memory]:
        """What the operator corrected or retired, with its earlier versions."""
        sql = f"{_OVERRULED.format(which='true')} {MEMORIES} WHERE id IN overruled"
        return [memory_from(row) for row in self._db.query(sql)]

    @transaction
    def finish(
        self,
        turns: Sequence[Turn],
        shown: Sequence[Memory],
        lessons: Sequence[Lesson],
        now: datetime,
    ) -> bool:
        """Stores a pass and marks its turns as read, unless what it read has changed since."""
        (still_believed,) = self._db.execute(
            f"SELECT count(*) FROM memories WHERE id {AMONG} AND retired_at IS NULL",
            [_ids(shown)],
        ).fetchone()
        if still_believed != len(shown) or not are_unchanged(self._db, turns):
            return False
        self._db.execute(f"DELETE FROM unread_turns WHERE turn_id {AMONG}", [_ids(turns)])
        outdated = self._db.execute(
            "DELETE FROM outdated_memories"
            f" WHERE memory_id IN (SELECT memory_id FROM memory_sources WHERE turn_id {AMONG})"
            " AND NOT EXISTS (SELECT 1 FROM memory_sources CROSS JOIN unread_turns USING (turn_id)"
            " WHERE memory_id = outdated_memories.memory_id) RETURNING memory_id",
            [_ids(turns)],
        )
        for (memory_id,) in outdated.fetchall():
            self._retire(memory_id, now, Hand.WRITER)
        for lesson in lessons:
            self._add(lesson.memory, lesson.replacing)
        return True

    @transaction
    def passes_to_read_again(self, *, imported: bool) -> int:
        """An estimate: long turns can make a few more."""
        rows = self._db.execute(
            f"SELECT count(*), sum(length(text)) {_TO_READ_AGAIN} GROUP BY place_id, thread",
            {"owner": self._familiar_id, "imported": imported},
        )
        return sum(
            max(-(-turns // BATCH_TURNS), -(-size // BATCH_CHARACTERS)) for turns, size in rows
        )

    @transaction
    def read_again(self, *, imported: bool) -> None:
        """The turns behind an operator's ruling are left out, and all learned from them stays."""
        if not imported:
            self._db.execute(
                "DELETE FROM unread_turns"
                " WHERE (SELECT state FROM turns WHERE id = turn_id) = 'imported'"
            )
        self._db.execute(
            "INSERT OR IGNORE INTO unread_turns (turn_id, place_id, thread, position)"
            f" SELECT id, place_id, thread, position {_TO_READ_AGAIN}",
            {"owner": self._familiar_id, "imported": imported},
        )
        self._db.execute("DELETE FROM outdated_memories")
        self._db.execute(
            "INSERT INTO outdated_memories SELECT id FROM memories"
            " JOIN memory_sources ON memory_id = id LEFT JOIN unread_turns USING (turn_id)"
            " WHERE familiar_id = ? AND written_by = 'writer' AND retired_at IS NULL GROUP BY id"
            " HAVING count(ticket) >= iif(subject LIKE 'sessions/%', 1, count(*))",
            [self._familiar_id],
        )


def are_unchanged(db: Database, turns: Sequence[Turn]) -> bool:
    """Whether none has been erased or edited, as can happen while a model reads them."""
    rows = db.execute(f"SELECT id, text FROM turns WHERE id {AMONG}", [_ids(turns)])
    return dict(rows.fetchall()) == {turn.id: turn.text for turn in turns}


def _ids(records: Sequence[Turn | Memory]) -> str:
    return listed(each.id for each in records)
