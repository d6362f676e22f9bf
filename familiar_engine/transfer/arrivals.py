"""The turns of one import: which are taken, and what is said about the rest."""

from datetime import UTC, datetime
from functools import cache

from familiar_engine.domain.chat import Place, Room
from familiar_engine.domain.events import PlacesChanged, TurnsRevised
from familiar_engine.memory.mind import Mind
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.store.erasures import PastErasures
from familiar_engine.store.transfer_in import Entry, Intake, Twin
from familiar_engine.transfer.log_format import is_open
from familiar_engine.transfer.report import Report

MAX_CHANNELS = 20_000
ERASED = "erased before"
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class Arrivals:
    def __init__(self, parts: MemoryParts, erasures: PastErasures) -> None:
        self.report = Report()
        self._now = parts.clock.now()
        self.intake = Intake(parts.history, self._now)
        self._parts = parts
        self._places: dict[int, Place] = {}
        self._mode_in = cache(parts.profile.mode)
        self._erasures = erasures
        self._has_erasures = erasures != PastErasures({})
        self._erased_ids: set[tuple[int, str]] = set()
        self._erased_since_reply: set[Room] = set()

    def add(self, entry: Entry) -> int | None:
        """The id of its turn, new or not. Raises ValueError if it contradicts another."""
        if self._has_erasures and self._is_erased(entry):
            self.report.passed_over[ERASED] += 1
            return None
        self._note(entry.place)
        if not entry.text.strip():
            self.report.passed_over["with no text"] += 1
            return None
        mode = entry.mode or self._mode_in(entry.place.id, entry.thread)
        outcome = self.intake.add_turn(entry, mode)
        if not isinstance(outcome, Twin):
            self.report.added["turn"] += 1
            return outcome
        # Here already under another text, at the same time, it has only been edited since.
        is_same_time = abs((outcome.at - entry.at).total_seconds()) < 1
        if outcome.text != entry.text and (outcome.is_new or not is_same_time):
            raise ValueError(
                f"id {entry.id!r} belongs to another message in channel {entry.place.id}"
                f" {'earlier in the file' if outcome.is_new else 'that is here already'};"
                " give each message in a channel its own id"
            )
        self.report.passed_over["already here"] += 1
        return outcome.turn_id

    def is_forgotten(self, slug: str) -> bool:
        return self._erasures.cover(slug, -1, None, _LONG_AGO)

    def finish(self) -> None:
        for place in self._places.values():
            self.intake.add_place(place)
            known = self._parts.history.places.known.get(place.id, place)
            if (known.server_id, is_open(known)) != (place.server_id, is_open(place)):
                self.report.changed.append(
                    f"Channel {place.id} is known as {_audience(known)}, and stays so."
                )

    async def announce(self, mind: Mind) -> None:
        await mind.people.load()
        self._parts.events.publish(PlacesChanged())
        self._parts.events.publish(TurnsRevised(frozenset(self._places)))

    def _is_erased(self, entry: Entry) -> bool:
        """Or is a reply to something that was."""
        room, slug = Room(entry.place.id, entry.thread), entry.author.slug if entry.author else None
        at = entry.at if entry.at <= self._now else _LONG_AGO  # That time cannot be true.
        is_erased = any(
            self._erasures.cover(slug, room.place_id, each, at)
            for each in (entry.id, *entry.more_ids)
        )
        if not entry.author:
            if entry.answers is None:
                is_erased |= room in self._erased_since_reply
            is_erased |= any((room.place_id, id) in self._erased_ids for id in entry.answers or ())
            self._erased_since_reply.discard(room)
        elif is_erased:
            self._erased_ids.add((room.place_id, entry.id))
            self._erased_since_reply.add(room)
        return is_erased

    def _note(self, place: Place) -> None:
        first = self._places.setdefault(place.id, place)
        if len(self._places) > MAX_CHANNELS:
            raise ValueError(f"is past the limit of {MAX_CHANNELS:,} channels in one import")
        if first is place:
            return
        if first.server_id != place.server_id:
            here, before = (
                "no server" if each.server_id is None else f"server {each.server_id}"
                for each in (place, first)
            )
            raise ValueError(
                f"channel {place.id} has {here} here, but {before} earlier; give it one throughout"
            )
        if first.readers and not place.readers:
            self._places[place.id] = place


def _audience(place: Place) -> str:
    if place.server_id is None:
        return "private"
    return f"{'open to' if is_open(place) else 'restricted, in'} server {place.server_id}"
