"""The embedding model that the settings name: fetched, loaded, and done without."""

import asyncio
import logging
from collections.abc import Callable, Sequence

import numpy as np

from familiar_engine.config.profile import Profile
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.memory.recall.vectors import Sense, unit_rows
from familiar_engine.providers.embedded.download import Progress, download_embedder
from familiar_engine.providers.embedded.embedder import Embedder
from familiar_engine.providers.embedded.embedding_catalog import embedder_folder, onnx_in

log = logging.getLogger(__name__)

_UNRELATED = (
    "The bus was late again this morning.",
    "Which wine goes with mushroom soup?",
    "My sister has started learning the oboe.",
    "That patch broke the login page, sorry",
    "Do otters hibernate?",
    "We repainted the hallway green.",
)
_QUERY_PATIENCE_S = 2


class Meaning:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._embedder: Embedder | None = None
        self._loaded = ""
        self._unrelated = 0.0
        self._reason = "the embedding model is not loaded yet."

    @property
    def wanted(self) -> str:
        return self._profile.settings.memory.embedding_model.strip()

    @property
    def model(self) -> str:
        """The one in use, if any."""
        return self._loaded if self._loaded == self.wanted else ""

    @property
    def trouble(self) -> str:
        is_missing = self.wanted and not self.model
        return f"Recall goes by words alone: {self._reason}" if is_missing else ""

    async def load(self, on_download: Callable[[Progress], None] | None) -> None:
        """With no `on_download` nothing is downloaded. A failure is told in `trouble`."""
        if (name := self.wanted) == self._loaded:
            return
        await self.close()
        if not name:
            return
        try:
            folder = await asyncio.to_thread(embedder_folder, name)
            if not await asyncio.to_thread(onnx_in, folder):
                self._reason = f"{name} is not downloaded yet."
                if not on_download:
                    return
                await download_embedder(name, folder, on_download)
            self._embedder = await Embedder.start(folder)
            samples = await self._embedder.embed(_UNRELATED)
        except FamiliarError as error:
            await self._give_up(error)
            return
        rows = unit_rows(samples, len(samples[0]))
        cosines = np.einsum("ik,jk->ij", rows, rows)[np.triu_indices(len(rows), 1)]
        self._unrelated = float(np.clip(cosines.mean(), 0, 0.99))
        self._loaded = name

    async def sense_of(self, query: str) -> Sense | None:
        if not (self._embedder and (model := self.model)):
            return None
        try:
            async with asyncio.timeout(_QUERY_PATIENCE_S):
                vector = await self._embedder.embed_query(query)
        except TimeoutError:
            return None
        except FamiliarError as error:
            await self._give_up(error)
            return None
        return Sense(model, unit_rows([vector], len(vector))[0], self._unrelated)

    async def embed(self, texts: Sequence[str]) -> list[bytes]:
        """Empty if the model has gone."""
        try:
            return await self._embedder.embed(texts) if self._embedder and self.model else []
        except FamiliarError as error:
            await self._give_up(error)
            return []

    async def close(self) -> None:
        embedder, self._embedder, self._loaded = self._embedder, None, ""
        self._reason = "the embedding model is not loaded yet."
        if embedder:
            await embedder.stop()

    async def _give_up(self, error: FamiliarError) -> None:
        await self.close()
        self._reason = str(error)
        log.warning("%s", self.trouble)
