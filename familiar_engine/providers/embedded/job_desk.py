"""Gives a child process numbered jobs, so that each caller gets the answers to its own."""

import asyncio
import itertools
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from typing import Any

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.providers.embedded.child import Child, ChildExitedError


class JobDesk:
    """`gone` makes the error for a job that the child did not live to finish."""

    def __init__(self, child: Child, gone: Callable[[], FamiliarError]) -> None:
        self._child = child
        self._gone = gone
        self._numbers = itertools.count()
        self._inboxes: dict[int, asyncio.Queue[dict[str, Any] | None]] = {}
        self._delivering = asyncio.create_task(self._deliver())

    @property
    def running(self) -> bool:
        return self._child.running and not self._delivering.done()

    async def ask(self, **job: str) -> AsyncGenerator[dict[str, Any], None]:
        """The job's answers, up to one that says `ended`. Closing it early calls the job off."""
        if not self.running:
            raise self._gone()
        number = next(self._numbers)
        inbox = self._inboxes[number] = asyncio.Queue()
        self._child.send(job=number, **job)
        has_ended = False
        try:
            while not has_ended:
                if not (answer := await inbox.get()):
                    raise self._gone()
                has_ended = "ended" in answer
                yield answer
        finally:
            del self._inboxes[number]
            if not has_ended:
                self._child.send(cancel=number)

    async def stop(self) -> None:
        """Returns once the model's memory is free. Safe to call again."""
        await self._child.stop()
        await asyncio.wait([self._delivering])

    async def _deliver(self) -> None:
        try:
            with suppress(ChildExitedError, FamiliarError):
                while True:
                    answer = await self._child.receive()
                    if inbox := self._inboxes.get(answer["job"]):
                        inbox.put_nowait(answer)
        finally:
            for inbox in self._inboxes.values():
                inbox.put_nowait(None)
