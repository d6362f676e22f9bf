"""Tells people, once, that something of theirs is being held."""

import logging
from collections.abc import Iterable

from familiar_engine.conversation.floor import Floor
from familiar_engine.conversation.rhythm.holds import AT_THE_CAP, NO_CALL
from familiar_engine.conversation.rhythm.reach import cue_kind
from familiar_engine.domain.chat import SPOKEN, Room, Turn
from familiar_engine.domain.errors import DeliveryError
from familiar_engine.domain.tasks import Tasks
from familiar_engine.rhythm.parts import RhythmParts
from familiar_engine.rhythm.spend import Spend
from familiar_engine.rhythm.timetable import ALARM

log = logging.getLogger(__name__)

_ALOUD = "I have used up my budget, so I can't answer for now."
# What was said in the call must not reach its chat, which others can read.
_ALARM_WAITS = "An alarm that was set in a call here is due. I will say it in the next call."


class Notices:
    def __init__(self, parts: RhythmParts, floor: Floor, spend: Spend) -> None:
        self.sending = Tasks()
        self._parts = parts
        self._floor = floor
        self._spend = spend
        self._told: set[tuple[int, str]] = set()

    def recall(self, held: Iterable[Turn]) -> None:
        """Whoever has a message at the cap was told before the restart."""
        self._told = {_hearer(t) for t in held if t.reason == AT_THE_CAP and t.thread != SPOKEN}

    def start_afresh(self, *, only_calls: bool) -> None:
        self._told = {each for each in self._told if only_calls and each[1] != SPOKEN}

    def note_held(self, turn: Turn) -> None:
        if turn.reason == NO_CALL and cue_kind(turn) == ALARM:
            self.sending.start(self._send(turn, Room(turn.place_id), _ALARM_WAITS), "A notice")
        elif turn.reason == AT_THE_CAP and turn.author and turn.author.is_person:
            if _hearer(turn) in self._told:
                return
            self._told.add(_hearer(turn))
            notice = _ALOUD if turn.thread == SPOKEN else self._typed_notice()
            self.sending.start(self._send(turn, turn.room, notice), "A notice")

    def _typed_notice(self) -> str:
        # Discord shows this as a time, in the reader's own zone.
        when = f"<t:{self._spend.period.end.timestamp():.0f}:R>"
        return f"I have used up my budget. Your message is kept until that renews, {when}."

    async def _send(self, turn: Turn, room: Room, notice: str) -> None:
        place = self._parts.history.places.known[room.place_id]
        try:
            await self._floor.outlet(room, turn.author).notify(place, notice)
        except DeliveryError as error:
            log.warning("A notice in %s was not delivered: %s", place, error)


def _hearer(turn: Turn) -> tuple[int, str]:
    """All in a call are told together."""
    return turn.place_id, turn.author.slug if turn.author and turn.thread != SPOKEN else SPOKEN
