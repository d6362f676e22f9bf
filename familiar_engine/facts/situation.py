"""Everything that a sheet can ask about."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from random import Random
from typing import NamedTuple

from familiar_engine.domain.chat import Place, PlaceKind

MAX_HISTORY = 100
DEFAULT_CONTEXT = "chars < 4000 || count < 20"

_CHANCE = Random()
_CHANNEL_TYPES = {
    PlaceKind.CONSOLE: "dm",
    PlaceKind.DM: "dm",
    PlaceKind.CHANNEL: "text",
    PlaceKind.VOICE: "vc",
    PlaceKind.FORUM: "forum",
    PlaceKind.THREAD: "thread",
    PlaceKind.PRIVATE_THREAD: "thread",
    PlaceKind.FORUM_POST: "thread",
}


class Speaker(StrEnum):
    USER = "user"
    CHARACTER = "char"  # The familiar, or one of its cast.
    BOT = "bot"


class Said(NamedTuple):
    author: str
    content: str
    speaker: Speaker = Speaker.USER


@dataclass(frozen=True, slots=True)
class Channel:
    id: str = ""
    name: str = ""
    description: str = ""
    is_nsfw: bool = False
    type: str = "text"

    @classmethod
    def of(cls, place: Place, description: str = "", *, is_nsfw: bool = False) -> "Channel":
        return cls(str(place.id), place.name, description, is_nsfw, _CHANNEL_TYPES[place.kind])


@dataclass(frozen=True, slots=True)
class Server:
    id: str = ""
    name: str = ""
    description: str = ""
    nsfw_level: str = "default"

    @classmethod
    def of(cls, place: Place) -> "Server":
        return cls(str(place.server_id or ""), place.server_name)


@dataclass(frozen=True, slots=True, kw_only=True)
class Situation:
    """One entity, faced with one message. Most fields are the variables of the same name."""

    name: str
    # What `{{user}}` gives.
    user: str = "user"

    content: str = ""
    # Empty if there is no message, as in a turn that a schedule began.
    author: str = ""
    speaker: Speaker = Speaker.USER
    mentioned: bool = False
    replied: bool = False
    replied_to: str = ""
    is_forward: bool = False
    silent: bool = False
    is_self: bool = False
    interaction_type: str = ""
    # What came before the message, oldest first. Needed only if `Sheet.reads_history`.
    history: Sequence[Said] = ()

    # Since its last reply, since the previous message, and messages since its last reply.
    # Each is math.inf if there was none.
    response_ms: float = 0
    idle_ms: float = 0
    unread_count: float = 0
    # Since the message arrived, on a pass that `$retry` asked for.
    retry_ms: float = 0

    channel: Channel = Channel()
    server: Server = Server()
    # Who is bound here, and who of them is answering. Empty stands for this entity alone.
    chars: Sequence[str] = ()
    responding: Sequence[str] = ()
    # Added to those of the sheet's `$keywords`.
    keywords: Sequence[str] = ()

    # In the familiar's time zone. By default, this machine's clock and zone.
    now: datetime = field(default_factory=lambda: datetime.now().astimezone())
    # What `{{model}}` and `{{maxPrompt}}` give where no directive fires.
    model: str = ""
    context: str = DEFAULT_CONTEXT
    # The name for `{{entity:ID}}`, or None if there is no such entity or it may not be seen.
    entity_name: Callable[[int], str | None] | None = None
    random: Random = _CHANCE
