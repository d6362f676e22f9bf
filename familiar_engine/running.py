"""Opens, starts and stops one familiar."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.config.lock import hold, was_killed
from familiar_engine.config.secrets import Secrets
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.domain.chat import CONSOLE
from familiar_engine.domain.events import Events
from familiar_engine.domain.interpreter import short_thread_turns
from familiar_engine.domain.ports import Clock
from familiar_engine.engine import Engine
from familiar_engine.logs import keep_log
from familiar_engine.platforms.discord.presence import show_sleep
from familiar_engine.store.history import open_history

log = logging.getLogger(__name__)


@asynccontextmanager
async def open_familiar(
    data: DataFolder, folder: FamiliarFolder, holder: str | None, clock: Clock | None = None
) -> AsyncIterator[Engine]:
    """The engine with nothing running, for a command that does one job.

    `holder` names this process to any other that wants the same familiar. With None it takes
    no lock, and must only read.
    """
    events, clock = Events(), clock or Clock()
    async with AsyncExitStack() as opened:
        if holder:
            opened.enter_context(hold(folder, holder))
        files = await asyncio.to_thread(lambda: LiveFiles(folder, Secrets(data.env_file), events))
        recent = opened.enter_context(keep_log(files.profile, files.secrets, events, clock))
        history = await opened.enter_async_context(open_history(folder.history, folder.id))
        engine = Engine(files, history, events, recent, clock)
        opened.push_async_callback(engine.models.close)
        opened.push_async_callback(engine.mind.recall.close)
        await engine.cast.load()  # Before an interrupted erasure is finished.
        await engine.rhythm.load()
        opened.push_async_callback(engine.rhythm.close)
        await engine.mind.load(read_only=not holder)
        if holder:
            await history.places.remember(CONSOLE)
        yield engine


@asynccontextmanager
async def run_familiar(
    data: DataFolder,
    folder: FamiliarFolder,
    holder: str,
    *,
    on_discord: bool = True,
    clock: Clock | None = None,
) -> AsyncIterator[Engine]:
    has_crashed = was_killed(folder)
    async with open_familiar(data, folder, holder, clock) as engine, AsyncExitStack() as running:
        running.enter_context(short_thread_turns())
        await engine.inbox.note_interrupted(by_crash=has_crashed)
        log.info("%s started", folder.id)
        for problem in engine.files.problems:
            log.warning("%s", problem)

        # Undone in reverse: nothing new arrives, then replies end, then their models.
        tasks = engine.upkeep
        running.push_async_callback(engine.inbox.close)
        running.push_async_callback(engine.stage.close)
        running.push_async_callback(engine.calls.end)
        running.push_async_callback(engine.rhythm.close)
        running.push_async_callback(tasks.cancel)
        # Ends first, so that a full disk cannot hold up the stop.
        patience = engine.history.connection.patient(partial(tasks.report, "The database"))
        await running.enter_async_context(patience)
        tasks.keep(engine.files.watch, "Watching the files")
        tasks.keep(engine.follow_files, "Following the files")
        engine.mind.start(tasks)
        tasks.keep(engine.idling.run, "Freeing what is idle")
        tasks.keep(engine.rhythm.run, "Keeping time")
        if on_discord:
            tasks.keep(engine.discord.run, "The connection to Discord")
            tasks.keep(engine.twitch.connection.run, "The connection to Twitch")
            tasks.keep(engine.account.run, "Keeping its profile")
            presence = partial(show_sleep, engine.discord, engine.rhythm.sleep, engine.events)
            tasks.keep(presence, "Showing its sleep")
        yield engine
