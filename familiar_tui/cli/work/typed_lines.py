"""What the operator types, read without blocking the loop."""

import asyncio
import sys
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from typing import TextIO

import click

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.text import printable

_TERMINAL = "CONIN$" if sys.platform == "win32" else "/dev/tty"


async def ask(question: str) -> bool | None:
    """None if nobody is there to answer. Piped input is left unread, for the command itself."""
    if not (terminal := _terminal()):
        return None
    return (await _prompted(f"{question} [y/N] ", terminal)).strip().casefold() in ("y", "yes")


async def confirm(question: str, *, otherwise: str) -> None:
    """Raises unless the answer is yes. `otherwise` says what has then not been done."""
    require_terminal(otherwise=otherwise)
    if not await ask(question):
        raise FamiliarError(f"{otherwise}.")


def require_terminal(*, otherwise: str) -> None:
    if not _terminal():
        raise FamiliarError(f"{otherwise}: there is no terminal to ask at. Add --yes.")


async def input_lines(prompt: str) -> AsyncIterator[str]:
    """Those that are not blank. Only a terminal gets the prompt."""
    while line := await (_prompted(prompt, sys.stdin) if sys.stdin.isatty() else read_line()):
        if text := line.removeprefix("\ufeff").strip():
            yield text


async def read_line(source: TextIO | None = None) -> str:
    """On a daemon thread: one of asyncio's, blocked in a read, would keep the process alive."""
    line: Future[str] = Future()
    line.set_running_or_notify_cancel()

    def read() -> None:
        try:
            line.set_result((source or sys.stdin).readline())
        except UnicodeDecodeError:
            line.set_exception(FamiliarError("The input is not UTF-8 text."))
        except OSError as error:
            line.set_exception(FamiliarError(f"The input cannot be read ({error.strerror})."))

    threading.Thread(target=read, daemon=True).start()
    return await asyncio.wrap_future(line)


async def _prompted(prompt: str, terminal: TextIO) -> str:
    click.echo(printable(prompt), err=True, nl=False)
    line = ""
    try:
        return (line := await read_line(terminal))
    finally:
        if not line.endswith("\n"):  # Ctrl-C or Ctrl-D, after which the shell needs a fresh line.
            click.echo(err=True)


def _terminal() -> TextIO | None:
    if sys.stdin.isatty():
        return sys.stdin
    return _behind_the_pipe() if sys.stderr.isatty() else None


@cache
def _behind_the_pipe() -> TextIO | None:
    """Never closed, since that would wait for a read that Ctrl-C has left behind."""
    try:
        return Path(_TERMINAL).open(errors="replace")
    except OSError:
        return None
