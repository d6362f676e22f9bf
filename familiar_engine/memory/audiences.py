"""What was said in one room may be used in another only if all who read there could read it."""

from collections.abc import Mapping

from familiar_engine.config.profile import Profile
from familiar_engine.domain.chat import CONSOLE, SPOKEN, TYPED, Audience, Place, PlaceKind, Room
from familiar_engine.store.places import Places


class Audiences:
    def __init__(self, places: Places, profile: Profile) -> None:
        self._places = places
        self._profile = profile
        self._worked_out: dict[Room, Audience] = {}
        self._from: object = None

    def of(self, room: Room) -> Audience:
        """As permissions and links stand now."""
        if self._from != (state := (self._places.changes, self._profile.links)):
            self._from, self._worked_out = state, {}
        if room not in self._worked_out:
            self._worked_out[room] = self._work_out(room, self._places.known)
        return self._worked_out[room]

    def of_place(self, place: Place) -> Audience:
        """For what is typed there, whether or not the place is known yet."""
        return self._work_out(Room(place.id), {place.id: place} | self._places.known)

    def label(self, room: Room) -> str:
        if room == Room(CONSOLE.id, SPOKEN):
            return "the microphone"
        place = self._places.known.get(room.place_id)
        name = place.label if place else f"channel {room.place_id}"
        return f"a call in {name}" if room.thread == SPOKEN else name

    def _work_out(self, room: Room, places: Mapping[int, Place]) -> Audience:
        here = self._counts_as(room)
        rooms = (Room(id, thread) for id in places for thread in (TYPED, SPOKEN))
        sources = {each for each in rooms if self._feeds(self._counts_as(each), here, places)}
        return Audience(room, frozenset({room, *sources}))

    def _counts_as(self, room: Room) -> Room:
        """Anyone may be listening to a call or sitting at the console, unless the operator says."""
        can_be_linked = room.thread == SPOKEN or room.place_id == CONSOLE.id
        link = self._profile.links.get(room.place_id) if can_be_linked else None
        return room if link is None else Room(link)

    def _feeds(self, source: Room, target: Room, places: Mapping[int, Place]) -> bool:
        if source == target:
            return True
        if SPOKEN in (source.thread, target.thread):
            return False
        if source == Room(target.place_id):  # A route's thread has the readers of its place.
            return True
        said_in, used_in = (places.get(each.place_id) for each in (source, target))
        if not (said_in and said_in.readers and used_in and used_in.readers):
            return False
        return (
            said_in.kind is not PlaceKind.PRIVATE_THREAD
            and said_in.server_id == used_in.server_id
            and said_in.readers.include(used_in.readers)
        )
