"""A clock that moves only when a test moves it."""

import asyncio
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

from familiar_engine.domain.ports import Clock
from tests.waiting import until

START = datetime(2025, 6, 1, 12, tzinfo=UTC)


class ManualClock(Clock):
    def __init__(self):
        self.elapsed_s = 0.0
        self._alarms = []

    def now(self):
        return START + timedelta(seconds=self.elapsed_s)

    def monotonic(self):
        return self.elapsed_s

    async def sleep(self, seconds):
        if seconds <= 0:
            return
        woken = asyncio.Event()
        async with self._alarm(seconds, woken.set):
            await woken.wait()

    @asynccontextmanager
    async def timeout(self, seconds):
        async with (
            asyncio.timeout(None) as limit,
            self._alarm(seconds, lambda: limit.expired() or limit.reschedule(0)),
        ):
            yield

    def advance(self, seconds):
        self.elapsed_s += seconds
        for due_s, ring in self._alarms:
            if due_s <= self.elapsed_s:
                ring()

    async def pass_wait_of(self, seconds):
        """Lets the time pass, once something is waiting for exactly that long."""
        await until(lambda: any(due_s == self.elapsed_s + seconds for due_s, _ in self._alarms))
        self.advance(seconds)

    @asynccontextmanager
    async def _alarm(self, seconds, ring):
        alarm = (self.elapsed_s + seconds, ring)
        self._alarms.append(alarm)
        try:
            yield
        finally:
            self._alarms.remove(alarm)
