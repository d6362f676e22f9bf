"""Waiting for what happens on a socket or a thread."""

import asyncio
import inspect
import os

PATIENCE_S = float(os.environ.get("FAMILIAR_TEST_PATIENCE_S", 40))


async def until(condition):
    """Returns the first true result. The limit only ends a test that has already failed."""
    async with asyncio.timeout(PATIENCE_S):
        while True:
            result = condition()
            if result := await result if inspect.isawaitable(result) else result:
                return result
            await asyncio.sleep(0.005)
