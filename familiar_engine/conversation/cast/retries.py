"""The waits that `$retry` asks for. A new message starts one afresh, if its sender may."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from familiar_engine.conversation.cast.reading import Casting
from familiar_engine.conversation.floor import Floor
from familiar_engine.domain.chat import Address, Room
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.tasks import Tasks
from familiar_engine.facts.directives import MAX_RETRY_MS


@dataclass(slots=True, eq=False)
class _Wait:
    room: Room
    # Its `ids` are those who are still waiting.
    casting: Casting


class Retries:
    def __init__(self, floor: Floor, clock: Clock) -> None:
        self._floor = floor
        self._clock = clock
        self._tasks = Tasks()
        self._waits: dict[_Wait, asyncio.Task[None]] = {}

    def begin(
        self,
        room: Room,
        casting: Casting,
        wait_ms: int,
        then: Callable[[Casting], Awaitable[None]],
    ) -> None:
        """`then` is run with the floor held."""
        later = replace(casting, retry_ms=casting.retry_ms + wait_ms, passes=casting.passes + 1)
        if later.retry_ms <= MAX_RETRY_MS:
            wait = _Wait(room, later)
            self._waits[wait] = self._tasks.start(self._run(wait, wait_ms, then), "A $retry")

    def end(self, room: Room, is_ended: Callable[[int], bool]) -> dict[int, Address | None]:
        """Ends the waits of these entities. Returns those who had been called on, and how."""
        called: dict[int, Address | None] = {}
        for wait in [each for each in self._waits if each.room == room]:
            ended = set(filter(is_ended, wait.casting.ids))
            called |= {id: how for id, how in wait.casting.called.items() if id in ended}
            wait.casting = wait.casting.without(ended)
            if not wait.casting.ids:
                self._waits.pop(wait).cancel()
        return called

    async def close(self) -> None:
        await self._tasks.cancel()

    async def _run(
        self, wait: _Wait, wait_ms: int, then: Callable[[Casting], Awaitable[None]]
    ) -> None:
        await self._clock.sleep(wait_ms / 1000)
        async with self._floor.speaking(wait.room):
            del self._waits[wait]
            await then(wait.casting)
