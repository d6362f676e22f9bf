"""RTP as the voice server writes and reads it, sharing no code with the bot."""

import struct

from nacl.secret import Aead

MODE = "aead_xchacha20_poly1305_rtpsize"
SILENCE = b"\xf8\xff\xfe"
OPUS, VIDEO = 120, 101


def seal(
    key, counter, ssrc, sequence, timestamp, payload, *, kind=OPUS, words=2, padding=0, csrcs=0
):
    """`words` is the size of the header extension; None leaves it out."""
    flags = 0x80 | (0x20 if padding else 0) | (0 if words is None else 0x10) | csrcs
    header = struct.pack(">BBHII", flags, kind, sequence % 2**16, timestamp % 2**32, ssrc)
    header += bytes(4 * csrcs)
    if words is not None:
        header += struct.pack(">HH", 0xBEDE, words)
    body = b"\x10\x7f\x00\x00" * (words or 0) + payload + bytes([padding]) * padding
    suffix = struct.pack(">I", counter)
    return header + Aead(key).encrypt(body, header, suffix + bytes(20)).ciphertext + suffix


def unseal(key, datagram):
    """The SSRC and payload of a packet with a plain header, as bots send."""
    header, nonce = datagram[:12], datagram[-4:] + bytes(20)
    return int.from_bytes(header[8:]), Aead(key).decrypt(datagram[12:-4], header, nonce)


def sender_report(ssrc):
    return struct.pack(">BBHI", 0x80, 200, 6, ssrc) + bytes(40)
