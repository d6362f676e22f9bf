"""What a projector is, and how it calls its model."""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from familiar_engine.domain.calls import PromptMessage, Slot
from familiar_engine.domain.chat import Room
from familiar_engine.domain.events import Event
from familiar_engine.domain.text import without_reasoning
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.providers.requests import Request


@dataclass(frozen=True, slots=True)
class Due:
    """The rooms that need a pass now, and when more will even if nothing happens."""

    rooms: list[Room]
    more_at: datetime | None = None


class Projector(Protocol):
    """It keeps its place in the database. No two of its coroutines run at once."""

    slot: Slot
    # What it makes: one, and several.
    makes: tuple[str, str]

    @property
    def status(self) -> str: ...

    def notice(self, event: Event) -> None: ...

    async def due(self) -> Due: ...

    async def work(self, room: Room) -> int:
        """One model call on one room's turns. Returns how many things it stored."""

    async def hurry(self) -> None:
        """Makes due all that is waiting."""

    async def start_over(self, *, imported: bool) -> None: ...


async def ask(parts: MemoryParts, slot: Slot, room: Room, task: str, material: str) -> str:
    redact = parts.secrets.redact
    messages = [PromptMessage("system", redact(task)), PromptMessage("user", redact(material))]
    request = Request(slot, messages, room.place_id, tidy=without_reasoning)
    return (await parts.models.answer(request)).text
