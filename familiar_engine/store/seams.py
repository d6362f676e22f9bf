"""Where compaction has cut a room's window, and the notes that a recollection is made of."""

from datetime import date
from itertools import islice

from familiar_engine.domain.chat import Audience, Room, Turn
from familiar_engine.domain.memory import Memory
from familiar_engine.store.memories import MEMORIES, memory_from
from familiar_engine.store.repository import Repository, transaction


class Cuts(Repository):
    @transaction
    def cut_after(self, turn: Turn) -> None:
        """Its room's window begins after it, unless that begins later already."""
        self._db.execute(
            "INSERT INTO scenes VALUES (?, ?, ?, ?, ?) ON CONFLICT (familiar_id, place_id, thread)"
            " DO UPDATE SET after_position = excluded.after_position, after_id = excluded.after_id"
            " WHERE (excluded.after_position, excluded.after_id) > (after_position, after_id)",
            [self._familiar_id, *turn.room, *turn.order],
        )

    @transaction
    def is_fresh(self, room: Room) -> bool:
        """Whether the room's summary still ends just where its window was cut."""
        row = self._db.execute(
            "SELECT 1 FROM scenes JOIN summaries USING (familiar_id, place_id, thread)"
            " WHERE (familiar_id, place_id, thread) = (?, ?, ?)"
            " AND span = 'earlier' AND last_turn_id = after_id",
            [self._familiar_id, *room],
        )
        return bool(row.fetchone())


class SessionNotes(Repository):
    @transaction
    def of_days(self, days: list[date], audience: Audience, each: int) -> list[list[Memory]]:
        """For each day, the latest that this audience may know, newest first."""
        return [self._of_day(day, audience, each) for day in days]

    def _of_day(self, day: date, audience: Audience, count: int) -> list[Memory]:
        rows = self._db.query(
            f"{MEMORIES} INDEXED BY memories_by_subject WHERE familiar_id = ?"
            " AND subject BETWEEN ? AND ? AND retired_at IS NULL ORDER BY valid_from DESC, id DESC",
            [self._familiar_id, f"sessions/{day}", f"sessions/{day}~"],
        )
        known = (each for each in map(memory_from, rows) if audience.may_know(each.rooms))
        return list(islice(known, count))
