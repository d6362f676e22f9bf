"""Tells people, once, that something of theirs is being held."""

import logging
from collections.abc import Iterable

from familiar_engine.conversation.floor import Floor
from familiar_engine.conversation.rhythm.holds import AT_THE_CAP, NO_CALL
from familiar_engine.conversation.rhythm.reach import cue_kind
from familiar_engine.domain.chat import SPOKEN, Author, Room, Turn
from familiar_engine.domain.errors import DeliveryError
from familiar_engine.domain.tasks import Tasks
from familiar_engine.rhythm.parts import RhythmParts
from familiar_engine.rhythm.spend import Spend
from familiar_engine.rhythm.timetable import ALARM

log = logging.getLogger(__name__)

_ALOUD = "I have used up my budget, so I can't listen or answer for now."
# What was said in the call must not reach its chat, which others can read.
_ALARM_WAITS = "An alarm that was set in a call here is due. I will say it in the next call."


class Notices:
    def __init__(self, parts: RhythmParts, floor: Floor, spend: Spend) -> None:
        self.sending = Tasks()
        self._parts = parts
        self._floor = floor
        self._spend = spend
        self._told: set[tuple[int, str]] = set()
        self._told_call_id: int | None = None

    def recall(self, held: Iterable[Turn]) -> None:
        """Whoever has a message at the cap was told before the restart."""
        self._told = {(t.place_id, t.author.slug) for t in held if t.author and _is_capped(t)}

    def follow_cap(self, call_place_id: int | None) -> None:
        """A call is told at once, since nothing more that is said there is heard."""
        if not self._spend.is_capped:
            self._told, call_place_id = set(), None
        if call_place_id is not None and call_place_id != self._told_call_id:
            self._send(Room(call_place_id, SPOKEN), _ALOUD)
        self._told_call_id = call_place_id

    def note_held(self, turn: Turn) -> None:
        author = turn.author
        if turn.reason == NO_CALL and cue_kind(turn) == ALARM:
            self._send(Room(turn.place_id), _ALARM_WAITS, author)
        elif author and _is_capped(turn) and (turn.place_id, author.slug) not in self._told:
            self._told.add((turn.place_id, author.slug))
            self._send(turn.room, self._typed_notice(), author)

    def _typed_notice(self) -> str:
        # Discord shows this as a time, in the reader's own zone.
        when = f"<t:{self._spend.period.end.timestamp():.0f}:R>"
        return f"I have used up my budget. Your message is kept until that renews, {when}."

    def _send(self, room: Room, notice: str, to: Author | None = None) -> None:
        place = self._parts.history.places.known[room.place_id]

        async def send() -> None:
            try:
                await self._floor.outlets.to(room, to).notify(place, notice)
            except DeliveryError as error:
                log.warning("A notice in %s was not delivered: %s", place, error)

        self.sending.start(send(), "A notice")


def _is_capped(turn: Turn) -> bool:
    """Whether it is a person's typed message that waits at the cap."""
    is_typed = turn.author is not None and turn.author.is_person and turn.thread != SPOKEN
    return is_typed and turn.reason == AT_THE_CAP
