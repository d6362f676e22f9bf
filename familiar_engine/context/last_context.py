"""The last prompt of each channel, kept for the operator to read. Replies never use it."""

import asyncio
import logging
from dataclasses import replace

from familiar_engine.config.files import write_atomically
from familiar_engine.domain.calls import Prompt, PromptMessage
from familiar_engine.domain.errors import FileError
from familiar_engine.domain.events import PromptRecorded
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.store.database import timestamp

log = logging.getLogger(__name__)


class LastContext:
    def __init__(self, parts: MemoryParts) -> None:
        self._folder = parts.profile.folder
        self._prompts = parts.history.last_prompts
        self._secrets = parts.secrets
        self._events = parts.events

    async def record(self, prompt: Prompt) -> None:
        layers = tuple(layer.with_text(self._secrets.redact) for layer in prompt.layers)
        prompt = replace(prompt, messages=tuple(map(_readable, prompt.messages)), layers=layers)
        try:
            await self._prompts.put(prompt)
            path = self._folder.last_context(prompt.place_id)
            await asyncio.to_thread(write_atomically, path, as_markdown(prompt))
        except FileError as error:
            log.warning("The reply goes on without a record of its context: %s", error)
        self._events.publish(PromptRecorded(prompt.place_id))

    async def prompt(self, place_id: int) -> Prompt | None:
        return await self._prompts.get(place_id)

    async def file(self, place_id: int) -> bytes | None:
        try:
            return await asyncio.to_thread(self._folder.last_context(place_id).read_bytes)
        except FileNotFoundError:
            return None


def _readable(message: PromptMessage) -> PromptMessage:
    """Pictures and sealed reasoning are not kept, since erasure could not look into them."""
    calls = tuple(replace(call, reasoning="") for call in message.tool_calls)
    return replace(message, pictures=(), tool_calls=calls)


def heading(index: int, message: PromptMessage) -> str:
    return f"[{index}] {message.role}" + (f" ({message.speaker})" if message.speaker else "")


def as_markdown(prompt: Prompt) -> str:
    modality = "voice" if prompt.is_spoken else "text"
    title = (
        f"# Last context (captured {timestamp(prompt.captured_at)}, "
        f"modality={modality}, {len(prompt.messages)} messages)\n\n"
    )
    return title + "\n---\n\n".join(
        f"## {heading(index, message)}\n\n{message.in_words}\n"
        for index, message in enumerate(prompt.messages)
    )
