"""The parts of memory, plugged together."""

from dataclasses import replace

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.events import MemoriesChanged
from familiar_engine.domain.memory import Hand, Memory
from familiar_engine.domain.tasks import Upkeep
from familiar_engine.memory.erasure import Erasure, RepliesPaused
from familiar_engine.memory.files.library import Library
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.memory.people import People
from familiar_engine.memory.projectors.runner import Projectors
from familiar_engine.memory.recall.recall import Recall
from familiar_engine.store.memory_files import MemoryFiles, Revision


class Mind:
    def __init__(self, parts: MemoryParts, replies_paused: RepliesPaused) -> None:
        self.parts = parts
        self.audiences = parts.audiences
        self._revisions = MemoryFiles(parts.history.connection)
        self.people = People(parts)
        self.library = Library(parts, self.people)
        self.recall = Recall(parts, self.people, self.library)
        self.projectors = Projectors(parts, self.people)
        self.erasure = Erasure(parts, self.people, self.library, self.recall, replies_paused)

    async def load(self, *, read_only: bool) -> None:
        await self.people.load()
        await self.library.load(read_only=read_only)
        if not read_only:
            await self.erasure.finish_interrupted()

    def start(self, tasks: Upkeep) -> None:
        tasks.keep(self.library.run, "Keeping the memory files")
        tasks.keep(self.recall.run, "Indexing")
        tasks.keep(self.projectors.run, "Summarising and remembering")

    async def correct(self, memory: Memory, text: str) -> Memory:
        """The operator's correction keeps the audience and sources of what it supersedes."""
        if not (text := " ".join(text.split())):
            raise FamiliarError("A memory needs some words. To be rid of it, retire it.")
        now = self.parts.clock.now()
        new = replace(memory, text=text, written_by=Hand.OPERATOR, recorded_at=now, retired_at=None)
        added = await self._revisions.revise([Revision(memory.id, new)], now)
        if not added:
            raise FamiliarError("Not saved: that memory has since been corrected or withdrawn.")
        self.parts.events.publish(MemoriesChanged())
        return added[0]

    async def retire(self, memory: Memory) -> None:
        await self.parts.history.memories.retire(memory.id, self.parts.clock.now())
        self.parts.events.publish(MemoriesChanged())
