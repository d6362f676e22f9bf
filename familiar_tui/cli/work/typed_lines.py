"""Standard input, read without blocking the loop."""

import asyncio
import sys
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future

import click

from familiar_engine.domain.errors import FamiliarError


async def confirm(question: str) -> bool:
    click.echo(f"{question} [y/N] ", err=True, nl=False)
    return (await read_line()).strip().casefold() in ("y", "yes")


async def input_lines() -> AsyncIterator[str]:
    while line := await read_line():
        if text := line.removeprefix("\ufeff").strip():
            yield text


async def read_line() -> str:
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
