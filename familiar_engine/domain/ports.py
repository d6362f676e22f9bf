"""What a lower layer may ask of a higher one. The engine plugs them together."""

import asyncio
import time
from contextlib import AbstractAsyncContextManager
from datetime import UTC, datetime
from typing import Protocol

from familiar_engine.domain.calls import Call
from familiar_engine.domain.chat import Place


class Outlet(Protocol):
    """Where replies go."""

    max_length: int

    def typing(self, place: Place) -> AbstractAsyncContextManager[None]:
        """Shows that a reply is coming. It neither delays the reply nor fails."""

    async def send(self, place: Place, text: str, answering: str | None = None) -> str | None:
        """Posts one message and returns its platform id, or raises DeliveryError."""

    async def notify(self, place: Place, notice: str) -> None:
        """Posts a line that is not the character speaking, or raises DeliveryError."""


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
