"""What a lower layer may ask of a higher one. The engine plugs them together."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Protocol

from familiar_engine.domain.calls import Call
from familiar_engine.domain.chat import Place, Turn
from familiar_engine.domain.staging import Staging


@dataclass(slots=True)
class Reply:
    """One reply on its way. Its outlet keeps count here, so that it is right whatever happens.

    `write` runs the model and returns its text. It tells its argument the raw text so far,
    which is "" each time a model starts.
    """

    place: Place
    answers: Sequence[Turn]
    write: Callable[[Callable[[str], None]], Awaitable[str]]
    # What `write` carries on from. An outlet that began it early knows it again by this.
    draft: object = None
    staging: Staging = field(default_factory=Staging)
    delivered: str = ""
    platform_ids: list[str] = field(default_factory=list)
    # Why the rest did not arrive; empty once all of it has.
    shortfall: str = "stopped midway"
    # Whether it must go on even if a new message comes.
    is_firm: bool = False
    has_run_tools: bool = False
    # Set when something waits for its end, so that the rest goes out with no typist's pauses.
    hurry: asyncio.Event = field(default_factory=asyncio.Event)


class Outlet(Protocol):
    """Where replies go, as text or as speech."""

    async def deliver(self, reply: Reply) -> None:
        """Returning with nothing delivered leaves the messages due, to be answered afresh."""

    async def notify(self, place: Place, notice: str) -> None:
        """Says something that is no part of the conversation, or raises DeliveryError."""


class Meter(Protocol):
    async def record(self, call: Call) -> None: ...


class Clock:
    """The real time. Tests replace it."""

    def now(self) -> datetime:
        return datetime.now(UTC)

    def monotonic(self) -> float:
        return time.perf_counter()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def timeout(self, seconds: float) -> AbstractAsyncContextManager[object]:
        return asyncio.timeout(seconds)
