"""Speech synthesis on this machine."""

import asyncio
import base64
from collections.abc import AsyncGenerator
from contextlib import aclosing

from familiar_engine.domain.speech import SpeechError, WordMark
from familiar_engine.providers.embedded.speech_catalog import SpeechModel
from familiar_engine.providers.embedded.speech_child import SpeechChild


class PiperVoice:
    """A Voice. A `steady` one says the same text the same way every time, and sounds flatter."""

    def __init__(self, model: SpeechModel, *, steady: bool = False) -> None:
        self._model = model
        self._delivery = "steady" if steady else "natural"
        self._starting: asyncio.Task[SpeechChild] | None = None

    async def warm_up(self) -> None:
        await self._running_child()

    async def speak(self, text: str) -> AsyncGenerator[bytes | WordMark, None]:
        child = await self._running_child()
        async with aclosing(child.ask(text=text)) as answers:
            async for answer in answers:
                if "audio" in answer:
                    yield base64.b64decode(answer["audio"])
                else:
                    yield WordMark(answer["offset"], answer["start_s"])

    async def close(self) -> None:
        """Frees the model's memory. Speaking again loads it again."""
        starting, self._starting = self._starting, None
        if starting is not None:
            starting.cancel()
            await asyncio.wait([starting])
            if child := _started(starting):
                await child.stop()

    async def _running_child(self) -> SpeechChild:
        starting = self._starting
        if starting is None or (starting.done() and not _is_running(starting)):
            # In a task of its own, so that an interrupted piece does not undo the loading.
            starting = self._starting = asyncio.create_task(
                SpeechChild.start("speak", self._model, delivery=self._delivery)
            )
        if not starting.done():
            await asyncio.wait([starting])
        if starting.cancelled():
            raise SpeechError(f"{self._model.title} was closed while it loaded.", passing=True)
        return starting.result()


def _started(starting: asyncio.Task[SpeechChild]) -> SpeechChild | None:
    return None if starting.cancelled() or starting.exception() else starting.result()


def _is_running(starting: asyncio.Task[SpeechChild]) -> bool:
    child = _started(starting)
    return child is not None and child.running
