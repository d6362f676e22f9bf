"""The first choices: which model answers, and which Discord bot speaks."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial

from familiar_engine.config.editing import change_settings
from familiar_engine.config.model_names import EMBEDDED, OPENROUTER, ModelName
from familiar_engine.config.secrets import clean_secret, discord_token_names
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.domain.calls import Slot
from familiar_engine.providers import probes
from familiar_engine.providers.embedded.download import Progress, download
from familiar_engine.providers.targets import endpoint_key_name, openrouter_base


class Onboarding:
    """A local choice sets every slot, so that no later key sends a word off the machine."""

    def __init__(self, files: LiveFiles) -> None:
        self._files = files
        self._secrets = files.secrets

    async def use_openrouter(self, key: str) -> None:
        """A blank key keeps the one that is saved."""
        saved = self._secrets.get("OPENROUTER_API_KEY")
        key = clean_secret(key.strip() or saved or "")
        await probes.check_openrouter_key(openrouter_base(self._secrets), key)
        if key != saved:
            await self.save_secret("OPENROUTER_API_KEY", key)
        llm = self._files.profile.settings.llm
        elsewhere = [s for s in Slot if ModelName.parse(llm.slot(s).model).provider != OPENROUTER]
        await self._change({f"llm.{slot}.model": None for slot in elsewhere})

    async def models_at(self, address: str) -> list[str]:
        base = probes.server_base(address)
        return await probes.list_models(base, self._secrets.get(endpoint_key_name(base)))

    async def use_server(self, address: str, model: str) -> None:
        await self._change(self._in_every_slot(f"{probes.server_base(address)}:{model}"))

    async def use_embedded(self, name: str, on_progress: Callable[[Progress], None]) -> None:
        await download(name, on_progress)
        await self._change(
            {"llm.embedded_model": name, **self._in_every_slot(f"{EMBEDDED}:{name}")}
        )

    async def use_discord_token(self, token: str, *, shared: bool) -> None:
        own_name, shared_name = discord_token_names(self._files.folder.id)
        token = token.strip().removeprefix("Bot ")
        await self.save_secret(shared_name if shared else own_name, token)

    async def save_secret(self, name: str, value: str) -> None:
        await asyncio.to_thread(self._secrets.save, name, value)
        await self._files.reload([])

    async def _change(self, changes: Mapping[str, object]) -> None:
        await self._files.edit(partial(change_settings, self._files.folder, changes))

    def _in_every_slot(self, spelling: str) -> dict[str, str]:
        """A hosted fallback goes too, or one failure would send the conversation away."""
        llm = self._files.profile.settings.llm
        with_fallback = [slot for slot in Slot if llm.slot(slot).fallback_model]
        return {f"llm.{slot}.model": spelling for slot in Slot} | {
            f"llm.{slot}.fallback_model": "" for slot in with_fallback
        }
