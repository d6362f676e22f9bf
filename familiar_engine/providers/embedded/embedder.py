"""Turns text into vectors, in a child process: loading a model would stall the event loop."""

import asyncio
import base64
import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.providers.embedded.child import Child, ChildExitedError, inherited_environment
from familiar_engine.providers.embedded.embedding_catalog import ADVICE

# An answer must fit one line of the pipe.
LARGEST_BATCH = 16
_MOST_CHARACTERS = 2000
_SETTINGS = {"OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}


class Embedder:
    """Made by `start`. A vector has a signed byte for each dimension; only its direction counts."""

    def __init__(self, child: Child) -> None:
        self._child = child
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[str | None]] = {}
        self._delivering = asyncio.create_task(self._deliver())

    @classmethod
    async def start(cls, folder: Path) -> Self:
        """Returns once the model is loaded."""
        child = await Child.start(
            "embed", {"path": str(folder)}, inherited_environment() | _SETTINGS
        )
        try:
            await child.receive()
        except BaseException as error:
            await child.stop()
            if isinstance(error, ChildExitedError):
                raise FamiliarError(
                    f"Could not load {folder} ({error}). It is damaged, or of the wrong kind. "
                    f"{ADVICE}"
                ) from error
            raise
        return cls(child)

    async def embed_query(self, text: str) -> bytes:
        """Never waits behind `embed`."""
        return (await self._ask("query", [text]))[0]

    async def embed(self, texts: Sequence[str]) -> list[bytes]:
        vectors = []
        for start in range(0, len(texts), LARGEST_BATCH):
            vectors += await self._ask("background", texts[start : start + LARGEST_BATCH])
        return vectors

    async def stop(self) -> None:
        await self._child.stop()
        await asyncio.wait([self._delivering])

    async def _ask(self, lane: str, texts: Sequence[str]) -> list[bytes]:
        answer = None
        if not self._delivering.done():
            number = next(self._numbers)
            waiting = self._waiting[number] = asyncio.get_running_loop().create_future()
            cut = [text[:_MOST_CHARACTERS] for text in texts]
            self._child.send(job=number, lane=lane, texts=json.dumps(cut))
            answer = await waiting
        if answer is None:
            raise FamiliarError("The embedding model has stopped running.")
        return [base64.b64decode(vector) for vector in answer.split()]

    async def _deliver(self) -> None:
        try:
            while True:
                answer = await self._child.receive()
                if not (waiting := self._waiting.pop(answer["job"])).done():
                    waiting.set_result(answer["vectors"])
        except (ChildExitedError, FamiliarError):
            pass
        finally:
            for waiting in self._waiting.values():
                if not waiting.done():
                    waiting.set_result(None)
