"""A service manager's request to stop."""

import asyncio
import signal
from collections.abc import Callable


def on_sigterm(loop: asyncio.AbstractEventLoop, stop: Callable[[], object]) -> None:
    # Not `loop.add_signal_handler`, which Windows lacks.
    signal.signal(signal.SIGTERM, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stop))
