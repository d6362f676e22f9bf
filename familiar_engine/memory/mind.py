"""The parts of memory, plugged together, and what people may see and change of it."""

from dataclasses import replace

from familiar_engine.domain.chat import Author, Room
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

    async def theirs_to_see(self, person: Author, room: Room) -> list[Memory]:
        """What may be known where they ask, and what came from their own messages alone."""
        history, now = self.parts.history, self.parts.clock.now()
        audience = self.audiences.of(room)
        believed = await history.memories.believed(now, f"people/{person.slug}")
        current = [each for each in believed if not each.valid_to or each.valid_to > now]
        sources = await history.turns.by_ids({id for each in current for id in each.source_ids})
        own = {
            turn.id: turn.room
            for turn in sources
            if turn.author and turn.author.slug == person.slug
        }

        def is_their_own(memory: Memory) -> bool:
            # One that grew out of an earlier memory has that one's rooms too.
            rooms = {own.get(id) for id in memory.source_ids}
            return None not in rooms and audience.may_know(memory.rooms - rooms)

        return [each for each in current if audience.may_know(each.rooms) or is_their_own(each)]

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
