"""The one limit on requests in flight, shared by every slot."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager


class RequestLimit:
    """First come, first served. Unlike a semaphore's, its size may change while it is in use."""

    def __init__(self, size: Callable[[], int]) -> None:
        self._size = size
        self._queue: list[asyncio.Event] = []

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        admitted = asyncio.Event()
        self._queue.append(admitted)
        try:
            self._admit()
            await admitted.wait()
            yield
        finally:
            self._queue.remove(admitted)
            self._admit()

    def _admit(self) -> None:
        for admitted in self._queue[: self._size()]:
            admitted.set()
