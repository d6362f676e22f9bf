"""What the familiar has learned, and what it recalls."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from familiar_engine.domain.chat import Room, Turn


class Hand(StrEnum):
    """Who wrote a memory, or retired it."""

    WRITER = "writer"
    TOOL = "tool"
    OPERATOR = "operator"
    IMPORT = "import"


@dataclass(frozen=True, slots=True, kw_only=True)
class Memory:
    """One thing learned. It is never rewritten: a correction is another memory.

    `valid_from` and `valid_to` say when it was true; `recorded_at` and `retired_at` say when
    the familiar believed it.
    """

    id: int = 0
    # Its file under memory/, with no suffix: people/SLUG, topics/NAME or sessions/DATE-PART.
    subject: str
    text: str
    rooms: frozenset[Room]
    source_ids: tuple[int, ...] = ()
    importance: int = 5
    written_by: Hand
    valid_from: datetime
    valid_to: datetime | None = None
    recorded_at: datetime
    retired_at: datetime | None = None
    replaced_by: int | None = None


@dataclass(frozen=True, slots=True)
class Passage:
    """A piece of the operator's own text in memory/. It may be used anywhere."""

    subject: str
    text: str


Recollection = Turn | Memory | Passage


class Span(StrEnum):
    EARLIER = "earlier"  # A room's turns before its window, for the room itself.
    LATELY = "lately"  # Its latest turns in a sentence or two, for other rooms.


@dataclass(frozen=True, slots=True)
class Summary:
    room: Room
    span: Span
    text: str
    last_turn_id: int
    last_turn_at: datetime
