"""A speech model in a child process, which does numbered jobs one after another."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any, Self

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.speech import SpeechError
from familiar_engine.providers.embedded.child import Child, ChildExitedError, inherited_environment
from familiar_engine.providers.embedded.job_desk import JobDesk
from familiar_engine.providers.embedded.speech_catalog import SpeechModel

# Threads that spin while they wait would take the cores from the other models.
_SETTINGS = {
    "OMP_WAIT_POLICY": "PASSIVE",
    "OPENBLAS_NUM_THREADS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}
_SIGKILL = -9


class SpeechChild(JobDesk):
    """Made by `start`."""

    def __init__(self, title: str, child: Child) -> None:
        super().__init__(child, lambda: SpeechError(f"{title} has stopped running.", passing=True))
        self._title = title

    @classmethod
    async def start(cls, worker: str, model: SpeechModel, **options: str) -> Self:
        """Returns once the model is loaded."""
        try:
            path = model.require_path()
            environment = inherited_environment("OMP_*", "CT2_*") | _SETTINGS
            child = await Child.start(worker, {"path": str(path), **options}, environment)
            await child.ready()
        except FamiliarError as error:
            raise SpeechError(str(error)) from error
        except ChildExitedError as error:
            if error.code == _SIGKILL:
                advice = "There may be too little memory: close other programs."
            else:
                advice = "It is damaged, or of the wrong kind. Download it again or choose another."
            raise SpeechError(f"Could not load {path} ({error}). {advice}") from error
        return cls(model.title, child)

    async def ask(self, **job: str) -> AsyncGenerator[dict[str, Any], None]:
        async with aclosing(super().ask(**job)) as answers:
            async for answer in answers:
                if "failure" in answer:
                    raise SpeechError(f"{self._title} failed ({answer['failure']}).")
                if "ended" not in answer:
                    yield answer
