"""Writes a familiar's folder to one zip file, even while it runs. It blocks."""

import shutil
import sqlite3
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from isal import isal_zlib
from pydantic import AwareDatetime, BaseModel

from familiar_engine.cards.originals import ORIGINAL_BOOK
from familiar_engine.config.files import cannot_be, new_file
from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.config.leftovers import is_content
from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.errors import FamiliarError, FileError
from familiar_engine.store.database import read_only, unusable
from familiar_engine.store.migrations import copy_database
from familiar_engine.transfer.large_files import check_history, pieces_of
from familiar_engine.transfer.report import OnProgress

LABEL = ".familiar-backup.json"
_TRIES = 10


class Label(BaseModel):
    familiar: str
    made_at: AwareDatetime


def back_up(
    folder: FamiliarFolder, secrets: Secrets, target: Path, now: datetime, on_progress: OnProgress
) -> None:
    """The file appears whole or not at all, and only its owner may read it."""
    if target.resolve().is_relative_to(folder.path.resolve()):
        raise FileError(target, "", "would lie in the folder that it backs up; put it elsewhere")
    with (
        cannot_be("written", target),
        tempfile.TemporaryDirectory(dir=target.parent, prefix=".backing-up-") as scratch,
    ):
        copy = FamiliarFolder(Path(scratch) / "copy")
        on_progress("Copying", 0, 0)
        _copy_at_one_moment(folder, secrets, copy.path)
        if copy.history.exists():
            _check_copy(folder.history, copy.history, on_progress)
        _zip(copy, Label(familiar=folder.id, made_at=now), target, on_progress)


def _zip(copy: FamiliarFolder, label: Label, target: Path, on_progress: OnProgress) -> None:
    with (
        new_file(target, overwrite=True) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(LABEL, label.model_dump_json())
        for path in sorted(filter(Path.is_file, copy.path.rglob("*"))):
            if path == copy.history:
                _zip_history(path, archive, on_progress)
            else:
                archive.write(path, path.relative_to(copy.path))


def _zip_history(path: Path, archive: zipfile.ZipFile, on_progress: OnProgress) -> None:
    entry = zipfile.ZipInfo.from_file(path, path.name)
    size, entry.compress_type = entry.file_size, zipfile.ZIP_DEFLATED
    with path.open("rb") as history, archive.open(entry, "w") as packed:
        # The same format as zlib's in a ninth of the time. zipfile has no public way to choose.
        packed._compressor = isal_zlib.compressobj(wbits=-15)  # type: ignore[attr-defined]
        packed.writelines(pieces_of(history, size, "Packing", on_progress))


def _copy_at_one_moment(folder: FamiliarFolder, secrets: Secrets, copy: Path) -> None:
    """Beside a newer history, an older memory file would seem to have had lines deleted."""
    for _ in range(_TRIES):
        shutil.rmtree(copy, ignore_errors=True)
        copy.mkdir()
        files = _stamped_files(folder)
        for path in files:
            _copy_file(path, copy / path.relative_to(folder.path), secrets)
        if folder.history.exists():
            _copy_history(folder.history, FamiliarFolder(copy).history)
        if files == _stamped_files(folder):
            return
    raise FamiliarError(f"No backup was made: {folder.id}'s files keep changing. Try again later.")


def _copy_file(path: Path, copy: Path, secrets: Secrets) -> None:
    try:
        content, mode = path.read_bytes(), path.stat().st_mode
    except FileNotFoundError:
        return
    except OSError as error:
        raise FileError(path, "", f"cannot be read ({error.strerror})") from error
    copy.parent.mkdir(parents=True, exist_ok=True)
    text = secrets.redact(content.decode(errors="surrogateescape"))
    copy.write_bytes(text.encode(errors="surrogateescape"))
    copy.chmod(mode & 0o777 | 0o600)


def _copy_history(path: Path, copy: Path) -> None:
    try:
        with read_only(path) as history:
            copy_database(history, copy, is_scratch=True)
    except sqlite3.Error as error:
        raise unusable(path, error) from error


def _check_copy(path: Path, copy: Path, on_progress: OnProgress) -> None:
    """Or a nightly backup would replace a sound one with a damaged one."""
    try:
        check_history(copy, on_progress)
    except FileError as error:
        raise FileError(path, "", error.fix) from error
    for by_product in copy.parent.glob(f"{copy.name}-*"):
        by_product.unlink()


def _stamped_files(folder: FamiliarFolder) -> dict[Path, tuple[int, int]]:
    stamps = {}
    for path in _files_in(folder.path, folder, frozenset()):
        with suppress(FileNotFoundError):
            status = path.stat()
            stamps[path] = status.st_mtime_ns, status.st_size
    return stamps


def _files_in(parent: Path, folder: FamiliarFolder, above: frozenset[Path]) -> Iterator[Path]:
    """Links are followed, since memory/ may be one."""
    if parent.resolve() in above:
        return
    with cannot_be("read", parent):
        entries = list(parent.iterdir())
    for entry in entries:
        is_history = parent == folder.path and entry.name.startswith(folder.history.name)
        is_kept = is_content(entry, folder) or entry.name == ORIGINAL_BOOK
        if is_history or entry.name.endswith(".last-context.md") or not is_kept:
            continue
        if entry.is_dir():
            yield from _files_in(entry, folder, above | {parent.resolve()})
        elif entry.is_file():
            yield entry
