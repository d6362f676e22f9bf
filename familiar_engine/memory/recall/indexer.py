"""Brings the index up to date, in steps short enough to fit between replies."""

import asyncio
from collections.abc import Callable
from functools import partial
from itertools import islice

from familiar_engine.memory.files.library import Library
from familiar_engine.memory.recall.analysis import analyse_entry
from familiar_engine.memory.recall.latest import Latest
from familiar_engine.memory.recall.meaning import Meaning
from familiar_engine.memory.recall.shelf import Note, Shelf
from familiar_engine.providers.embedded.download import Progress
from familiar_engine.providers.embedded.embedder import LARGEST_BATCH
from familiar_engine.store.database import Connection
from familiar_engine.store.search import Search
from familiar_engine.store.search_index import SearchIndex

_NOTES_IN_A_STEP = 64


class Indexer:
    """Each step returns how much it did, which is 0 once nothing is left."""

    def __init__(self, connection: Connection, meaning: Meaning, library: Library) -> None:
        self.search = Search(connection.reader)
        self.shelf = Shelf(self.search)
        self.latest = Latest(self.search)
        self._index = SearchIndex(connection)
        self._meaning = meaning
        self._library = library
        self._notes_checked: list[Note] | None = None
        self._loading = asyncio.Lock()
        self._keeping_notes = asyncio.Lock()
        self._sweeping = asyncio.Lock()

    def refresh_shelf(self) -> None:
        """On the reading thread."""
        self.shelf.refresh(self._library.passages, self._meaning.wanted)

    async def load_model(self, on_download: Callable[[Progress], None]) -> None:
        async with self._loading:
            await self._meaning.load(on_download)
            if model := self._meaning.model:
                await self._index.use_model(model)
                await self.search.read(partial(self.latest.load, model))

    async def index_words(self, count: int) -> int:
        entries = await self.search.read(partial(self.search.unindexed, count))
        if entries:
            analyses = await asyncio.to_thread(lambda: [analyse_entry(each) for each in entries])
            await self._index.add(entries, analyses)
            # While a sweep is under way, the merging is its job.
            while not self._sweeping.locked() and await self._index.merge():
                pass
        return len(entries)

    async def embed_turns(self) -> int:
        async with self._loading:
            if not self._meaning.model:
                return 0
            entries = await self.search.read(partial(self.search.unembedded, LARGEST_BATCH))
            if not (vectors := await self._meaning.embed([entry.text for entry in entries])):
                return 0
            await self._index.add_vectors(entries, vectors)
        await self.search.read(partial(self.latest.add, [entry.turn_id for entry in entries]))
        return len(vectors)

    async def embed_notes(self) -> int:
        texts = dict(islice((await self.unembedded_notes()).items(), _NOTES_IN_A_STEP))
        if not (vectors := await self._meaning.embed(list(texts.values()))):
            return 0
        async with self._keeping_notes:
            # Any of them may have been erased meanwhile.
            wanted = await self.unembedded_notes()
            new = {key: each for key, each in zip(texts, vectors, strict=True) if key in wanted}
            await self._index.add_note_vectors(new)
            self._notes_checked = None
            await self.search.read(partial(self.shelf.add_vectors, new))
        return len(vectors)

    async def unembedded_notes(self) -> dict[str, str]:
        def read() -> dict[str, str]:
            self.refresh_shelf()
            return self.shelf.unembedded()

        return await self.search.read(read)

    async def drop_stale_vectors(self) -> bool:
        """Those of memories and passages that are gone. Whether there were any."""

        def stale() -> set[str]:
            self.refresh_shelf()
            if self.shelf.notes is self._notes_checked:
                return set()
            self._notes_checked = notes = self.shelf.notes
            return self.search.note_digests() - {note.digest for note in notes}

        async with self._keeping_notes:
            if digests := await self.search.read(stale):
                await self._index.drop_note_vectors(digests)
        return bool(digests)

    async def has_remnants(self) -> bool:
        return (await self.search.read(self.search.state)).remnants > 0

    async def sweep(self) -> None:
        """Rewrites the terms as one segment, without those of erased turns."""
        async with self._sweeping:
            state = await self.search.read(self.search.state)
            await self._index.merge(everything=True)
            while await self._index.merge():
                pass
            await self._index.note_swept(state.remnants)

    async def scrub(self) -> None:
        await self._index.scrub()

    async def clear(self) -> None:
        await self._index.clear()
        await self.search.read(self.shelf.forget)
        await self.search.read(self.latest.forget)
