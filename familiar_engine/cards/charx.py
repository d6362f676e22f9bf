"""CHARX: a zip of card.json and its assets. Members are read by name, and never extracted."""

import io
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from familiar_engine.cards.json_text import MAX_JSON_BYTES, TOO_LARGE, Json, UnusableError

CARD = "card.json"
DAMAGED = "is a zip that is cut off or damaged. Download it again"
# The specification's own spelling has one d.
_EMBEDDED = re.compile(r"embedd?ed://(.+)", re.IGNORECASE | re.DOTALL)
_OUTSIDE = re.compile(r"^[/\\]|^[A-Za-z]:|(^|[/\\])\.\.([/\\]|$)")
_MOST_INDEX_BYTES = 8 * 1024 * 1024
# Pictures and sound hardly shrink in a zip.
_MOST_GROWTH = 20
_FREE_GROWTH_BYTES = 256 * 1024 * 1024


class _Measured(io.FileIO):
    """zipfile reads the list of members in one go, and makes an object of each."""

    is_listing = True

    def read(self, size: int | None = -1, /) -> bytes:
        if self.is_listing and (size or 0) > _MOST_INDEX_BYTES:
            raise UnusableError("is a zip with too many files in it")
        return super().read(size)


@contextmanager
def opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with _Measured(path) as file, zipfile.ZipFile(file) as archive:
            file.is_listing = False
            _check(archive.infolist(), path.stat().st_size)
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeError, NotImplementedError):
        raise UnusableError(DAMAGED) from None


def card_in(archive: zipfile.ZipFile) -> bytes:
    # Zipping a folder, rather than what is in it, puts the card one level down.
    names = [name for name in archive.namelist() if name.rpartition("/")[2].lower() == CARD]
    if not names:
        raise UnusableError(f"is a zip with no {CARD} in it, so it is not a character card")
    if (card := read(archive, min(names, key=len), MAX_JSON_BYTES)) is None:
        raise UnusableError(TOO_LARGE)
    return card


def read(archive: zipfile.ZipFile, name: str, most_bytes: int) -> bytes | None:
    """None if it is larger."""
    if archive.getinfo(name).file_size > most_bytes:
        return None
    with archive.open(name) as member:
        return member.read(most_bytes)


def member_for(asset: Json) -> str | None:
    """The name of the file in the zip that an asset stands for, if it stands for one."""
    if embedded := _EMBEDDED.fullmatch(str(asset.get("uri"))):
        _check_name(embedded[1])
        return embedded[1]
    return None


def copy_assets(source: zipfile.ZipFile, target: zipfile.ZipFile, assets: list[Json]) -> None:
    wanted = set(source.namelist()) - set(target.namelist())
    for name in sorted(wanted.intersection(map(member_for, assets))):
        with source.open(name) as member, target.open(name, "w") as copy:
            shutil.copyfileobj(member, copy)


def _check(members: list[zipfile.ZipInfo], size: int) -> None:
    for member in members:
        _check_name(member.filename)
        if member.flag_bits & 1:
            raise UnusableError("is a zip with a password; save it again without one")
        # zipfile puts no bound on what one read of the other methods may expand to.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UnusableError("is a zip with unusual compression; save it again with Deflate")
    unpacked = sum(member.file_size for member in members)
    if unpacked > _FREE_GROWTH_BYTES + _MOST_GROWTH * size:
        raise UnusableError(
            f"is a zip that would expand to {unpacked >> 20:,} MiB, as no card does"
        )


def _check_name(name: str) -> None:
    if _OUTSIDE.search(name):
        raise UnusableError(f"is a zip that names a path outside itself ({name[:80]})")
