"""A file's sound, as a recogniser takes it."""

import itertools
import math
from typing import BinaryIO

from familiar_engine.domain.speech import HEARING_RATE


def decode(file: BinaryIO, format: str | None = None, most_s: float = math.inf) -> bytes:
    """Empty if it has no sound that can be read. It stops just past `most_s`, and blocks."""
    import av  # Slow to import, and most runs never need it.

    resampler = av.AudioResampler("s16", "mono", HEARING_RATE)
    audio = bytearray()
    try:
        with av.open(file, "r", format=format, metadata_errors="ignore") as container:
            frames = container.decode(audio=0) if container.streams.audio else ()
            for frame in itertools.chain(frames, [None]):
                for resampled in resampler.resample(frame):
                    audio += resampled.to_ndarray().tobytes()
                if seconds_of(audio) > most_s:
                    break
    except (av.FFmpegError, ValueError):
        return b""
    return bytes(audio)


def seconds_of(audio: bytes | bytearray) -> float:
    return len(audio) / 2 / HEARING_RATE
