"""Opens a file, whatever it is called, and finds the card or the lorebook in it."""

import base64
import binascii
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from familiar_engine.cards import charx, png
from familiar_engine.cards.account import Account
from familiar_engine.cards.book import as_v3_book, book_in
from familiar_engine.cards.card import as_v3, is_card, outer_fields, tables_in, version_of
from familiar_engine.cards.json_text import MAX_JSON_BYTES, Json, UnusableError, parse_json
from familiar_engine.cards.picture import MAX_PICTURE_BYTES
from familiar_engine.config.signatures import check_signature
from familiar_engine.domain.errors import FileError

Format = Literal["png", "charx", "json"]

_MAX_FILE_BYTES = 1024**3
_OTHER_PICTURE = re.compile(rb"\xff\xd8\xff|GIF8|RIFF....WEBP|....ftyp", re.DOTALL)
_NO_CARD = (
    "is a picture with no character card in it. Sites and chat apps often strip the card: "
    "download the original PNG, or the JSON"
)


@dataclass(slots=True)
class Parcel:
    """A card, a lorebook, or a card and its lorebook, as V3 has them."""

    path: Path
    format: Format
    account: Account = field(default_factory=Account)
    version: str = ""
    card: Json | None = None
    # The fields that stood beside the card's `data`.
    outer: Json = field(default_factory=dict)
    book: Json | None = None
    picture: Path | bytes | None = None

    @property
    def name(self) -> str:
        return str((self.card or self.book or {})["name"])


def open_parcel(path: Path) -> Parcel:
    """Raises FileError, with the cause, for anything that cannot be imported."""
    try:
        if path.exists() and not path.is_file():
            raise UnusableError("is not an ordinary file")
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise UnusableError("is over the limit of 1 GiB")
        signed = check_signature(path)
        parcel = _open(path)
        parcel.account.notes += signed
        return parcel
    except UnusableError as error:
        raise FileError(path, "", str(error)) from None
    except OSError as error:
        raise FileError(path, "", f"cannot be read ({error.strerror})") from error


def main_icon(card: Json) -> Json:
    icons = [each for each in tables_in(card, "assets") if each.get("type") == "icon"]
    return min(icons, key=lambda each: each.get("name") != "main", default={})


def _open(path: Path) -> Parcel:
    with path.open("rb") as file:
        start = file.read(64)
        is_png = start.startswith(png.SIGNATURE)
        if is_png and (text := png.card_in(file)) is not None:
            return _filled(Parcel(path, "png", picture=path), parse_json(text))
        # Some zips have a picture in front of them.
        if zipfile.is_zipfile(file):
            return _open_zip(path)
        if is_png or _OTHER_PICTURE.match(start):
            raise UnusableError(_NO_CARD)
        if start.startswith(b"PK"):
            raise UnusableError(charx.DAMAGED)
        opening = start.strip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")
        if opening.startswith((b"```", b"//", b"/*")):
            raise UnusableError("starts with a ``` line or a comment; leave only the JSON in it")
        if opening[:1] not in b"{[":
            raise UnusableError("is not a character card, a lorebook or a chat log")
        if not start:
            raise UnusableError("is empty")
        file.seek(0)
        parcel = _filled(Parcel(path, "json"), parse_json(file.read(MAX_JSON_BYTES + 1)))
    parcel.picture = _inline_picture(main_icon(parcel.card or {}))
    return parcel


def _open_zip(path: Path) -> Parcel:
    with charx.opened(path) as archive:
        parcel = _filled(Parcel(path, "charx"), parse_json(charx.card_in(archive)))
        card, present = parcel.card or {}, set(archive.namelist())
        listed = set(filter(None, map(charx.member_for, tables_in(card, "assets"))))
        if missing := len(listed - present):
            parcel.account.dropped["an asset that is listed, but is not in the file"] += missing
        if (name := charx.member_for(main_icon(card))) and name in present:
            parcel.picture = charx.read(archive, name, MAX_PICTURE_BYTES)
            if parcel.picture is None:
                parcel.account.dropped["its picture: it is too large"] += 1
        else:
            parcel.picture = _inline_picture(main_icon(card))
    return parcel


def _filled(parcel: Parcel, document: Json) -> Parcel:
    account = parcel.account
    if is_card(document):
        parcel.card = as_v3(document, parcel.path.stem, account)
        parcel.version, parcel.outer = version_of(document), outer_fields(document)
        embedded = parcel.card.pop("character_book", None)
        book = {"entries": embedded} if isinstance(embedded, list) else embedded
        if isinstance(book, dict):
            parcel.book = as_v3_book(book_in(book) or book, parcel.name, account)
        elif book:
            account.dropped["character_book, which is not a lorebook"] += 1
    elif book := book_in(document):
        parcel.book = as_v3_book(book, parcel.path.stem, account)
        if not parcel.book["entries"]:
            raise UnusableError("is a lorebook with no entries")
    else:
        raise UnusableError(
            "holds JSON, but neither a card's description nor a lorebook's entries, "
            "nor a chat log's id, channel, author, time and text"
        )
    return parcel


def _inline_picture(icon: Json) -> bytes | None:
    """One at a web address is not fetched."""
    scheme, _, data = str(icon.get("uri")).partition(";base64,")
    try:
        return base64.b64decode(data.encode()) if scheme.startswith("data:") else None
    except binascii.Error:
        return None
