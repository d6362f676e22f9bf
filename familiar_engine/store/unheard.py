"""Who has asked not to be heard in calls. Every audio packet is checked, so it is in memory too."""

from familiar_engine.domain.chat import Author
from familiar_engine.store.database import Connection
from familiar_engine.store.repository import Repository, transaction


class Unheard(Repository):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._speakers: set[str] = set()

    def __contains__(self, person: Author) -> bool:
        return person.slug in self._speakers

    @transaction
    def load(self) -> None:
        rows = self._db.execute(
            "SELECT speaker FROM unheard WHERE familiar_id = ?", [self._familiar_id]
        )
        self._speakers = {speaker for (speaker,) in rows}

    @transaction
    def add(self, person: Author) -> None:
        self._speakers.add(person.slug)
        self._db.execute("REPLACE INTO unheard VALUES (?, ?)", [self._familiar_id, person.slug])

    @transaction
    def remove(self, person: Author) -> None:
        self._db.execute(
            "DELETE FROM unheard WHERE familiar_id = ? AND speaker = ?",
            [self._familiar_id, person.slug],
        )
        self._speakers.discard(person.slug)
