"""Speech recognition on this machine."""

import base64
from contextlib import aclosing
from typing import Self

from familiar_engine.providers.embedded.speech_catalog import SpeechModel
from familiar_engine.providers.embedded.speech_child import SpeechChild


class Whisper:
    """Made by `start`. All speakers share one, and are served in the order that they ask."""

    def __init__(self, model: SpeechModel, child: SpeechChild) -> None:
        self.model = model
        self._child = child

    @classmethod
    async def start(cls, model: SpeechModel) -> Self:
        """Loads a model that is already on disk, and returns once it can answer."""
        return cls(model, await SpeechChild.start("transcribe", model))

    @property
    def running(self) -> bool:
        return self._child.running

    async def transcribe(self, audio: bytes, hint: str = "") -> str:
        """The words in audio at HEARING_RATE, if any. `hint` holds names to spell right."""
        asking = self._child.ask(audio=base64.b64encode(audio).decode(), hint=hint)
        async with aclosing(asking) as answers:
            return "".join([answer["text"] async for answer in answers]).strip()

    async def stop(self) -> None:
        """Returns once the model's memory is free. Safe to call again."""
        await self._child.stop()
