"""Runs a command's work with no panel."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from familiar_engine.config.lock import InUseError
from familiar_engine.domain.errors import FamiliarError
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


@contextmanager
def if_in_use(advice: str) -> Iterator[None]:
    """Adds what to do about it, should another process have the familiar."""
    try:
        yield
    except InUseError as error:
        raise FamiliarError(f"{error} {advice}") from None
