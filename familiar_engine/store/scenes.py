"""Where each room's window begins: at a new scene, or where compaction cut it."""

from familiar_engine.domain.chat import Room, Turn
from familiar_engine.store.repository import Repository, transaction
from familiar_engine.store.turns import threads_of


class Scenes(Repository):
    @transaction
    def begin(self, place_id: int) -> None:
        """Puts all that has been said there, typed or spoken, behind a new scene."""
        for thread in threads_of(self._db, self._familiar_id, place_id):
            self._begin_in(Room(place_id, thread))

    @transaction
    def begin_in(self, room: Room) -> None:
        self._begin_in(room)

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

    def _begin_in(self, room: Room) -> None:
        self._db.execute(
            "REPLACE INTO scenes SELECT familiar_id, place_id, thread, position, id FROM turns"
            " WHERE (familiar_id, place_id, thread) = (?, ?, ?)"
            " ORDER BY position DESC, id DESC LIMIT 1",
            [self._familiar_id, *room],
        )
