"""The real command, with each stall of its event loop written down until SIGUSR1."""

import asyncio
import os
import runpy
import signal
import time

_TICK_S = 0.005
_WORTH_NOTING_S = 0.01


def main():
    run_forever, stopped = asyncio.BaseEventLoop.run_forever, []
    stalls = os.open(os.environ["BENCHMARK_STALLS"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def tick(loop, last):
        now = time.perf_counter()
        if (late := now - last - _TICK_S) > _WORTH_NOTING_S:
            os.write(stalls, f"{now} {late * 1000}\n".encode())
        if not stopped:
            loop.call_later(_TICK_S, tick, loop, now)

    def watch_the_first(loop):
        asyncio.BaseEventLoop.run_forever = run_forever
        loop.call_soon(tick, loop, time.perf_counter())
        run_forever(loop)

    asyncio.BaseEventLoop.run_forever = watch_the_first
    signal.signal(signal.SIGUSR1, lambda *_: stopped.append(True))
    runpy.run_module("tests.standins.familiar_on_loopback")


if __name__ == "__main__":
    main()
