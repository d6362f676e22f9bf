"""Carries sound to and from this machine's devices."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.speech import FRAME_S, HEARING_RATE, SPEAKING_RATE, Mouth
from familiar_engine.platforms.microphone.devices import find_device, portaudio, sound_settings
from familiar_engine.platforms.microphone.threads import (
    HEARD_FRAME_BYTES,
    SPOKEN_SILENCE,
    OnLoop,
    run_in_own_thread,
)

_Samples = NDArray[np.int16]

_CHECK_EVERY_S = 0.25
# Some drivers just go quiet when unplugged. A Bluetooth headset can take seconds to wake.
_MOST_QUIET_CHECKS = 20


class SoundCard:
    """A device is part of a name in any case, or "" for the default. No input: it only plays."""

    def __init__(self, input_device: str | None, output_device: str) -> None:
        self._input_device = input_device
        self._output_device = output_device
        self.started = asyncio.Event()

    def check(self) -> None:
        """Blocks. Raises if a device is missing, and opens none."""
        find_device(self._output_device, "output")
        if self._input_device is not None:
            find_device(self._input_device, "input")

    async def run(self, mouth: Mouth, on_audio: Callable[[bytes], None]) -> None:
        """Goes on until it is cancelled, or until a device fails with a FamiliarError."""
        await run_in_own_thread(partial(self._keep_open, mouth, on_audio))

    def _keep_open(
        self,
        mouth: Mouth,
        on_audio: Callable[[bytes], None],
        on_loop: OnLoop,
        stop: threading.Event,
    ) -> None:
        # A stream each, because two devices have two clocks and may share no rate.
        streams: list[_Stream] = [_Speakers(self._output_device, mouth)]
        if self._input_device is not None:
            streams.append(
                _Microphone(self._input_device, lambda frame: on_loop(partial(on_audio, frame)))
            )
        with ExitStack() as opened:
            for stream in streams:
                stream.open(opened)
            on_loop(self.started.set)
            while not stop.wait(_CHECK_EVERY_S):
                for stream in streams:
                    stream.check()


class _Stream:
    """One direction of one device, converted to or from our own rate in mono."""

    direction: str
    our_rate: int

    def __init__(self, wanted: str) -> None:
        self._device = find_device(wanted, self.direction)
        self._waiting = bytearray()
        self._quiet_checks = 0
        self._error: Exception | None = None

    def open(self, opened: ExitStack) -> None:
        sounddevice = portaudio()
        try:
            self._stream = self._first_format_taken(sounddevice)
            opened.callback(self._stream.close)
            self._stream.start()
        except sounddevice.PortAudioError as error:
            raise self._trouble(
                f"would not open ({error}). Close any program that is using it"
            ) from error

    def check(self) -> None:
        if self._error:
            raise self._error
        self._quiet_checks += 1
        if self._quiet_checks > _MOST_QUIET_CHECKS or not self._is_active():
            raise self._trouble("has stopped. Plug it in again and start over")

    def _is_active(self) -> bool:
        try:
            return bool(self._stream.active)
        except portaudio().PortAudioError:
            return False

    def _first_format_taken(self, sounddevice: Any) -> Any:
        is_input = self.direction == "input"
        stream_class = sounddevice.InputStream if is_input else sounddevice.OutputStream
        most_channels = self._device[f"max_{self.direction}_channels"]
        for rate in dict.fromkeys([self.our_rate, round(self._device["default_samplerate"])]):
            self._resample = (
                _resampler(rate, self.our_rate) if is_input else _resampler(self.our_rate, rate)
            )
            for channels in sorted({1, min(2, most_channels), most_channels}):
                try:
                    return stream_class(
                        device=self._device["index"],
                        samplerate=rate,
                        channels=channels,
                        dtype="int16",
                        blocksize=round(rate * FRAME_S),
                        latency="low",
                        callback=self._on_block,
                    )
                except sounddevice.PortAudioError as error:
                    refusal = error
        raise refusal

    def _on_block(self, block: _Samples, *_: object) -> None:
        self._quiet_checks = 0
        try:
            self._carry(block)
        except Exception as error:
            # PortAudio's thread could only print it.
            self._error = error
            raise portaudio().CallbackAbort from error

    def _carry(self, block: _Samples) -> None:
        raise NotImplementedError

    def _take(self, size: int) -> bytes:
        taken = bytes(self._waiting[:size])
        del self._waiting[:size]
        return taken

    def _trouble(self, what: str) -> FamiliarError:
        return FamiliarError(
            f'The sound {self.direction} "{self._device["name"]}" {what}, '
            f"or check {sound_settings()}."
        )


class _Microphone(_Stream):
    direction = "input"
    our_rate = HEARING_RATE

    def __init__(self, wanted: str, on_frame: Callable[[bytes], None]) -> None:
        super().__init__(wanted)
        self._on_frame = on_frame

    def _carry(self, block: _Samples) -> None:
        self._waiting += self._resample(block.mean(axis=1).astype(np.int16)).tobytes()
        while len(self._waiting) >= HEARD_FRAME_BYTES:
            self._on_frame(self._take(HEARD_FRAME_BYTES))


class _Speakers(_Stream):
    direction = "output"
    our_rate = SPEAKING_RATE

    def __init__(self, wanted: str, mouth: Mouth) -> None:
        super().__init__(wanted)
        self._mouth = mouth

    def _carry(self, block: _Samples) -> None:
        size = len(block) * block.itemsize
        while len(self._waiting) < size:
            # Silence is resampled too: it pushes out the end of the last word.
            frame = np.frombuffer(self._mouth.read() or SPOKEN_SILENCE, np.int16)
            self._waiting += self._resample(frame).tobytes()
        block[:] = np.frombuffer(self._take(size), np.int16)[:, np.newaxis]


def _resampler(from_rate: int, to_rate: int) -> Callable[[_Samples], _Samples]:
    if from_rate == to_rate:
        return lambda samples: samples
    # The higher qualities hold back more audio, and speech does not need them.
    stream = soxr.ResampleStream(from_rate, to_rate, 1, dtype="int16", quality="LQ")
    resample: Callable[[_Samples], _Samples] = stream.resample_chunk
    return resample
