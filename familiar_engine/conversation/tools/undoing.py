"""Takes back what tools did, for a reply that is withdrawn or that never came."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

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
        memories, now = self._parts.history.memories, self._parts.clock.now()
        ids = {turn.id for turn in turns}
        for retired_id in await self._takes.retire_remembered(turns, now):
            earlier = await memories.earlier_versions(retired_id)
            for corrected in [each for each in earlier if ids.isdisjoint(each.source_ids)][:1]:
                await memories.add(replace(corrected, recorded_at=now))  # It stands again.
        self._parts.events.publish(MemoriesChanged())
        for undo in self.undoers:
            await undo(turns)
