"""Runs the engine for `familiar run` and `familiar chat`."""

import asyncio
import logging
import signal
import sys
import threading
from collections.abc import AsyncIterator, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

import click
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.config.lock import InUseError
from familiar_engine.config.secrets import discord_token_names
from familiar_engine.domain.calls import Slot
from familiar_engine.domain.chat import TurnState
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.events import Event, Link, LinkChanged, TurnRecorded
from familiar_engine.engine import Engine, run_familiar
from familiar_engine.logs import SafeFormatter
from familiar_engine.providers.embedded.catalog import OFFERS, is_file_name, model_file
from familiar_engine.providers.embedded.download import download
from familiar_tui.cli.common import notice, result
from familiar_tui.wording import size

Result = TypeVar("Result")


def run_until_stopped(work: Coroutine[Any, Any, Result]) -> Result | None:
    """None if Ctrl-C or SIGTERM ended it, after an orderly stop."""

    async def stoppable() -> Result:
        loop, task = asyncio.get_running_loop(), asyncio.ensure_future(work)
        signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(task.cancel))
        return await task

    with suppress(KeyboardInterrupt, asyncio.CancelledError):
        return asyncio.run(stoppable())
    return None


async def serve(data: DataFolder, folder: FamiliarFolder) -> None:
    async with run_familiar(data, folder, "`familiar run`") as engine:
        if not engine.discord.token:
            names = " or ".join(reversed(discord_token_names(folder.id)))
            raise FamiliarError(f"There is no Discord token. Set {names} in {data.env_file}.")
        refusals: asyncio.Queue[str] = asyncio.Queue()

        def note_refusal(event: Event) -> None:
            if isinstance(event, LinkChanged) and event.link is Link.FAILED:
                refusals.put_nowait(event.trouble)

        engine.events.listen(note_refusal)
        await _prepare(engine)
        to_stderr = logging.StreamHandler()
        to_stderr.setFormatter(SafeFormatter(engine.files.secrets))
        # A refusal is printed once, as the error that ends the command.
        to_stderr.addFilter(lambda _: engine.discord.status.link is not Link.FAILED)
        logging.getLogger().addHandler(to_stderr)
        # With nobody at a panel to mend it, a refusal is best told to the service manager.
        raise FamiliarError(await refusals.get())


async def converse(
    data: DataFolder, folder: FamiliarFolder, channel: int, server: int | None, name: str
) -> bool:
    """Whether every line was answered."""
    failures = 0

    def show(event: Event) -> None:
        nonlocal failures
        if isinstance(event, TurnRecorded) and event.turn.place_id == channel:
            if not event.turn.author:
                result(event.turn.text)
            elif event.turn.state in (TurnState.FAILED, TurnState.HELD):
                failures += 1
                notice(f"Not answered, but kept: {event.turn.reason}")

    try:
        async with run_familiar(data, folder, "`familiar chat`", on_discord=False) as engine:
            await _prepare(engine)
            place = engine.console.place(channel, server)
            if place.server_id != server:
                audience = f"open to server {place.server_id}" if place.server_id else "private"
                notice(f"Channel {channel} is known as {audience}, and stays so.")
            if sys.stdin.isatty():
                notice(f"Talking to {engine.name} in {place.label}. Ctrl-D ends it.")
            engine.events.listen(show)
            async for line in _input_lines():
                try:
                    await engine.console.say(name or engine.settings.operator_name, line, place)
                except FamiliarError as error:
                    failures += 1
                    notice(error)
                await engine.inbox.wait_until_idle()
    except InUseError as error:
        raise FamiliarError(f"{error} In the panel, talk to it in the Live pane.") from None
    return not failures


async def _prepare(engine: Engine) -> None:
    """Reports on the files, and fetches the embedded model if replies will need it."""
    for problem in engine.files.problems:
        notice(problem)
    target = engine.models.targets(Slot.MAIN_PROSE)[0]
    name = target.model.name
    if target.missing_key:
        notice(f"There is no {target.missing_key}, so {target.model.short} stands in.")
    if not target.is_embedded or is_file_name(name) or model_file(name):
        return
    sizes = [f" ({size(offer.download_bytes)})" for offer in OFFERS if offer.name == name]
    what = f"{name}{''.join(sizes)}"
    if sys.stdin.isatty() and not await _confirm(f"Download {what}?"):
        raise FamiliarError("There is no model to answer. Run `familiar` to choose one.")
    notice(f"Downloading {what}. It is safe to interrupt.")
    columns = ("{task.description}", BarColumn(), DownloadColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("starting", total=None)
        await download(
            name,
            lambda at: bar.update(task, description=at.stage, completed=at.done, total=at.total),
        )


async def _confirm(question: str) -> bool:
    click.echo(f"{question} [y/N] ", err=True, nl=False)
    return (await _read_line()).strip().casefold() in ("y", "yes")


async def _input_lines() -> AsyncIterator[str]:
    while line := await _read_line():
        if text := line.removeprefix("\ufeff").strip():
            yield text


async def _read_line() -> str:
    """On a daemon thread: one of asyncio's, blocked in a read, would keep the process alive."""
    line: Future[str] = Future()
    line.set_running_or_notify_cancel()

    def read() -> None:
        try:
            line.set_result(sys.stdin.readline())
        except UnicodeDecodeError:
            line.set_exception(FamiliarError("The input is not UTF-8 text."))

    threading.Thread(target=read, daemon=True).start()
    return await asyncio.wrap_future(line)
