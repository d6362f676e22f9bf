"""How long a projector rests after a pass has failed."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from familiar_engine.domain.chat import Room

_LONG_AGO = datetime.min.replace(tzinfo=UTC)
FIRST_REST = timedelta(minutes=2)
# A room rests for longer than all of them do, so that one bad batch does not hold up the others.
_RESTS_FOR_A_ROOM = [FIRST_REST * times for times in (1, 4, 16, 64, 256, 720)]
_RESTS_FOR_ALL = [FIRST_REST * times for times in (1, 2, 4, 8, 15)]


@dataclass(frozen=True, slots=True)
class Setback:
    count: int = 0
    until: datetime = _LONG_AGO
    cause: str = ""

    def again(self, rests: list[timedelta], cause: str, now: datetime) -> "Setback":
        return Setback(self.count + 1, now + rests[min(self.count, len(rests) - 1)], cause)


class Setbacks:
    def __init__(self) -> None:
        self._anywhere = Setback()
        self._rooms: dict[Room, Setback] = {}

    def failed(self, room: Room, cause: str, now: datetime) -> None:
        self._anywhere = self._anywhere.again(_RESTS_FOR_ALL, cause, now)
        self._rooms[room] = self._rooms.get(room, Setback()).again(_RESTS_FOR_A_ROOM, cause, now)

    def succeeded(self, room: Room) -> None:
        self._anywhere = Setback()
        self._rooms.pop(room, None)

    def keep_only(self, rooms: Iterable[Room]) -> None:
        self._rooms = {room: self._rooms[room] for room in rooms if room in self._rooms}

    def free_at(self, room: Room) -> datetime:
        return max(self._anywhere.until, self._rooms.get(room, self._anywhere).until)

    def next_of(self, rooms: Iterable[Room], now: datetime) -> Room | None:
        """The first that is not resting, among those that have failed least."""
        free = (room for room in rooms if self.free_at(room) <= now)
        return min(free, key=lambda room: self._rooms.get(room, Setback()).count, default=None)

    def first_to_end(self) -> Setback | None:
        room = min(self._rooms, key=self.free_at, default=None)
        return None if room is None else replace(self._rooms[room], until=self.free_at(room))
