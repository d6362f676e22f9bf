"""Carries out an edit or an erasure, in an order that is safe to repeat after a crash."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import replace
from typing import TypeVar

from familiar_engine.domain.chat import Author, PlaceKind, Turn
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.events import MemoriesChanged, TurnsRevised
from familiar_engine.domain.interpreter import no_full_collection
from familiar_engine.domain.proxied import with_proxies
from familiar_engine.domain.text import well_formed
from familiar_engine.memory.erasure.erased import Erased, Erasing, Written
from familiar_engine.memory.erasure.labels import Labels
from familiar_engine.memory.erasure.tracing import Tracer, Traces
from familiar_engine.memory.files.library import Library
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.memory.people import People
from familiar_engine.memory.recall.recall import Recall
from familiar_engine.store.erasure_search import ErasureSearch
from familiar_engine.store.erasures import Erasures, PastErasures, Target

log = logging.getLogger(__name__)

RepliesPaused = Callable[[Collection[int]], AbstractAsyncContextManager[None]]
Row = TypeVar("Row")
Found = TypeVar("Found")
_ROWS_AT_A_TIME = 200  # So that a message that arrives meanwhile is stored without waiting.


class Erasure:
    """A feature that keeps anything derived from turns adds a function to `also`.

    Each is called before the turns go and the database is scrubbed, and again after a crash, so
    it must be added before `Mind.load`.
    """

    def __init__(
        self,
        parts: MemoryParts,
        people: People,
        library: Library,
        recall: Recall,
        replies_paused: RepliesPaused,
    ) -> None:
        self.also: list[Callable[[Erasing], Awaitable[None]]] = []
        self._parts = parts
        self._people = people
        self._library = library
        self._recall = recall
        self._replies_paused = replies_paused
        self._places = parts.history.places
        self._store = Erasures(parts.history.connection)
        self._labels = Labels(parts, people)
        self._one_at_a_time = asyncio.Lock()

    async def finish_interrupted(self) -> None:
        """At the start, completes an erasure that the last run did not."""
        for own_request in (False, True):
            if unfinished := await self._store.unfinished(own_request=own_request):
                try:
                    await self._erase(list(unfinished.values()), list(unfinished), own_request)
                except FamiliarError as error:
                    log.error(
                        "An erasure is unfinished until the next start (%s)", type(error).__name__
                    )

    async def past(self) -> PastErasures:
        return await self._store.past()

    async def forget(self, slug: str, *, asked_by: Author | None = None) -> Erased:
        """`str` of the result reports the counts. `asked_by` is the person, if they ask it."""
        targets = [Target(speaker=each) for each in with_proxies(slug, self._people.slugs)]
        own_request = asked_by is not None
        records = await self._begin(targets, own_request)
        if asked_by:  # They may have left a request, or a DM's name, and no message.
            await self._labels.remove_account(asked_by.username)
        return await self._erase(targets, records, own_request)

    async def delete_messages(self, place_id: int, platform_ids: Sequence[str]) -> None:
        if stored := await self._store.stored(place_id, platform_ids):
            targets = [Target(None, place_id, platform_id) for platform_id in stored]
            await self._erase(targets, await self._begin(targets))

    async def delete_place(self, place_id: int) -> None:
        """With its threads, which Discord deletes too."""
        known = self._places.known.values()
        targets = [Target(None, each.id) for each in known if place_id in (each.id, each.parent_id)]
        if targets:
            await self._erase(targets, await self._begin(targets))

    async def edit_message(self, place_id: int, platform_id: str, text: str) -> None:
        text = self._parts.secrets.redact(well_formed(text))
        turn = (await self._store.stored(place_id, [platform_id])).get(platform_id)
        if not turn or turn.text == text:
            return
        async with self._under_way(await self._begin([Target()]), self._within_reach({place_id})):
            traces = await self._trace(lambda tracer: tracer.edited(turn, text))
            changed = frozenset({turn.id, *traces.quoting})
            await self._tell_others(Erasing(changed, edit=(turn.text, text)))
            await self._store.unread_other_sources([turn.id])
            await self._remove(traces)
            await self._store.rewrite_turns([(turn.id, text)])
            await self._store.delete_citing([turn.id])
            await self._tidy_history(traces)
            await self._tidy_files()

    async def withdraw(self, replies: Sequence[Turn]) -> None:
        """Takes back replies, with what was learned from them. What they answered stays."""
        ids = [reply.id for reply in replies]
        place_ids = frozenset(reply.place_id for reply in replies)
        async with self._replies_paused(place_ids), self._one_at_a_time:
            changed_from = await self._trace(lambda tracer: tracer.search.earliest(ids))
            await self._tell_others(Erasing(frozenset(ids)))
            await self._store.unread_other_sources(ids)
            await self._store.delete_turns(ids)
            await self._store.delete_summaries(changed_from)
            self._parts.events.publish(TurnsRevised(place_ids))
            await self._recall.purge()
            await self._library.write()
            self._parts.events.publish(MemoriesChanged())

    async def _tell_others(self, erasing: Erasing) -> None:
        async def quoting(texts: Sequence[Written]) -> set[Written]:
            turns = await self._parts.history.turns.by_ids(erasing.turn_ids)
            staying = erasing.edit[1] if erasing.edit else ""
            return await self._trace(lambda tracer: tracer.quoting(turns, texts, staying))

        for erase in self.also:
            await erase(replace(erasing, quoting=quoting))

    async def _begin(self, targets: Sequence[Target], own_request: bool = False) -> list[int]:
        return await self._store.begin(targets, self._parts.clock.now(), own_request)

    async def _erase(
        self, targets: Sequence[Target], records: Sequence[int], own_request: bool = False
    ) -> Erased:
        slugs = [target.speaker for target in targets if target.speaker]
        place_ids = {target.place_id for target in targets if target.place_id is not None}
        # A name may be in any prompt. The view takes in places that appear meanwhile.
        paused = self._places.known.keys() if slugs else self._within_reach(place_ids)
        async with self._under_way(records, paused):
            files = sum(map(self._library.has_file, slugs))
            turns = await self._trace(lambda tracer: _turns_of(tracer, targets))
            names = await self._labels.names_of(slugs, turns, own_request)
            subjects = [f"people/{slug}" for slug in slugs]
            traces = await self._trace(lambda tracer: tracer.erased(turns, subjects, names))
            # The replies, and then what they answer.
            ids = list(dict.fromkeys([*traces.replies, *(turn.id for turn in turns)]))
            taken_back = frozenset({*ids, *traces.quoting})
            await self._tell_others(
                Erasing(taken_back, frozenset(slugs), lambda text: bool(names.find(text)))
            )
            if not slugs:  # Or else what others said of a person would be learned again.
                await self._store.unread_other_sources(ids)
            summaries = await self._remove(traces)
            await self._labels.remove_people(slugs, turns, names)
            await self._labels.remove_titles(
                [target.place_id for target in targets if not target.platform_id]
            )
            # Last, since all the rest is found from them.
            late = await _in_batches(self._store.delete_turns, ids)
            await self._tidy_history(traces)
            await self._tidy_files(slugs)
        messages = sum(turn.author is not None for turn in turns)
        erased = Erased(
            messages=messages,
            replies=len(ids) - messages,
            memories=len(traces.memories) + sum(late),
            summaries=summaries,
            files=files,
            trimmed=len(traces.trimmed),
        )
        log.info("%s", erased)
        return erased

    @asynccontextmanager
    async def _under_way(
        self, records: Sequence[int], paused: Collection[int]
    ) -> AsyncIterator[None]:
        async with self._replies_paused(paused), self._one_at_a_time:
            with no_full_collection():  # A trace makes a great many objects, and drops them all.
                yield
            await self._store.finish(records)
            await self._store.scrub()  # The record held a slug until now.

    def _within_reach(self, place_ids: Collection[int]) -> set[int]:
        """Where a prompt may hold what was typed in those places, under any permissions."""
        profile, known = self._parts.profile, self._places.known
        servers = {known[each].server_id for each in place_ids if each in known} - {None}
        reached = {*place_ids} | {
            place.id
            for place in known.values()
            if place.server_id in servers
            and (place.kind is not PlaceKind.VOICE or profile.subscriptions.covers(place))
        }
        return reached | {id for id, linked_to in profile.links.items() if linked_to in reached}

    async def _trace(self, read: Callable[[Tracer], Found]) -> Found:
        persona = self._parts.persona()
        common, connection = [persona.name, persona.text], self._parts.history.connection
        return await connection.read_aside(
            lambda db: read(Tracer(ErasureSearch(db, connection.familiar_id), persona.name, common))
        )

    async def _remove(self, traces: Traces) -> int:
        """Returns how many summaries went."""
        summaries = await self._store.delete_summaries(traces.changed_from, traces.summaries)
        await _in_batches(self._store.rewrite_turns, list(traces.trimmed.items()))
        await _in_batches(self._store.delete_memories, list(traces.memories))
        return summaries

    async def _tidy_history(self, traces: Traces) -> None:
        # Announced first, so that a summary or a memory that is being written is abandoned.
        place_ids = frozenset(room.place_id for room in traces.changed_from)
        self._parts.events.publish(TurnsRevised(place_ids))
        await self._store.delete_summaries(traces.changed_from, traces.summaries)
        await self._store.delete_last_prompts()
        await self._people.load()
        await self._recall.purge()
        await self._store.scrub()
        self._parts.events.publish(MemoriesChanged())

    async def _tidy_files(self, slugs: Sequence[str] = ()) -> None:
        try:
            for slug in slugs:
                await self._library.remove_person(slug)
            await self._library.write()
        finally:
            await self._labels.remove_from_files()


def _turns_of(tracer: Tracer, targets: Sequence[Target]) -> list[Turn]:
    return list({t.id: t for each in targets for t in tracer.search.turns_of(each)}.values())


async def _in_batches(
    write: Callable[[Sequence[Row]], Awaitable[Found]], rows: Sequence[Row]
) -> list[Found]:
    starts = range(0, len(rows), _ROWS_AT_A_TIME)
    return [await write(rows[start : start + _ROWS_AT_A_TIME]) for start in starts]
