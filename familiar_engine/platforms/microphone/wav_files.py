"""A call with one file as its microphone and another as its speakers."""

import asyncio
import itertools
import threading
import time
import wave
from collections.abc import Callable
from functools import partial
from pathlib import Path

from familiar_engine.domain.errors import FileError
from familiar_engine.domain.speech import FRAME_S, SPEAKING_RATE, Mouth
from familiar_engine.platforms.microphone.threads import (
    HEARD_FRAME_BYTES,
    SPOKEN_SILENCE,
    OnLoop,
    run_in_own_thread,
)
from familiar_engine.providers.speech.sound_files import decode


class WavFiles:
    def __init__(self, input: Path, output: Path, is_finished: Callable[[], bool]) -> None:
        self._input = input
        self._output = output
        self._is_finished = is_finished
        self.started = asyncio.Event()
        self._heard = b""

    def check(self) -> None:
        """Blocks. Raises if either file will not do, and writes nothing."""
        self._heard = self._heard or _decode(self._input)
        try:
            self._output.parent.stat()
            if self._output.exists() and self._output.samefile(self._input):
                raise FileError(self._output, "", "this is the input; choose another output")
        except OSError as error:
            raise self._unwritable(error) from error

    async def run(self, mouth: Mouth, on_audio: Callable[[bytes], None]) -> None:
        """Plays the input in real time, then silence until `is_finished()`, and records the mouth.

        A file that will not do is a FileError, before `started` and before anything is written.
        """
        await run_in_own_thread(partial(self._play, mouth, on_audio))

    def _play(
        self,
        mouth: Mouth,
        on_audio: Callable[[bytes], None],
        on_loop: OnLoop,
        stop: threading.Event,
    ) -> None:
        self.check()
        heard = self._heard

        def hear(start: int) -> None:
            end = start + HEARD_FRAME_BYTES
            on_audio(heard[start:end].ljust(HEARD_FRAME_BYTES, b"\0"))
            if end >= len(heard) and self._is_finished():
                stop.set()

        try:
            with self._output.open("wb") as file, wave.open(file, "wb") as recording:
                recording.setparams((1, 2, SPEAKING_RATE, 0, "NONE", ""))
                on_loop(self.started.set)
                began = time.monotonic()
                for frame in itertools.count():
                    recording.writeframes(mouth.read() or SPOKEN_SILENCE)
                    # Counted from the beginning, so that late frames do not add up to drift.
                    if stop.wait(began + (frame + 1) * FRAME_S - time.monotonic()):
                        return
                    on_loop(partial(hear, frame * HEARD_FRAME_BYTES))
        except OSError as error:
            raise self._unwritable(error) from error

    def _unwritable(self, error: OSError) -> FileError:
        fix = f"cannot be written ({error.strerror}); choose another output"
        return FileError(self._output, "", fix)


def _decode(path: Path) -> bytes:
    try:
        # Opened here, because FFmpeg takes a name with a colon in it for an address.
        with path.open("rb") as file:
            audio = decode(file)
    except OSError as error:
        raise FileError(path, "", f"cannot be read ({error.strerror}); check the path") from error
    if not audio:
        raise FileError(path, "", "has no sound that can be read; use a WAV, FLAC, MP3 or Ogg file")
    return audio
