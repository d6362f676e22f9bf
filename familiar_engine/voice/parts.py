"""What outlasts any one call."""

from collections.abc import Callable
from dataclasses import dataclass

from familiar_engine.conversation.inbox import Inbox
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.conversation.recorder import Recorder
from familiar_engine.domain.events import Events
from familiar_engine.domain.ports import Clock
from familiar_engine.providers.models import Models
from familiar_engine.voice.timing import Meters


@dataclass(frozen=True, slots=True)
class CallParts:
    files: LiveFiles
    inbox: Inbox
    recorder: Recorder
    models: Models
    meters: Meters
    events: Events
    clock: Clock
    is_capped: Callable[[], bool]
