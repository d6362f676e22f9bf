"""The one limit on requests in flight, shared by every slot."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager


class RequestLimit:
    """First come, first served. Unlike a semaphore's, its size may change while it is in use."""

    def __init__(self, size: Callable[[], int]) -> None:
        self._size = size
        self._queue: list[tuple[asyncio.Event, bool]] = []

    @asynccontextmanager
    async def turn(self, *, urgent: bool = False) -> AsyncIterator[None]:
        """An urgent request goes ahead of all others that are still waiting."""
        admitted = asyncio.Event()
        self._queue.append((admitted, urgent))
        self._queue.sort(key=lambda entry: (not entry[0].is_set(), not entry[1]))
        try:
            self._admit()
            await admitted.wait()
            yield
        finally:
            self._queue.remove((admitted, urgent))
            self._admit()

    def _admit(self) -> None:
        for admitted, _ in self._queue[: self._size()]:
            admitted.set()
