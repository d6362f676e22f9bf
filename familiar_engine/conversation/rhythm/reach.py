"""What the rhythm needs to know of the platforms, and how it tells a cue from a message."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from familiar_engine.conversation.delivery.outlets import at_the_keyboard
from familiar_engine.domain.chat import EVENT, Author, Message, Place, Turn
from familiar_engine.domain.unplatformed import PLATFORM as AT_THE_KEYBOARD
from familiar_engine.rhythm.timetable import ALARM, SCHEDULE, Timer


@dataclass(frozen=True, slots=True)
class Reach:
    is_on_discord: Callable[[], bool]
    channels_on_discord: Callable[[], Iterable[Place]]
    # Where there is a call with someone in it to hear, if anywhere.
    call_place_id: Callable[[], int | None]
    # How many the place's server has, or 0 if that is not known.
    members_in: Callable[[Place], int]


def author_of(timer: Timer) -> Author:
    author = Author(EVENT, timer.key, timer.kind, timer.kind.capitalize())
    is_local = timer.alarm and timer.alarm.via == AT_THE_KEYBOARD
    return at_the_keyboard(author) if is_local else author


def cue_kind(turn: Turn | Message) -> str:
    """SCHEDULE, ALARM, or "" for any other turn."""
    kind = turn.author.user_id.partition(" ")[0] if turn.author else ""
    return kind if kind in (SCHEDULE, ALARM) and turn.author and not turn.author.is_person else ""
