"""Writes a familiar's folder to one zip file, even while it runs. It blocks."""

import shutil
import sqlite3
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pydantic import AwareDatetime, BaseModel

from familiar_engine.cards.originals import ORIGINAL_BOOK
from familiar_engine.config.files import cannot_be, new_file
from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.config.leftovers import is_content
from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.errors import FamiliarError, FileError
from familiar_engine.store.database import check_database, read_only, unusable
from familiar_engine.store.migrations import copy_database

LABEL = ".familiar-backup.json"
_TRIES = 10


class Label(BaseModel):
    familiar: str
    made_at: AwareDatetime


def back_up(folder: FamiliarFolder, secrets: Secrets, target: Path, now: datetime) -> None:
    """The file appears whole or not at all, and only its owner may read it."""
    if target.resolve().is_relative_to(folder.path.resolve()):
        raise FileError(target, "", "would lie in the folder that it backs up; put it elsewhere")
    with (
        cannot_be("written", target),
        tempfile.TemporaryDirectory(dir=target.parent, prefix=".backing-up-") as scratch,
    ):
        copy = Path(scratch) / "copy"
        _copy_at_one_moment(folder, secrets, copy)
        _zip(copy, Label(familiar=folder.id, made_at=now), target)


def _zip(copy: Path, label: Label, target: Path) -> None:
    with (
        new_file(target, overwrite=True) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(LABEL, label.model_dump_json())
        for path in sorted(filter(Path.is_file, copy.rglob("*"))):
            archive.write(path, path.relative_to(copy))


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
            copy_database(history, copy)
    except sqlite3.Error as error:
        raise unusable(path, error) from error
    try:
        check_database(copy)  # Or a nightly backup would replace a sound one with a damaged one.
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
