"""RTP packets under the encryption that runs between us and Discord's voice server."""

import struct
from dataclasses import dataclass

from nacl.exceptions import CryptoError
from nacl.secret import Aead

MODE = "aead_xchacha20_poly1305_rtpsize"
FRAME_TICKS = 960

_HEADER = struct.Struct(">BBHII")
_VERSION_2, _PADDED, _EXTENDED, _OPUS = 0x80, 0x20, 0x10, 120
_TAG_BYTES, _COUNTER_BYTES = 16, 4
_NONCE_FILL = bytes(20)


@dataclass(frozen=True, slots=True)
class Packet:
    ssrc: int
    sequence: int
    timestamp: int
    payload: bytes  # Empty if the packet was all padding, which still uses up a sequence number.

    def carrying(self, payload: bytes) -> "Packet":
        return Packet(self.ssrc, self.sequence, self.timestamp, payload)


def is_audio(datagram: bytes) -> bool:
    """False for video, RTCP and the echo of a keepalive."""
    return (
        len(datagram) >= _HEADER.size
        and datagram[0] & 0xC0 == _VERSION_2
        and datagram[1] & 0x7F == _OPUS
    )


def unseal(datagram: bytes, key: bytes) -> Packet | None:
    """None unless it is a whole audio packet that was sealed with this key."""
    if not is_audio(datagram):
        return None
    flags, _, sequence, timestamp, ssrc = _HEADER.unpack_from(datagram)
    clear = _HEADER.size + 4 * (flags & 0x0F) + (4 if flags & _EXTENDED else 0)
    if len(datagram) < clear + _TAG_BYTES + _COUNTER_BYTES:
        return None
    nonce = datagram[-_COUNTER_BYTES:] + _NONCE_FILL
    try:
        body = Aead(key).decrypt(datagram[clear:-_COUNTER_BYTES], datagram[:clear], nonce)
    except CryptoError:
        return None
    # The extension's length is in the clear, but its body is encrypted with the payload.
    start = 4 * int.from_bytes(datagram[clear - 2 : clear]) if flags & _EXTENDED else 0
    end = len(body) - (body[-1] if flags & _PADDED and body else 0)
    return Packet(ssrc, sequence, timestamp, body[start:end]) if start <= end else None


def seal(packet: Packet, key: bytes, counter: int) -> bytes:
    """No two packets under one key may share a counter."""
    header = _HEADER.pack(
        _VERSION_2, _OPUS, packet.sequence % 2**16, packet.timestamp % 2**32, packet.ssrc
    )
    suffix = (counter % 2**32).to_bytes(_COUNTER_BYTES)
    sealed = Aead(key).encrypt(packet.payload, header, suffix + _NONCE_FILL)
    return header + sealed.ciphertext + suffix
