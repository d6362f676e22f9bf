"""Tells speech from other sound, with the Silero model that comes inside faster-whisper."""

import importlib.util
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from familiar_engine.domain.speech import SpeechError
from familiar_engine.providers.embedded.onnx_session import open_session

VAD_FRAME_BYTES = 1024
_CONTEXT_SAMPLES = 64
_OUTPUTS = ["speech_probs", "hn", "cn"]
_NO_MEMORY = np.zeros((1, 1, 128), np.float32)
_SAMPLE_SCALE = np.float32(1 / 32_768)


def _silero_file() -> Path:
    # Importing the package would load CTranslate2 and FFmpeg.
    package = importlib.util.find_spec("faster_whisper")
    for folder in (package and package.submodule_search_locations) or ():
        if found := sorted(Path(folder).glob("assets/silero_vad*.onnx")):
            return found[-1]
    raise SpeechError("The voice activity model is missing. Reinstall the faster-whisper package.")


# Loaded on import, so that a new speaker costs the event loop nothing.
_SESSION = open_session(_silero_file())


class VoiceActivity:
    """Follows one speaker. It remembers what came before, so frames must come in order."""

    _last_end: NDArray[np.float32]

    def __init__(self) -> None:
        self.reset()

    def probabilities(self, audio: bytes) -> list[float]:
        """That each VAD_FRAME_BYTES of `audio` holds speech. Several cost little more than one."""
        frames = np.frombuffer(audio, "<i2").reshape(-1, VAD_FRAME_BYTES // 2) * _SAMPLE_SCALE
        # Each frame is shown with the end of the one before.
        ends = np.concatenate([self._last_end, frames[:, -_CONTEXT_SAMPLES:]])
        self._last_end = ends[-1:]
        inputs = {"input": np.concatenate([ends[:-1], frames], axis=1), **self._memory}
        speech, self._memory["h"], self._memory["c"] = _SESSION.run(_OUTPUTS, inputs)
        return list(map(float, speech.flat))

    def reset(self) -> None:
        self._last_end = np.zeros((1, _CONTEXT_SAMPLES), np.float32)
        self._memory = {"h": _NO_MEMORY, "c": _NO_MEMORY}
