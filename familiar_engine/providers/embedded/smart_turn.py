"""Judges from the sound of someone's speech whether they have finished their turn."""

import asyncio
from pathlib import Path
from typing import Any, Self

import numpy as np

from familiar_engine.domain.speech import HEARING_RATE, SpeechError
from familiar_engine.providers.embedded.log_mel import log_mel, to_samples
from familiar_engine.providers.embedded.onnx_session import open_session

_HEARD_SAMPLES = 8 * HEARING_RATE


class SmartTurn:
    """Made by `load`. It keeps nothing between calls, so all speakers can share one."""

    def __init__(self, session: Any) -> None:
        self._session = session

    @classmethod
    async def load(cls, path: Path) -> Self:
        try:
            model = cls(await asyncio.to_thread(open_session, path))
            # The first run is the slowest, and shows whether this is the right kind of model.
            await model.finished(b"")
        except Exception as error:  # ONNX Runtime's errors have no base class of their own.
            raise SpeechError(
                f"Could not load {path}. It is missing or damaged, or is not Smart Turn v3. "
                "Delete it and download it again."
            ) from error
        return model

    async def finished(self, audio: bytes) -> float:
        """The probability that the turn is over. Give it the turn so far, at HEARING_RATE."""
        return await asyncio.to_thread(self._judge, audio)

    def _judge(self, audio: bytes) -> float:
        samples = to_samples(audio)[-_HEARD_SAMPLES:]
        samples = np.pad(samples, (_HEARD_SAMPLES - len(samples), 0))
        normalised = (samples - samples.mean()) / np.sqrt(samples.var() + 1e-7)
        outputs = self._session.run(None, {"input_features": log_mel(normalised)})
        return float(outputs[0].item())
