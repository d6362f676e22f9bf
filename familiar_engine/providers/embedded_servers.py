"""Keeps the embedded models that are in use loaded, and no others."""

import asyncio
from dataclasses import replace

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.providers.embedded.catalog import is_file_name, model_file
from familiar_engine.providers.embedded.server import EmbeddedServer
from familiar_engine.providers.failures import ModelError
from familiar_engine.providers.targets import Target


def why_unavailable(target: Target) -> str:
    """Empty unless the target is an embedded model that is not on disk."""
    if not target.is_embedded or model_file(target.model.name):
        return ""
    if is_file_name(target.model.name):
        return f"there is no model file at {target.model.name}"
    no_key = f"there is no {target.missing_key}, and " if target.missing_key else ""
    return f"{no_key}the embedded model is not downloaded"


class EmbeddedServers:
    def __init__(self) -> None:
        self._servers: dict[str, EmbeddedServer] = {}
        self._changing = asyncio.Lock()

    async def serve(self, target: Target) -> Target:
        """The target with the address and key of its server, which is started if need be."""
        name = target.model.name
        async with self._changing:
            if name in self._servers and not self._servers[name].running:
                await self._servers.pop(name).stop()
            if name not in self._servers:
                if reason := why_unavailable(target):
                    raise ModelError(reason)
                try:
                    self._servers[name] = await EmbeddedServer.start(name)
                except FamiliarError as error:
                    raise ModelError(str(error)) from error
            server = self._servers[name]
        return replace(target, api_base=server.api_base, api_key=server.api_key)

    async def keep_only(self, names: set[str]) -> bool:
        """Returns whether there were others."""
        async with self._changing:
            others = self._servers.keys() - names
            for name in others:
                await self._servers[name].stop()
                del self._servers[name]
        return bool(others)
