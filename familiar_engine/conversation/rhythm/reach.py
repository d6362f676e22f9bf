"""What the rhythm needs to know of the platforms, and how it tells a cue from a message."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from familiar_engine.domain.chat import EVENT, Author, Message, Place, Turn
from familiar_engine.domain.unplatformed import PLATFORM as AT_THE_KEYBOARD
from familiar_engine.rhythm.timetable import ALARM, SCHEDULE, Timer


@dataclass(frozen=True, slots=True)
class Reach:
    is_on_discord: Callable[[], bool]
    channels_on_discord: Callable[[], Iterable[Place]]
    # Where there is a call with someone in it to hear, if anywhere.
    call_place_id: Callable[[], int | None]


def author_of(timer: Timer) -> Author:
    """Its username says which way the answer goes."""
    name = timer.kind.capitalize()
    is_local = timer.alarm and timer.alarm.via == AT_THE_KEYBOARD
    return Author(EVENT, timer.key, AT_THE_KEYBOARD if is_local else timer.kind, name)


def cue_kind(turn: Turn | Message) -> str:
    """SCHEDULE, ALARM, or "" for any other turn."""
    kind = turn.author.user_id.partition(" ")[0] if turn.author else ""
    return kind if kind in (SCHEDULE, ALARM) and turn.author and not turn.author.is_person else ""
