"""The one limit on requests in flight, shared by every slot."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from enum import IntEnum


class Priority(IntEnum):
    SPOKEN = 0
    AWAITED = 1
    BACKGROUND = 2


class RequestLimit:
    """By priority, then first come, first served. Its size may change while it is in use."""

    def __init__(self, size: Callable[[], int]) -> None:
        self._size = size
        self._queue: list[tuple[asyncio.Event, Priority]] = []

    @property
    def is_idle(self) -> bool:
        return not self._queue

    @asynccontextmanager
    async def turn(self, priority: Priority) -> AsyncIterator[None]:
        admitted = asyncio.Event()
        self._queue.append((admitted, priority))
        self._queue.sort(key=lambda entry: (not entry[0].is_set(), entry[1]))
        try:
            self._admit()
            await admitted.wait()
            yield
        finally:
            self._queue.remove((admitted, priority))
            self._admit()

    def _admit(self) -> None:
        """Background work takes half of the places at most, so that a reply seldom waits."""
        size = self._size()
        spare = max(size // 2, 1)
        for admitted, priority in self._queue[:size]:
            spare -= priority is Priority.BACKGROUND
            if priority is not Priority.BACKGROUND or spare >= 0:
                admitted.set()
