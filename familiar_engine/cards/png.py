"""The card in a PNG's text chunks. Pillow finds those after the pixels only by decoding it."""

import base64
import binascii
import io
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from familiar_engine.cards.json_text import MAX_JSON_BYTES, TOO_LARGE, UnusableError

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_KEYWORDS = (b"ccv3", b"chara")
_MOST_BYTES = MAX_JSON_BYTES * 3 // 2  # As base64.
_MOST_CHUNKS = 500_000
_DAMAGED = "is damaged: the card in it cannot be decoded. Download it again"


def card_in(file: BinaryIO) -> bytes | None:
    """The JSON, or None if there is none. V3's chunk comes before V2's."""
    found: dict[bytes, tuple[bytes, int, int]] = {}
    for kind, start, length in _chunks(file):
        if kind in (b"tEXt", b"zTXt", b"iTXt"):
            keyword = file.read(min(length, 8)).partition(b"\0")[0].lower()
            if keyword in _KEYWORDS:
                found[keyword] = kind, start, length
    if not found:
        return None
    kind, start, length = next(found[each] for each in _KEYWORDS if each in found)
    if length > _MOST_BYTES:
        raise UnusableError(TOO_LARGE)
    file.seek(start)
    try:
        return _decoded(_text_of(kind, file.read(length).partition(b"\0")[2]))
    except (binascii.Error, zlib.error):
        raise UnusableError(_DAMAGED) from None


def with_cards(picture: bytes, v2: bytes, v3: bytes) -> bytes:
    """`picture` has no text chunks. Programs that know only V2 read the first of the two."""
    chunks = b""
    for keyword, card in ((b"chara", v2), (b"ccv3", v3)):
        body = b"tEXt" + keyword + b"\0" + base64.b64encode(card)
        chunks += struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    end = picture.rindex(b"IEND") - 4
    return picture[:end] + chunks + picture[end:]


def without_text(file: BinaryIO, most_bytes: int) -> bytes:
    """The picture alone. Pillow refuses one with as much text as a card may have."""
    kept = bytearray(SIGNATURE)
    for kind, start, length in _chunks(file):
        if kind not in (b"tEXt", b"zTXt", b"iTXt"):
            if len(kept) + length > most_bytes:
                raise OverflowError
            file.seek(start - 8)
            kept += file.read(length + 12)
    return bytes(kept)


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """Each one's type, and the start and length of its data, where the file is left standing."""
    size, at = file.seek(0, io.SEEK_END), len(SIGNATURE)
    for _ in range(_MOST_CHUNKS):
        file.seek(at)
        length, kind = struct.unpack(">I4s", file.read(8).ljust(8, b"\0"))
        if at + length + 12 > size:
            raise UnusableError("is cut off: the picture stops before its end. Download it again")
        if not kind.isalpha():
            raise UnusableError("is a damaged picture. Download it again")
        yield kind, at + 8, length
        if kind == b"IEND":
            return
        at += length + 12
    raise UnusableError(f"is a picture in more than {_MOST_CHUNKS:,} pieces, which is the limit")


def _text_of(kind: bytes, body: bytes) -> bytes:
    if kind == b"zTXt":
        return _inflated(body[1:])
    if kind == b"iTXt":
        # Two flags, then a language and a translated keyword.
        text = body[2:].split(b"\0", 2)[-1]
        return _inflated(text) if body[:1] == b"\1" else text
    return body


def _inflated(data: bytes) -> bytes:
    text = zlib.decompressobj().decompress(data, _MOST_BYTES + 1)
    if len(text) > _MOST_BYTES:
        raise UnusableError(TOO_LARGE)
    return text


def _decoded(text: bytes) -> bytes:
    """Some programs leave out the padding, use base64's URL alphabet, or write plain JSON."""
    return text if text.lstrip().startswith(b"{") else base64.urlsafe_b64decode(text + b"==")
