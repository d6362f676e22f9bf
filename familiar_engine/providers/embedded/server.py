"""One loaded model behind an OpenAI-style endpoint on the loopback interface."""

import re
import secrets
from pathlib import Path
from typing import Self

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.providers.embedded import catalog
from familiar_engine.providers.embedded.child import Child, ChildExitedError, inherited_environment

_COMPUTE_VARIABLES = ("OMP_*", "GGML_*", "CUDA_VISIBLE_DEVICES")
_LOGGED_ERROR = re.compile(r"[\d.]+ E +(?:\w+: +)*(.+)")
_OUT_OF_MEMORY = re.compile(r"(failed|unable) to allocate|bad_alloc|out of memory", re.IGNORECASE)
_SIGILL, _SIGKILL, _WINDOWS_ILLEGAL_INSTRUCTION = -4, -9, 0xC000001D


class EmbeddedServer:
    """Made by `start`. `context_tokens` bounds a prompt and its reply together."""

    def __init__(
        self, name: str, api_base: str, api_key: str, context_tokens: int, child: Child
    ) -> None:
        self.name = name
        self.api_base = api_base
        self.api_key = api_key
        self.context_tokens = context_tokens
        self._child = child

    @classmethod
    async def start(cls, name: str) -> Self:
        """Loads a model that is already on disk, and returns once it can answer."""
        path = catalog.model_file(name)
        if path is None:
            if catalog.is_file_name(name):
                raise catalog.missing_file(name)
            catalog.split_hub_name(name)
            raise FamiliarError(f"The model {name} is not on this machine yet. Download it first.")

        api_key = secrets.token_urlsafe(32)
        # Threads that spin while they wait halve the speed beside any other busy program.
        environment = inherited_environment(*_COMPUTE_VARIABLES) | {"OMP_WAIT_POLICY": "PASSIVE"}
        child = await Child.start("serve", {"path": str(path), "api_key": api_key}, environment)
        try:
            ready = await child.ready()
        except ChildExitedError as error:
            raise FamiliarError(_explain(path, error)) from error
        return cls(name, f"{ready['address']}/v1", api_key, ready["context_tokens"], child)

    @property
    def running(self) -> bool:
        return self._child.running

    async def stop(self) -> None:
        """Returns once the model's memory is free. Safe to call again."""
        await self._child.stop()


def _explain(path: Path, failure: ChildExitedError) -> str:
    if failure.code in (_SIGILL, _WINDOWS_ILLEGAL_INSTRUCTION):
        return (
            "This processor lacks instructions that the embedded model needs. "
            "Use a hosted model, or one served by Ollama."
        )
    if failure.code == _SIGKILL or any(map(_OUT_OF_MEMORY.search, failure.lines)):
        return (
            f"There seems to be too little memory to load {path}. "
            "Close other programs, or choose a smaller model."
        )
    # llama.cpp logs the cause first, and then each caller's failure.
    logged = (match[1] for match in map(_LOGGED_ERROR.match, failure.lines) if match)
    return (
        f"Could not load {path} ({next(logged, failure)}). The file is damaged, or is not a GGUF "
        "chat model that llama.cpp knows. Delete it and download it again, or choose another."
    )
