"""What every part of memory works with."""

import asyncio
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

_ANSWER_S = 1.5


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


def wake_for(event: Event, wake: Callable[[], None]) -> None:
    """Wakes background work, but not ahead of a prompt: that should have the machine to itself."""
    state = event.turn.state if isinstance(event, TurnRecorded) else None
    if state is TurnState.CUT_OFF:  # By someone who is about to be answered.
        asyncio.get_running_loop().call_later(_ANSWER_S, wake)
    elif state not in (TurnState.ARRIVED, TurnState.DUE, TurnState.ANSWERED):
        wake()
