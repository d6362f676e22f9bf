"""Cuts audio into passages that Whisper can take whole, and leaves out what is not speech.

Given anything else, Whisper makes up words.
"""

from collections.abc import Iterator

import numpy as np

from familiar_engine.providers.embedded.vad import VAD_FRAME_BYTES, VoiceActivity

# All lengths are in frames of 32 ms.
_LONGEST = 800
_MARGIN = 12
_PAUSE = 8
_LEAST_SPEECH = 3
_SPEECH = 0.5


def passages(audio: bytes) -> Iterator[bytes]:
    audio += bytes(-len(audio) % VAD_FRAME_BYTES)
    frames = [audio[at : at + VAD_FRAME_BYTES] for at in range(0, len(audio), VAD_FRAME_BYTES)]
    if not frames:
        return
    speech = np.array(VoiceActivity().probabilities(audio))
    nearby = np.convolve(speech >= _SPEECH, np.ones(2 * _MARGIN + 1))[_MARGIN:-_MARGIN]
    kept = np.flatnonzero(nearby)
    while len(kept):
        end = len(kept)
        if end > _LONGEST:
            latter_half = speech[kept[_LONGEST // 2 : _LONGEST]]
            quietest = np.convolve(latter_half, np.ones(_PAUSE), "valid").argmin()
            end = _LONGEST // 2 + int(quietest) + _PAUSE // 2
        passage, kept = kept[:end], kept[end:]
        if np.count_nonzero(speech[passage] >= _SPEECH) >= _LEAST_SPEECH:
            yield b"".join(frames[index] for index in passage)
