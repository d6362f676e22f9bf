"""A speech model in a child process, which does numbered jobs one after another."""

import asyncio
import itertools
from collections.abc import AsyncGenerator
from typing import Any, Self

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.speech import SpeechError
from familiar_engine.providers.embedded.child import Child, ChildExitedError, inherited_environment
from familiar_engine.providers.embedded.speech_catalog import SpeechModel

# Threads that spin while they wait would take the cores from the other models.
_SETTINGS = {
    "OMP_WAIT_POLICY": "PASSIVE",
    "OPENBLAS_NUM_THREADS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}
_SIGKILL = -9


class SpeechChild:
    """Made by `start`. Each caller gets the answers to its own job, whatever the others do."""

    def __init__(self, title: str, child: Child) -> None:
        self._title = title
        self._child = child
        self._numbers = itertools.count()
        self._inboxes: dict[int, asyncio.Queue[dict[str, Any] | None]] = {}
        self._delivering = asyncio.create_task(self._deliver())

    @classmethod
    async def start(cls, worker: str, model: SpeechModel, **options: str) -> Self:
        """Returns once the model is loaded."""
        try:
            path = model.require_path()
            environment = inherited_environment("OMP_*", "CT2_*") | _SETTINGS
            child = await Child.start(worker, {"path": str(path), **options}, environment)
            try:
                await child.receive()
            except BaseException:
                await child.stop()
                raise
        except FamiliarError as error:
            raise SpeechError(str(error)) from error
        except ChildExitedError as error:
            if error.code == _SIGKILL:
                advice = "There may be too little memory: close other programs."
            else:
                advice = "It is damaged, or of the wrong kind. Download it again or choose another."
            raise SpeechError(f"Could not load {path} ({error}). {advice}") from error
        return cls(model.title, child)

    @property
    def running(self) -> bool:
        return self._child.running and not self._delivering.done()

    async def ask(self, **job: str) -> AsyncGenerator[dict[str, Any], None]:
        """The job's answers as they come. Closing it early calls the job off."""
        if not self.running:
            raise self._gone()
        number = next(self._numbers)
        inbox = self._inboxes[number] = asyncio.Queue()
        self._child.send(job=number, **job)
        ended = False
        try:
            while (answer := await inbox.get()) and "ended" not in answer:
                yield answer
            ended = True
        finally:
            del self._inboxes[number]
            if not ended:
                self._child.send(cancel=number)
        if answer is None:
            raise self._gone()
        if "failure" in answer:
            raise SpeechError(f"{self._title} failed ({answer['failure']}).")

    async def stop(self) -> None:
        """Returns once the model's memory is free. Safe to call again."""
        await self._child.stop()
        await asyncio.wait([self._delivering])

    async def _deliver(self) -> None:
        try:
            while True:
                answer = await self._child.receive()
                if inbox := self._inboxes.get(answer["job"]):
                    inbox.put_nowait(answer)
        except (ChildExitedError, FamiliarError):
            pass
        finally:
            for inbox in self._inboxes.values():
                inbox.put_nowait(None)

    def _gone(self) -> SpeechError:
        return SpeechError(f"{self._title} has stopped running.", passing=True)
