"""What a sound card and files in its place share: their frames, and a thread of their own."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from familiar_engine.domain.speech import FRAME_S, HEARING_RATE, SPOKEN_FRAME_BYTES

HEARD_FRAME_BYTES = 2 * round(HEARING_RATE * FRAME_S)
SPOKEN_SILENCE = bytes(SPOKEN_FRAME_BYTES)

OnLoop = Callable[[Callable[[], object]], None]


async def run_in_own_thread(work: Callable[[OnLoop, threading.Event], None]) -> None:
    """Runs `work(on_loop, stop)`, and ends only when it has let go of its devices or files.

    What it hands to `on_loop` is called in this task, so that errors reach the caller.
    """
    loop, stop = asyncio.get_running_loop(), threading.Event()
    calls: asyncio.Queue[Callable[[], object] | None] = asyncio.Queue()

    def on_loop(call: Callable[[], object]) -> None:
        loop.call_soon_threadsafe(calls.put_nowait, call)

    # The loop's own pool is small, and may be busy with models.
    pool = ThreadPoolExecutor(1, "sound")
    working = loop.run_in_executor(pool, work, on_loop, stop)
    pool.shutdown(wait=False)
    working.add_done_callback(lambda _: calls.put_nowait(None))
    try:
        while not stop.is_set() and (call := await calls.get()):
            call()
    except BaseException:
        stop.set()
        with suppress(Exception):  # The first reason to stop is the one to report.
            await asyncio.shield(working)
        raise
    await asyncio.shield(working)
