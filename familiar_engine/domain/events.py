"""What the engine announces. Listeners only record; they must not block."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from familiar_engine.domain.calls import Call
from familiar_engine.domain.chat import Turn
from familiar_engine.domain.staging import Staging

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class TurnRecorded:
    """A turn was stored, or its state changed."""

    turn: Turn


@dataclass(frozen=True, slots=True)
class DraftChanged:
    """The reply being written in a place, or why it is late. Both are empty when it is over."""

    place_id: int
    text: str = ""
    status: str = ""
    staging: Staging = field(default_factory=Staging)


@dataclass(frozen=True, slots=True)
class AsideNoted:
    place_id: int


@dataclass(frozen=True, slots=True)
class PromptRecorded:
    place_id: int


@dataclass(frozen=True, slots=True)
class CallFinished:
    call: Call


@dataclass(frozen=True, slots=True)
class FilesChanged:
    """Settings, subscriptions, secrets or the persona were read again."""


@dataclass(frozen=True, slots=True)
class PlacesChanged:
    """A place appeared, went, was renamed, or began or stopped waiting."""


@dataclass(frozen=True, slots=True)
class VoiceChanged:
    """A call began or ended, someone came or went, a reply was timed, or something went wrong."""


@dataclass(frozen=True, slots=True)
class TurnsRevised:
    """Turns in these places were edited, erased or imported."""

    place_ids: frozenset[int]


@dataclass(frozen=True, slots=True)
class MemoriesChanged:
    """A memory was added, retired or erased, or the background work on them moved on."""


@dataclass(frozen=True, slots=True)
class CastChanged:
    """An entity, a binding, or a fact that a tool wrote."""


@dataclass(frozen=True, slots=True)
class RhythmChanged:
    """It slept or woke, reached or left the spend cap, or an alarm or a schedule moved on."""


@dataclass(frozen=True, slots=True)
class SpeechUsed:
    """`amount` is in seconds for a recogniser, and in characters for a voice."""

    provider: str
    amount: float


@dataclass(frozen=True, slots=True)
class UpkeepChanged:
    """Background work or the database began to fail, or recovered."""


class Link(StrEnum):
    OFF = "off"
    CONNECTING = "connecting"
    CONNECTED = "connected"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class LinkChanged:
    """The state of the connection to Discord, with what is wrong and how to mend it."""

    link: Link
    trouble: str = ""


@dataclass(frozen=True, slots=True)
class TwitchChanged:
    """The state of the connection to Twitch, with what is wrong and how to mend it."""

    link: Link
    account: str = ""
    trouble: str = ""


Event = (
    TurnRecorded
    | DraftChanged
    | AsideNoted
    | PromptRecorded
    | CallFinished
    | FilesChanged
    | PlacesChanged
    | VoiceChanged
    | TurnsRevised
    | MemoriesChanged
    | CastChanged
    | RhythmChanged
    | SpeechUsed
    | UpkeepChanged
    | LinkChanged
    | TwitchChanged
)


class Events:
    def __init__(self) -> None:
        self._listeners: list[Callable[[Event], object]] = []

    def listen(self, listener: Callable[[Event], object]) -> None:
        self._listeners.append(listener)

    def ignore(self, listener: Callable[[Event], object]) -> None:
        self._listeners.remove(listener)

    def signal_for(self, *kinds: type[Event]) -> asyncio.Event:
        """Is set by each such event, for as long as the familiar is open."""
        signal = asyncio.Event()
        self.listen(lambda event: signal.set() if isinstance(event, kinds) else None)
        return signal

    def publish(self, event: Event) -> None:
        for listener in tuple(self._listeners):
            try:
                listener(event)
            except Exception:
                log.exception("A listener failed on %s", type(event).__name__)
