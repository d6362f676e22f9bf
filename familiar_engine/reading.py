"""Opens a familiar's memory alone. The whole engine takes half as long again to import."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.config.secrets import Secrets
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.conversation.recorder import Recorder
from familiar_engine.domain.events import Events
from familiar_engine.domain.ports import Clock
from familiar_engine.logs import keep_log
from familiar_engine.memory.audiences import Audiences
from familiar_engine.memory.mind import Mind
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.providers.models import Models
from familiar_engine.store.history import open_history


def memory_parts(files: LiveFiles, recorder: Recorder, events: Events, clock: Clock) -> MemoryParts:
    profile, secrets, history = files.profile, files.secrets, recorder.history
    audiences = Audiences(history.places, profile)
    models = Models(profile, secrets, clock, meter=recorder)
    return MemoryParts(
        profile, secrets, lambda: files.persona, history, audiences, models, events, clock
    )


@asynccontextmanager
async def read_mind(data: DataFolder, folder: FamiliarFolder) -> AsyncIterator[Mind]:
    """It takes no lock, so it works beside a running familiar, and must only read."""
    events, clock = Events(), Clock()
    files = await asyncio.to_thread(lambda: LiveFiles(folder, Secrets(data.env_file), events))
    with keep_log(files.profile, files.secrets, events, clock):
        async with open_history(folder.history, folder.id) as history:
            parts = memory_parts(files, Recorder(history, files.profile, events), events, clock)
            mind = Mind(parts, replies_paused=lambda _: nullcontext())
            try:
                await mind.load(read_only=True)
                yield mind
            finally:
                await mind.recall.close()
