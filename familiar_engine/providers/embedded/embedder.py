"""Turns text into vectors, in a child process: loading a model would stall the event loop."""

import base64
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.providers.embedded.child import Child, ChildExitedError, inherited_environment
from familiar_engine.providers.embedded.embedding_catalog import ADVICE
from familiar_engine.providers.embedded.job_desk import JobDesk

# An answer must fit one line of the pipe.
LARGEST_BATCH = 16
_MOST_CHARACTERS = 2000
_SETTINGS = {"OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}


class Embedder:
    """Made by `start`. A vector has a signed byte for each dimension; only its direction counts."""

    def __init__(self, child: Child) -> None:
        self._desk = JobDesk(
            child, lambda: FamiliarError("The embedding model has stopped running.")
        )

    @classmethod
    async def start(cls, folder: Path) -> Self:
        """Returns once the model is loaded."""
        child = await Child.start(
            "embed", {"path": str(folder)}, inherited_environment() | _SETTINGS
        )
        try:
            await child.ready()
        except ChildExitedError as error:
            raise FamiliarError(
                f"Could not load {folder} ({error}). It is damaged, or of the wrong kind. {ADVICE}"
            ) from error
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
        await self._desk.stop()

    async def _ask(self, lane: str, texts: Sequence[str]) -> list[bytes]:
        cut = json.dumps([text[:_MOST_CHARACTERS] for text in texts])
        (answer,) = [each async for each in self._desk.ask(lane=lane, texts=cut)]
        return [base64.b64decode(vector) for vector in answer["vectors"].split()]
