"""The MLS external sender that a loopback stand-in for Discord's voice server needs.

Layouts follow RFC 9420 and the DAVE whitepaper (opcodes 25-30).
The server holds no group secret: it signs proposals and relays one member's commit.
"""

import struct

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def vec(data: bytes) -> bytes:
    """MLS vector: the top two bits of the length say whether it takes 1, 2 or 4 bytes."""
    n = len(data)
    if n < 1 << 6:
        return bytes([n]) + data
    if n < 1 << 14:
        return struct.pack(">H", 0x4000 | n) + data
    return struct.pack(">I", 0x80000000 | n) + data


def _skip(buf: bytes, at: int, vectors: int = 1) -> int:
    for _ in range(vectors):
        width = 1 << (buf[at] >> 6)
        at += width + (int.from_bytes(buf[at : at + width], "big") & ((1 << 8 * width - 2) - 1))
    return at


def split_commit(body: bytes) -> tuple[int, bytes, bytes]:
    """Opcode 28 body -> (epoch, commit, welcome or b""). No length separates the two."""
    at = _skip(body, 4)  # version, wire format, group id
    (epoch,) = struct.unpack_from(">Q", body, at)
    at = _skip(body, at + 8 + 5)  # epoch, member sender, authenticated data
    at = _skip(body, at + 1)  # content type, proposal references
    has_path, at = body[at], at + 1
    if has_path:
        at = _skip(body, at, 2)  # leaf node: encryption key, signature key
        at = _skip(body, at + 2, 6)  # credential, five capability lists
        at = _skip(body, at + 1, 4)  # source; parent hash, extensions, signature, path nodes
    at = _skip(body, at, 3)  # signature, confirmation tag, membership tag
    return epoch, body[:at], body[at:]


class ExternalSender:
    """One per voice channel. Methods return opcode bodies, without sequence or opcode."""

    def __init__(self, channel_id: int) -> None:
        self._group_id = struct.pack(">Q", channel_id)
        self._key = ec.generate_private_key(ec.SECP256R1())

    def package(self) -> bytes:
        """Opcode 25: public key and a basic credential."""
        point = self._key.public_key().public_bytes(
            serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
        )
        return vec(point) + b"\x00\x01" + vec(b"\x00")

    def add(self, epoch: int, key_package: bytes) -> bytes:
        """A signed Add for a key package exactly as davey sent it in opcode 26."""
        return self._signed(epoch, b"\x00\x01" + key_package)

    def remove(self, epoch: int, leaf: int) -> bytes:
        """A signed Remove. The founder is leaf 0; each Add takes the lowest free leaf."""
        return self._signed(epoch, struct.pack(">HI", 3, leaf))

    @staticmethod
    def append(*proposals: bytes) -> bytes:
        """Opcode 27: operation 0 (append), then the proposals as one vector."""
        return b"\x00" + vec(b"".join(proposals))

    def _signed(self, epoch: int, proposal: bytes) -> bytes:
        message = (
            struct.pack(">HH", 1, 1)  # MLS 1.0, public message
            + vec(self._group_id)
            + struct.pack(">QBI", epoch, 2, 0)  # sender type external, index 0
            + vec(b"")  # authenticated data
            + b"\x02"  # content type proposal
            + proposal
        )
        to_sign = vec(b"MLS 1.0 FramedContentTBS") + vec(message)
        return message + vec(self._key.sign(to_sign, ec.ECDSA(hashes.SHA256())))
