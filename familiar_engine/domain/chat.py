"""Who said what, and where."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from familiar_engine.domain.readers import Readers

# The platform of an author that is no person: an alarm, a schedule, a stream's news.
EVENT = "event"


class Mode(StrEnum):
    FULL_RP = "full_rp"
    TEXT_CONVERSATION_RP = "text_conversation_rp"
    IMITATE_VOICE = "imitate_voice"

    @property
    def summary(self) -> str:
        return {
            Mode.FULL_RP: "third-person fiction",
            Mode.TEXT_CONVERSATION_RP: "brief, casual chat",
            Mode.IMITATE_VOICE: "a sentence or two, as if spoken",
        }[self]


@dataclass(frozen=True, slots=True)
class Author:
    """A person. Only `platform` and `user_id` identify them: the names can change."""

    platform: str
    user_id: str
    username: str
    display_name: str = ""
    aliases: frozenset[str] = frozenset()

    @property
    def is_person(self) -> bool:
        return self.platform != EVENT

    @property
    def slug(self) -> str:
        return re.sub(r"\W+", "-", f"{self.platform}-{self.user_id}".casefold())

    @property
    def label(self) -> str:
        # On one line, so that a name cannot pose as the start of someone else's message.
        return " ".join((self.display_name or self.username or self.user_id).split())

    @property
    def all_known_names(self) -> frozenset[str]:
        return (self.aliases | {self.username, self.display_name}) - {""}


class PlaceKind(StrEnum):
    CONSOLE = "console"
    DM = "dm"
    CHANNEL = "channel"
    VOICE = "voice"
    FORUM = "forum"
    THREAD = "thread"
    PRIVATE_THREAD = "private_thread"
    FORUM_POST = "forum_post"


@dataclass(frozen=True, slots=True)
class Place:
    """Somewhere with a conversation of its own. One with no server is private."""

    id: int
    kind: PlaceKind
    name: str
    server_id: int | None = None
    server_name: str = ""
    parent_id: int | None = None
    parent_name: str = ""
    # A thread has its parent's. None if they are not known: the place then keeps to itself.
    readers: Readers | None = None

    @property
    def label(self) -> str:
        match self.kind:
            case PlaceKind.CONSOLE:
                return self.name
            case PlaceKind.DM:
                return f"@{self.name}"
            case PlaceKind.CHANNEL:
                return f"#{self.name}"
            case PlaceKind.VOICE:
                return f"♪ {self.name}"
            case PlaceKind.FORUM:
                return f"forum:{self.name}"
            case PlaceKind.THREAD | PlaceKind.PRIVATE_THREAD:
                return f"#{self.parent_name} -> {self.name}"
            case PlaceKind.FORUM_POST:
                return f"forum:{self.parent_name} -> {self.name} (forum post)"

    def __str__(self) -> str:
        """For logs, which hold no person's name and no title that someone wrote."""
        is_named = self.kind in (
            PlaceKind.CONSOLE,
            PlaceKind.CHANNEL,
            PlaceKind.VOICE,
            PlaceKind.FORUM,
        )
        return self.label if is_named else f"{self.kind} {self.id}"


CONSOLE = Place(0, PlaceKind.CONSOLE, "console")
MAX_ID = 2**63 - 1  # The largest integer in SQLite and in TOML.


class Address(StrEnum):
    """How a message singles out the familiar, as far as its platform can tell."""

    MENTION = "mentioned"
    REPLY = "replied to"
    DIRECT = "spoken to directly"
    ALONE = "the only one in the call"
    FOLLOW_UP = "in mid-exchange"
    INTERRUPTION = "talked over it"
    CUE = "cued"
    ROUTE = "its route answers everything"


# A place's lines of history. What is said in a call stays apart from what is typed beside it.
TYPED = ""
SPOKEN = "call"


class Room(NamedTuple):
    """One line of history. Whatever the familiar knows records the rooms that it came from."""

    place_id: int
    thread: str = TYPED


@dataclass(frozen=True, slots=True)
class Audience:
    """Whoever can read `room`, given as the rooms that every one of them could read."""

    room: Room
    sources: frozenset[Room]

    def may_know(self, rooms: Iterable[Room]) -> bool:
        """The operator's own text comes from no room, and so goes everywhere."""
        return self.sources.issuperset(rooms)


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What a channel and its server say of themselves."""

    channel_description: str = ""
    channel_is_nsfw: bool = False
    server_description: str = ""
    server_nsfw_level: str = "default"
    server_members: int = 0


@dataclass(frozen=True, slots=True)
class Message:
    """What a platform hands in."""

    place: Place
    author: Author
    text: str
    sent_at: datetime
    platform_id: str | None = None
    address: Address | None = None
    from_bot: bool = False
    thread: str = TYPED
    # The name of whoever wrote the message that it replies to.
    replied_to: str = ""
    is_forward: bool = False
    is_silent: bool = False
    surroundings: Surroundings = Surroundings()
    # Why it gets no answer, whatever it says.
    passed_over: str = ""
    # Whether it stops a reply under way. None leaves that to who sent it.
    interrupts: bool | None = None
    from_operator: bool = False
    role_ids: frozenset[int] = frozenset()

    @property
    def room(self) -> Room:
        return Room(self.place.id, self.thread)


NOT_ADDRESSED = "not addressed"
CRASHED = "it crashed before an answer was stored"


class TurnState(StrEnum):
    # What someone said:
    ARRIVED = "arrived"
    HEARD = "heard"
    HELD = "held"
    DUE = "due"
    ANSWERED = "answered"
    FAILED = "failed"
    # What the familiar said:
    DELIVERED = "delivered"
    CUT_OFF = "cut_off"
    # Either, from a log:
    IMPORTED = "imported"


@dataclass(frozen=True, slots=True)
class Turn:
    """A stored message or, with no author, a reply. `reason` explains `state`."""

    id: int
    place_id: int
    author: Author | None
    text: str
    at: datetime
    state: TurnState
    reason: str = ""
    platform_id: str | None = None
    thread: str = TYPED
    position: int = 0
    # Known only to replies, and only for recent messages of this run. Its text is never edited.
    arrived_as: Message | None = field(default=None, compare=False, repr=False)

    @property
    def may_be_joined(self) -> bool:
        """Whether nothing but its not being addressed kept it from an answer."""
        return self.state is TurnState.HEARD and self.reason.startswith(NOT_ADDRESSED)

    @property
    def room(self) -> Room:
        return Room(self.place_id, self.thread)

    @property
    def order(self) -> tuple[int, int]:
        return self.position, self.id


@dataclass(frozen=True, slots=True)
class Caller:
    """Someone who gives a command, with what their platform says of them."""

    author: Author
    role_ids: frozenset[int] = frozenset()
    owns_application: bool = False
    manages_channel: bool = False


class Standing(StrEnum):
    """Where a DM or a server stands that the familiar has not been brought into."""

    WAITING = "waiting"
    DECLINED = "declined"
    LEFT = "left"


@dataclass(frozen=True, slots=True)
class Knock:
    """A request for the familiar's company that only an operator can grant."""

    place: Place
    asked_by: str
