"""One familiar's history.db, table by table."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from familiar_engine.store.calls import Calls, LastPrompts
from familiar_engine.store.database import Connection
from familiar_engine.store.memories import Memories
from familiar_engine.store.places import Places
from familiar_engine.store.scenes import Scenes
from familiar_engine.store.summaries import Summaries
from familiar_engine.store.turns import Turns
from familiar_engine.store.unheard import Unheard


@dataclass(frozen=True, slots=True)
class History:
    places: Places
    turns: Turns
    calls: Calls
    last_prompts: LastPrompts
    unheard: Unheard
    memories: Memories
    summaries: Summaries
    scenes: Scenes
    # For the repositories that only one part of the engine uses.
    connection: Connection


@asynccontextmanager
async def open_history(path: Path, familiar_id: str) -> AsyncIterator[History]:
    async with Connection(path, familiar_id).opened() as connection:
        places, unheard = Places(connection), Unheard(connection)
        await places.load()
        await unheard.load()
        yield History(
            places,
            Turns(connection),
            Calls(connection),
            LastPrompts(connection),
            unheard,
            Memories(connection),
            Summaries(connection),
            Scenes(connection),
            connection,
        )
