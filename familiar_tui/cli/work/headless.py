"""Runs the engine for `familiar run` and `familiar chat`."""

import asyncio
import logging
import sys
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.config.lock import InUseError
from familiar_engine.config.secrets import discord_token_names
from familiar_engine.domain.chat import TurnState
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.events import Event, Link, LinkChanged, TurnRecorded
from familiar_engine.logs import SafeFormatter
from familiar_engine.running import run_familiar
from familiar_tui.cli.common import notice, result
from familiar_tui.cli.work.downloads import prepare_model
from familiar_tui.cli.work.typed_lines import input_lines
from familiar_tui.signals import on_sigterm

Result = TypeVar("Result")


def run_until_stopped(work: Coroutine[Any, Any, Result]) -> Result | None:
    """None if Ctrl-C or SIGTERM ended it, after an orderly stop."""

    async def stoppable() -> Result:
        loop, task = asyncio.get_running_loop(), asyncio.ensure_future(work)
        # Once only: a second cancellation would cut the orderly stop short.
        on_sigterm(loop, lambda: task.cancelling() or task.cancel())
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
        await prepare_model(engine)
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
            await prepare_model(engine)
            place = engine.console.place(channel, server)
            if place.server_id != server:
                audience = f"open to server {place.server_id}" if place.server_id else "private"
                notice(f"Channel {channel} is known as {audience}, and stays so.")
            if sys.stdin.isatty():
                notice(f"Talking to {engine.name} in {place.label}. Ctrl-D ends it.")
            engine.events.listen(show)
            async for line in input_lines():
                try:
                    await engine.console.say(name or engine.settings.operator_name, line, place)
                except FamiliarError as error:
                    failures += 1
                    notice(error)
                await engine.inbox.wait_until_idle()
    except InUseError as error:
        raise FamiliarError(f"{error} In the panel, talk to it in the Live pane.") from None
    return not failures
