"""Background work with an owner who waits for it to end."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.ports import Clock

log = logging.getLogger(__name__)

FIRST_REST_S = 1
LONGEST_REST_S = 300
RECOVERED_AFTER_S = 30


class Tasks:
    """Unlike a TaskGroup, one task's failure is logged and leaves the others running."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, object], name: str) -> asyncio.Task[Any]:
        task = asyncio.create_task(work, name=name)
        self._running.add(task)
        task.add_done_callback(self._finished)
        return task

    async def wait(self) -> None:
        while unfinished := [task for task in self._running if not task.done()]:
            await asyncio.wait(unfinished)

    async def cancel(self) -> None:
        for task in self._running:
            task.cancel()
        await self.wait()

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("%s failed", task.get_name(), exc_info=error)


class Upkeep(Tasks):
    """Work that should last as long as the familiar runs, and what is wrong with it."""

    def __init__(self, clock: Clock, on_change: Callable[[], object]) -> None:
        super().__init__()
        self._clock = clock
        self._on_change = on_change
        self._troubles: dict[str, str] = {}

    @property
    def troubles(self) -> list[str]:
        return list(self._troubles.values())

    def keep(self, work: Callable[[], Awaitable[object]], name: str) -> None:
        """Starts it again whenever it fails, after a rest that doubles."""
        self.start(self._keep(work, name), name)

    def report(self, subject: str, trouble: str) -> None:
        """An empty trouble says that it is over."""
        if trouble == self._troubles.get(subject, ""):
            return
        if trouble:
            self._troubles[subject] = trouble
            log.warning("%s", trouble)
        else:
            del self._troubles[subject]
            log.info("%s works again", subject)
        self._on_change()

    async def _keep(self, work: Callable[[], Awaitable[object]], name: str) -> None:
        rest_s, keeper = FIRST_REST_S, asyncio.current_task()
        while True:
            recovery = name in self._troubles and self.start(self._recover(name), name)
            try:
                await work()
                return
            except Exception as error:
                if keeper and keeper.cancelling():  # It failed on its way out.
                    raise
                rest_s = min(rest_s * 2, LONGEST_REST_S) if name in self._troubles else FIRST_REST_S
                self.report(name, f"{name} stopped, and will start again: {_cause(error, name)}")
            finally:
                if recovery:
                    recovery.cancel()
            await self._clock.sleep(rest_s)

    async def _recover(self, name: str) -> None:
        await self._clock.sleep(RECOVERED_AFTER_S)
        self.report(name, "")


def _cause(error: Exception, name: str) -> str:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, FamiliarError):
        return str(error)
    log.error("%s failed", name, exc_info=error)
    return f"{type(error).__name__}; the log has the details."
