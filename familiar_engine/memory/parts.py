"""What every part of memory works with."""

from collections.abc import Callable
from dataclasses import dataclass

from familiar_engine.config.profile import Profile
from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.chat import TurnState
from familiar_engine.domain.events import Event, Events, TurnRecorded
from familiar_engine.domain.ports import Clock
from familiar_engine.memory.audiences import Audiences
from familiar_engine.memory.persona import Persona
from familiar_engine.providers.models import Models
from familiar_engine.store.history import History


@dataclass(frozen=True, slots=True)
class MemoryParts:
    profile: Profile
    secrets: Secrets
    persona: Callable[[], Persona]
    history: History
    audiences: Audiences
    models: Models
    events: Events
    clock: Clock


def is_before_a_reply(event: Event) -> bool:
    """Background work does not wake for these: a prompt should have the machine to itself."""
    unsettled = (TurnState.ARRIVED, TurnState.DUE)
    return isinstance(event, TurnRecorded) and event.turn.state in unsettled
