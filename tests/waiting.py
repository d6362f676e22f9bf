"""Waiting for what happens on a socket or a thread."""

import asyncio
import inspect
import os
from contextlib import suppress

import psutil

PATIENCE_S = float(os.environ.get("FAMILIAR_TEST_PATIENCE_S", 40))


async def until(condition):
    """Returns the first true result. The limit only ends a test that has already failed."""
    async with asyncio.timeout(PATIENCE_S):
        pause_s = 0.0
        while True:
            result = condition()
            if result := await result if inspect.isawaitable(result) else result:
                return result
            await asyncio.sleep(pause_s := min(pause_s + 0.002, 0.05))  # Asking costs time too.


def child_processes(recursive=False):
    """Without the fork server that another test may have left in this process."""
    found = []
    for child in psutil.Process().children(recursive):
        with suppress(psutil.NoSuchProcess):
            found += [] if "multiprocessing" in " ".join(child.cmdline()) else [child]
    return found
