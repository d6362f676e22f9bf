"""What the rest of the engine asks of recall."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from functools import partial

from familiar_engine.domain.chat import Audience
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.events import (
    Event,
    FilesChanged,
    MemoriesChanged,
    TurnRecorded,
    TurnsRevised,
)
from familiar_engine.domain.memory import Recollection
from familiar_engine.domain.text import well_formed
from familiar_engine.memory.files.library import Library
from familiar_engine.memory.parts import MemoryParts, wake_for
from familiar_engine.memory.people import People
from familiar_engine.memory.recall.candidates import UNINDEXED_READ
from familiar_engine.memory.recall.finder import Finder
from familiar_engine.memory.recall.indexer import Indexer
from familiar_engine.memory.recall.latest import KEPT
from familiar_engine.memory.recall.meaning import Meaning
from familiar_engine.memory.recall.question import read_question
from familiar_engine.memory.recall.words import term_for

log = logging.getLogger(__name__)

OnProgress = Callable[[str, int, int], None]
# Does a little work, and says how much.
Step = Callable[[], Awaitable[int]]

_TURNS_IN_A_STEP = 50
_TURNS_IN_A_BULK_STEP = 5000
_RETRY_MODEL_S = 600
# Rewriting the terms of more turns than this is left to the background, and done for many
# erasures at once.
_SWEPT_AT_ONCE = 50_000
_SWEEP_DELAY_S = 45


class Recall:
    def __init__(self, parts: MemoryParts, people: People, library: Library) -> None:
        self._parts = parts
        self._people = people
        self.meaning = Meaning(parts.profile)
        self._indexer = indexer = Indexer(parts.history.connection, self.meaning, library)
        self._search = indexer.search
        self._alarms: dict[Step, asyncio.Event] = {}
        self._tried: tuple[str, float] = ("", 0)

    @property
    def trouble(self) -> str:
        return self.meaning.trouble

    async def find(
        self, query: str, audience: Audience | None, limit: int, skip_turn_ids: Collection[int] = ()
    ) -> list[Recollection]:
        """Best first. With no audience it searches every room, for the operator's eyes."""
        if limit < 1 or not query.strip():
            return []
        settings = self._parts.profile.settings
        now = self._parts.clock.now().astimezone(settings.zone)
        own_names = [self._parts.persona().name, *settings.aliases]
        question = read_question(well_formed(query), self._people, own_names, now)
        model = self.meaning.model
        finder = Finder(self._indexer, question, audience, limit, set(skip_turn_ids), model)
        sense, _ = await asyncio.gather(
            self.meaning.sense_of(question.text), self._search.read(finder.look_up_words)
        )
        return await self._search.read(partial(finder.best, sense, now))

    async def prepare_to_read(self) -> None:
        """In place of `run`, for a process that must change nothing."""
        await self.meaning.load(on_download=None)

    async def count_unsearchable(self) -> int:
        """Old turns that wait to be indexed, as after an import that was cut short."""
        return max(await self._search.read(self._search.count_unindexed) - UNINDEXED_READ, 0)

    async def catch_up(self, on_progress: OnProgress = lambda *_: None) -> None:
        """Indexes all that is new. `on_progress` gets a stage's name, how many done, of how many.

        Only the newest turns are embedded here. `run` does the rest.
        """
        indexer, search = self._indexer, self._search

        async def stage(name: str, step: Step, total: int) -> None:
            done = 0
            while done < total and (count := await step()):
                done = min(done + count, total)
                on_progress(name, done, total)

        words = partial(indexer.index_words, _TURNS_IN_A_BULK_STEP)
        await stage("Indexing words", words, new := await search.read(search.count_unindexed))
        if new > _TURNS_IN_A_BULK_STEP:
            await indexer.sweep()
        await indexer.load_model(
            lambda at: on_progress(
                f"{at.stage.capitalize()} the embedding model", at.done, at.total
            )
        )
        await stage(
            "Embedding memories", indexer.embed_notes, len(await indexer.unembedded_notes())
        )
        turns = min(await search.read(search.count_unembedded), KEPT)
        await stage("Embedding turns", indexer.embed_turns, turns)

    async def rebuild(self, on_progress: OnProgress = lambda *_: None) -> None:
        """Makes the index afresh from the turns."""
        await self._indexer.clear()
        await self.catch_up(on_progress)

    async def purge(self) -> None:
        """Returns once nothing of a deleted or edited row is left in an index or a cache.

        But a running familiar with a long history keeps the hashed terms for about a minute.
        """
        indexer = self._indexer
        await indexer.drop_stale_vectors()
        await self._search.read(indexer.latest.drop_erased)
        term_for.cache_clear()
        if not self._alarms or await self._newest_id() <= _SWEPT_AT_ONCE:
            await self._sweep_remnants()
        self._wake()

    async def run(self) -> None:
        """Keeps the index current until cancelled."""
        steps = (self._index_words, self._embed, self._sweep_in_a_while)
        self._alarms = {step: asyncio.Event() for step in steps}
        self._parts.events.listen(self._notice)
        try:
            async with asyncio.TaskGroup() as group:
                for step, alarm in self._alarms.items():
                    group.create_task(_repeat(step, alarm))
        finally:
            self._alarms = {}
            self._parts.events.ignore(self._notice)

    async def close(self) -> None:
        await self.meaning.close()

    def _notice(self, event: Event) -> None:
        if isinstance(event, TurnRecorded | TurnsRevised | MemoriesChanged | FilesChanged):
            wake_for(event, self._wake)

    async def _newest_id(self) -> int:
        return await self._search.read(self._search.newest_id)

    def _wake(self) -> None:
        for alarm in self._alarms.values():
            alarm.set()

    async def _index_words(self) -> int:
        if done := await self._indexer.index_words(_TURNS_IN_A_STEP):
            self._alarms[self._embed].set()
        return done

    async def _embed(self) -> int:
        indexer, name, now_s = self._indexer, self.meaning.wanted, self._parts.clock.monotonic()
        if await indexer.drop_stale_vectors():
            await indexer.scrub()
        may_try = name != self._tried[0] or now_s > self._tried[1] + _RETRY_MODEL_S
        if may_try and (indexer.shelf.notes or await self._newest_id()):
            self._tried = name, now_s
            await indexer.load_model(lambda _: None)
        if not self.meaning.model:
            return 0
        return await indexer.embed_notes() or await indexer.embed_turns()

    async def _sweep_in_a_while(self) -> int:
        if await self._indexer.has_remnants():
            await self._parts.clock.sleep(_SWEEP_DELAY_S)
            await self._sweep_remnants()
            await self._indexer.scrub()
        return 0

    async def _sweep_remnants(self) -> None:
        if await self._indexer.has_remnants():
            await self._indexer.sweep()


async def _repeat(step: Step, alarm: asyncio.Event) -> None:
    while True:
        alarm.clear()
        try:
            if await step():
                continue
        except FamiliarError as error:
            log.warning("Indexing will be tried again: %s", error)
        await alarm.wait()
