"""The names that people have spoken under."""

from typing import NamedTuple

from familiar_engine.domain.chat import Room
from familiar_engine.store.database import Repository, transaction


class Naming(NamedTuple):
    slug: str
    user_id: str
    username: str
    display_name: str
    room: Room


class SpeakerNames(Repository):
    @transaction
    def all(self) -> list[Naming]:
        """The one most lately used comes last."""
        rows = self._db.execute(
            "SELECT speaker, user_id, username, display_name, place_id, thread"
            " FROM speaker_names ORDER BY last_position, last_turn_id"
        )
        return [Naming._make((*row[:4], Room(*row[4:]))) for row in rows]
