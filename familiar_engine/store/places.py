"""The places that the familiar knows. They are few, so all are kept in memory too."""

from dataclasses import fields
from typing import Any

from pydantic import TypeAdapter

from familiar_engine.domain.chat import Knock, Place, PlaceKind, Standing
from familiar_engine.domain.readers import Readers
from familiar_engine.store.database import Connection
from familiar_engine.store.repository import Repository, transaction

_READERS = TypeAdapter(Readers)


class Places(Repository):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self.known: dict[int, Place] = {}
        self.changes = 0  # Lets whatever is worked out from `known` see that it is out of date.
        self._standings: dict[int, tuple[Standing, str]] = {}

    @transaction
    def load(self) -> None:
        rows = self._db.query("SELECT * FROM places WHERE familiar_id = ?", [self._familiar_id])
        for row in rows:
            row["kind"] = PlaceKind(row["kind"])
            row["readers"] = row["readers"] and _READERS.validate_json(row["readers"])
            self.known[row["id"]] = Place(*(row[field.name] for field in fields(Place)))
            if row["standing"]:
                self._standings[row["id"]] = Standing(row["standing"]), row["asked_by"]

    @property
    def knocks(self) -> list[Knock]:
        return [
            Knock(self.known[place_id], asked_by)
            for place_id, (standing, asked_by) in self._standings.items()
            if standing is Standing.WAITING
        ]

    def standing(self, place_id: int) -> Standing | None:
        return self._standings[place_id][0] if place_id in self._standings else None

    async def remember(self, place: Place) -> bool:
        """Whether the place is new or has changed."""
        if self.known.get(place.id) == place:
            return False
        await self._save(place)
        self.known[place.id] = place
        self.changes += 1
        return True

    async def set_standing(self, place_id: int, standing: Standing | None, by: str = "") -> None:
        await self._save_standing(place_id, standing, by)
        self._standings.pop(place_id, None)
        if standing:
            self._standings[place_id] = standing, by

    @transaction
    def _save(self, place: Place) -> None:
        row = place_row(place)
        updates = ", ".join(f"{column} = excluded.{column}" for column in row if column != "id")
        on_conflict = f"ON CONFLICT (familiar_id, id) DO UPDATE SET {updates}"
        self._insert("places", {"familiar_id": self._familiar_id, **row}, on_conflict)

    @transaction
    def _save_standing(self, place_id: int, standing: Standing | None, by: str) -> None:
        self._db.execute(
            "UPDATE places SET standing = ?, asked_by = ? WHERE familiar_id = ? AND id = ?",
            [standing, by, self._familiar_id, place_id],
        )


def place_row(place: Place) -> dict[str, Any]:
    row = {field.name: getattr(place, field.name) for field in fields(Place)}
    return row | {"readers": place.readers and _READERS.dump_json(place.readers).decode()}
