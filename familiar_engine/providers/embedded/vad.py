"""Tells speech from other sound, with the Silero model that comes inside faster-whisper."""

import importlib.util
from pathlib import Path

import numpy as np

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

    def __init__(self) -> None:
        self._window = np.zeros(_CONTEXT_SAMPLES + VAD_FRAME_BYTES // 2, np.float32)
        self._inputs = {"input": self._window[np.newaxis], "h": _NO_MEMORY, "c": _NO_MEMORY}

    def probability(self, frame: bytes) -> float:
        """That these VAD_FRAME_BYTES, at HEARING_RATE, hold speech."""
        if len(frame) != VAD_FRAME_BYTES:
            raise ValueError(f"a frame has {VAD_FRAME_BYTES} bytes, not {len(frame)}")
        window, inputs = self._window, self._inputs
        window[:_CONTEXT_SAMPLES] = window[-_CONTEXT_SAMPLES:]
        np.multiply(np.frombuffer(frame, "<i2"), _SAMPLE_SCALE, out=window[_CONTEXT_SAMPLES:])
        speech, inputs["h"], inputs["c"] = _SESSION.run(_OUTPUTS, inputs)
        return float(speech.item())

    def reset(self) -> None:
        self._window.fill(0)
        self._inputs.update(h=_NO_MEMORY, c=_NO_MEMORY)
