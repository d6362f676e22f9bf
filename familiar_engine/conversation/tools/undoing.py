"""Takes back what tools did, for a reply that is withdrawn or that never came."""

from collections.abc import Awaitable, Callable, Sequence

from familiar_engine.domain.chat import Turn
from familiar_engine.domain.events import MemoriesChanged
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.store.takes import Takes


class Undoing:
    def __init__(self, parts: MemoryParts) -> None:
        # Each undoes what its tools did in answer to the messages that it is given.
        self.undoers: list[Callable[[Sequence[Turn]], Awaitable[None]]] = []
        self._parts = parts
        self._takes = Takes(parts.history.connection)

    async def answers_to(self, turns: Sequence[Turn]) -> None:
        await self._takes.retire_remembered(turns, self._parts.clock.now())
        self._parts.events.publish(MemoriesChanged())
        for undo in self.undoers:
            await undo(turns)
