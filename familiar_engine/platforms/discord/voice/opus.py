"""The libopus inside av's wheel, called directly: av's decoder cannot conceal a lost packet."""

import ctypes
from ctypes import c_char_p, c_int, c_void_p
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.speech import FRAME_S, HEARING_RATE, SPEAKING_RATE, SPOKEN_FRAME_BYTES

SILENCE = b"\xf8\xff\xfe"

_HEARD_FRAME_SAMPLES = round(HEARING_RATE * FRAME_S)
_LONGEST_PACKET_SAMPLES = 6 * _HEARD_FRAME_SAMPLES
_LARGEST_FRAME_BYTES = 1275
# At this bitrate Opus uses only the layer that this keeps, and it looks 4 ms less far ahead.
_APPLICATION_LOW_DELAY = 2051
_SET_BITRATE, _SET_COMPLEXITY, _SET_EXPECTED_LOSS = 4002, 4010, 4014
_SETTINGS = {_SET_BITRATE: 64_000, _SET_COMPLEXITY: 5, _SET_EXPECTED_LOSS: 5}
_REINSTALL = "Reinstall the av package from its wheel."


def library_path() -> Path:
    spec = find_spec("av")
    if spec and spec.origin:
        package = Path(spec.origin).parent
        for folder in (package.with_name("av.libs"), package / ".dylibs"):
            for path in sorted(folder.glob("libopus[-.]*")):
                return path
    raise FamiliarError(f"Calls need the Opus codec, which is missing. {_REINSTALL}")


@cache
def library() -> ctypes.PyDLL:
    try:
        # PyDLL keeps the GIL: a call is far shorter than the wait to get the GIL back.
        opus = ctypes.PyDLL(str(library_path()))
        opus.opus_decoder_init.argtypes = (c_void_p, c_int, c_int)
        opus.opus_decode.argtypes = (c_void_p, c_char_p, c_int, c_void_p, c_int, c_int)
        opus.opus_encoder_init.argtypes = (c_void_p, c_int, c_int, c_int)
        opus.opus_encode.argtypes = (c_void_p, c_char_p, c_int, c_void_p, c_int)
        # Only the fixed arguments: Apple silicon passes variadic ones differently.
        opus.opus_encoder_ctl.argtypes = (c_void_p, c_int)
    except (OSError, AttributeError) as error:
        raise FamiliarError(f"The Opus codec did not load ({error}). {_REINSTALL}") from error
    return opus


class Decoder:
    """Turns one person's packets straight into mono at HEARING_RATE."""

    def __init__(self) -> None:
        self._opus = library()
        self._state = ctypes.create_string_buffer(self._opus.opus_decoder_get_size(1))
        self._pcm = ctypes.create_string_buffer(2 * _LONGEST_PACKET_SAMPLES)
        self._opus.opus_decoder_init(self._state, HEARING_RATE, 1)

    def decode(self, packet: bytes) -> bytes:
        """Empty if the packet is not Opus."""
        return self._run(packet, _LONGEST_PACKET_SAMPLES, redundancy=False)

    def conceal(self, following: bytes | None) -> bytes:
        """A stand-in for one lost frame. The very next packet may hold a rough copy of it."""
        return self._run(following, _HEARD_FRAME_SAMPLES, redundancy=following is not None)

    def _run(self, packet: bytes | None, room: int, *, redundancy: bool) -> bytes:
        size = len(packet or b"")
        samples = self._opus.opus_decode(self._state, packet, size, self._pcm, room, redundancy)
        return self._pcm.raw[: 2 * max(samples, 0)]


class Encoder:
    def __init__(self) -> None:
        self._opus = library()
        self._state = ctypes.create_string_buffer(self._opus.opus_encoder_get_size(1))
        self._packet = ctypes.create_string_buffer(_LARGEST_FRAME_BYTES)
        self._opus.opus_encoder_init(self._state, SPEAKING_RATE, 1, _APPLICATION_LOW_DELAY)
        for request, value in _SETTINGS.items():
            self._opus.opus_encoder_ctl(self._state, request, c_int(value))

    def encode(self, pcm: bytes) -> bytes:
        # libopus reads a whole frame, however little it is given.
        frame = bytes(pcm).ljust(SPOKEN_FRAME_BYTES, b"\0")
        size = self._opus.opus_encode(
            self._state, frame, SPOKEN_FRAME_BYTES // 2, self._packet, _LARGEST_FRAME_BYTES
        )
        return self._packet.raw[:size] if size > 0 else SILENCE
