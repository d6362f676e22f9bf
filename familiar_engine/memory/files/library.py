"""Keeps the files and the memories in step, and offers the operator's own text to recall."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import replace

from familiar_engine.domain.errors import ChangedMeanwhileError, FamiliarError, FileError
from familiar_engine.domain.events import (
    Event,
    FilesChanged,
    MemoriesChanged,
    TurnRecorded,
    TurnsRevised,
)
from familiar_engine.domain.memory import Memory, Passage
from familiar_engine.memory.files.disk import is_subject
from familiar_engine.memory.files.known import Known
from familiar_engine.memory.files.reading import Reading, subject_of
from familiar_engine.memory.files.shelf import Shelf
from familiar_engine.memory.files.watching import watch
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.memory.people import People
from familiar_engine.store.memory_files import MemoryFiles, Shown, Stock

log = logging.getLogger(__name__)

_MOST_ROUNDS = 12


class Library:
    def __init__(self, parts: MemoryParts, people: People) -> None:
        # Replaced whole at each change, so that `is` tells whether it has changed.
        self.passages: tuple[Passage, ...] = ()
        self.problems: list[FileError] = []
        self._parts = parts
        self._people = people
        self._store = MemoryFiles(parts.history.connection)
        self._shelf = Shelf(parts.profile.folder.memory)
        self._key = ""
        self._ledger: dict[str, Shown] = {}
        self._stock = Stock()
        self._erased: list[Memory] = []
        self._unread: set[str] = set()
        self._was_shown: bool | None = None
        self._aliases_from = -1
        self._read_only = False
        self._busy = asyncio.Lock()
        self._due = asyncio.Event()
        self._is_touched = False

    async def load(self, *, read_only: bool) -> None:
        """Reads the files, and takes in hand edits. Returns when both are in force."""
        async with self._busy:
            self._read_only, self._was_shown = read_only, None
            self._key, self._ledger = await self._store.ledger()
        await self._settle()

    async def run(self) -> None:
        """Follows hand edits and new memories until cancelled."""
        stop = asyncio.Event()
        watcher = asyncio.create_task(watch(self._shelf.disk.root, self._touch, stop))
        watcher.add_done_callback(lambda _: self._due.set())
        self._parts.events.listen(self._hear)
        try:
            await asyncio.sleep(0)
            self._touch()  # The watcher has begun. This catches an edit made since loading.
            while await self._due.wait() and not watcher.done():
                self._due.clear()
                try:
                    await self._settle(only_if_changed=True)
                except FamiliarError as error:
                    log.warning("The memory files are behind: %s", type(error).__name__)
        finally:
            self._parts.events.ignore(self._hear)
            stop.set()  # Cancelled instead, a watcher would linger for five seconds.
            await watcher

    async def write(self) -> None:
        """Returns once every file shows the memories as they stand in the database.

        Raises FileError if one still holds something that was erased.
        """
        if failure := await self._settle():
            raise failure

    def has_file(self, slug: str) -> bool:
        return self._shelf.has(f"people/{slug}.md")

    async def remove_person(self, slug: str) -> None:
        """Deletes their file, with the operator's notes in it."""
        if not is_subject(subject := f"people/{slug}"):
            return
        async with self._busy:
            await asyncio.to_thread(self._shelf.disk.remove, f"{subject}.md")
            self._unread.add(subject)
        await self.write()

    @property
    def _is_shown(self) -> bool:
        return "files" in self._parts.profile.settings.providers.memory.projectors

    def _hear(self, event: Event) -> None:
        has_new_name = (
            isinstance(event, TurnRecorded) and self._aliases_from != self._people.changes
        )
        is_switched = isinstance(event, FilesChanged) and self._was_shown != self._is_shown
        if has_new_name or is_switched or isinstance(event, MemoriesChanged | TurnsRevised):
            self._due.set()

    def _touch(self) -> None:
        self._is_touched = True
        self._due.set()

    async def _settle(self, *, only_if_changed: bool = False) -> FileError | None:
        async with self._busy:
            work = asyncio.create_task(self._rounds(only_if_changed))
            try:
                return await asyncio.shield(work)
            finally:
                # Even when cancelled: a thread must not write on after the lock is given up.
                await asyncio.wait([work])

    async def _rounds(self, only_if_changed: bool) -> FileError | None:
        """Each round takes in edits or writes files, and the next sees what came of it."""
        known, failure, has_revised = await self._look(), None, False
        if only_if_changed and not (self._unread or self._erased or self._is_touched):
            await self._write_aliases()
            return None
        self._is_touched = False
        for _ in range(_MOST_ROUNDS):
            unread, self._unread = self._unread, set()
            readings = await asyncio.to_thread(self._shelf.review, known, self._ledger, unread)
            if self._read_only:
                break
            if edited := [each for each in readings if each.revisions]:
                has_revised |= await self._take_in(edited, known)
            unwritten = await self._write([each for each in readings if not each.revisions])
            failure = next(filter(None, map(self._failure, unwritten)), None)
            raced = [each for each in unwritten if not self._shelf.problem_with(each.name)]
            cleaned = [each for each in readings if each.holds_erased and each not in unwritten]
            if not (edited or raced or cleaned):
                self._erased = self._erased if failure else []
                break
            known = await self._look()
        await self._offer(announce=has_revised)
        return failure

    async def _look(self) -> Known:
        before, self._stock = self._stock.memories, await self._store.refreshed(self._stock)
        if (memories := self._stock.memories) is not before:
            erased = [before[id] for id in before.keys() - memories.keys()]
            changed = [each for id, each in memories.items() if each is not before.get(id)]
            self._erased += erased
            self._unread |= {each.subject for each in (*erased, *changed)}
        if self._was_shown != self._is_shown:
            self._was_shown = self._is_shown
            self._unread |= {*self._ledger, *(each.subject for each in memories.values())}
        return Known(
            memories,
            self._erased,
            self._stock.last_id,
            self._key,
            self._parts.history.places.known,
            self._parts.audiences.label,
            self._people.name_of,
            self._is_shown,
            self._parts.clock.now(),
        )

    async def _take_in(self, edited: list[Reading], known: Known) -> bool:
        if not await asyncio.to_thread(self._shelf.are_saved, edited):
            return False
        revisions = [revision for each in edited for revision in each.revisions]
        # A memory that moved is superseded in one file, and must not first be retired in another.
        revisions.sort(key=lambda each: not each.new)
        return await self._store.revise(revisions, known.now) is not None

    async def _write(self, readings: list[Reading]) -> list[Reading]:
        """Returns those that were not written.

        Whenever it stops, the ledger claims no more than the files hold, or else a memory that
        was never written would be taken for deleted.
        """
        await self._record(
            {
                subject: replace(was, through=min(was.through, (each.shown or Shown()).through))
                for each in readings
                if (was := self._ledger.get(subject := subject_of(each.name)))
            }
        )

        def write_all() -> list[Reading]:
            changed = (each for each in readings if each.after != each.before)
            return [each for each in changed if not self._shelf.write(each)]

        unwritten = await asyncio.to_thread(write_all)
        await self._record(
            {subject_of(each.name): each.shown for each in readings if each not in unwritten}
        )
        return unwritten

    async def _record(self, files: Mapping[str, Shown | None]) -> None:
        changes = {name: each for name, each in files.items() if each != self._ledger.get(name)}
        if not changes:
            return
        await self._store.record(changes)
        self._ledger = {name: each for name, each in (self._ledger | changes).items() if each}
        if None in changes.values():
            await self._store.scrub()  # A subject may be an erased person's id.

    def _failure(self, unwritten: Reading) -> FileError | None:
        return self._shelf.problem_with(unwritten.name) if unwritten.holds_erased else None

    async def _offer(self, *, announce: bool) -> None:
        passages, described, problems = await asyncio.to_thread(self._shelf.gathered)
        await self._people.describe(described)
        await self._write_aliases()
        if passages != self.passages:
            self.passages, announce = passages, True
        if list(map(str, problems)) != list(map(str, self.problems)):
            self.problems, announce = problems, True
            if problems and not self._read_only:
                # A file's name may be something that was learned, which no log holds.
                log.warning("Memory files to mend: %d; the Memory pane lists them", len(problems))
        if announce:
            self._parts.events.publish(MemoriesChanged())

    async def _write_aliases(self) -> None:
        if self._read_only or self._aliases_from == self._people.changes:
            return
        self._aliases_from, slugs = self._people.changes, self._people.slugs_by_name()
        try:
            await asyncio.to_thread(self._shelf.write_aliases, slugs)
        except (FileError, ChangedMeanwhileError) as error:
            log.warning("%s", error)
