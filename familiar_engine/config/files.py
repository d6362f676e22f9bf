"""Reading and replacing the text files that people also edit."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from familiar_engine.domain.errors import FileError

MAX_FILE_BYTES = 1024 * 1024
_USUAL_BYTES = 16 * 1024


@contextmanager
def cannot_be(done: str, path: Path) -> Iterator[None]:
    """Words the system's refusal for the operator: the file cannot be read, written, deleted."""
    try:
        yield
    except OSError as error:
        raise FileError(path, "", f"cannot be {done} ({error.strerror})") from error


def read_exact(path: Path) -> str:
    """The file with its byte-order mark and line endings, or "" if there is none."""
    try:
        with path.open("rb", _USUAL_BYTES) as file:
            # To make room for the most that there may be takes longer than to read a short file.
            if len(content := file.read(_USUAL_BYTES)) == _USUAL_BYTES:
                content += file.read(MAX_FILE_BYTES)
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise FileError(path, "", f"cannot be read ({error.strerror})") from error
    if len(content) > MAX_FILE_BYTES:
        raise FileError(path, "", "is over the limit of 1 MiB; shorten it")
    try:
        text = content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise FileError(path, f"line {line}", "is not UTF-8; save the file as UTF-8") from error
    if "\0" in text:
        raise FileError(path, "", "is not UTF-8 text; save the file as UTF-8")
    return text


def normalise(text: str) -> str:
    """The same text, whichever editor saved it."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    return normalise(read_exact(path))


def with_txt(path: Path) -> Path:
    """Notepad adds .txt to a name, and Windows then hides it."""
    return path.with_name(f"{path.name}.txt")


def misnamed(*paths: Path) -> list[FileError]:
    return [
        FileError(with_txt(path), "", f"is not read; rename it to {path.name}")
        for path in paths
        if os.path.lexists(with_txt(path))
    ]


def write_atomically(path: Path, text: str, *, private: bool = False) -> None:
    """Readers see the old file or the new, never a part. A new file is its owner's alone."""
    with _replacing(path, keep_mode=not private, make_folder=True) as file:
        file.write(text.encode())


@contextmanager
def new_file(path: Path, *, overwrite: bool) -> Iterator[BinaryIO]:
    """It appears whole or not at all, and only its owner may read it."""

    def check_free() -> None:
        if path.exists() and not path.is_file():
            raise FileError(path, "", "is not an ordinary file; choose another name")
        if path.exists() and not overwrite:
            raise FileError(path, "", "exists already; add --force to replace it")

    with _replacing(path, keep_mode=False, make_folder=False) as file:
        check_free()
        yield file
        check_free()


@contextmanager
def _replacing(path: Path, *, keep_mode: bool, make_folder: bool) -> Iterator[BinaryIO]:
    target = path.resolve()  # A symbolic link stays one.
    with cannot_be("written", path):
        if make_folder:
            target.parent.mkdir(parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=".", suffix=".tmp")
        try:
            with os.fdopen(descriptor, "wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if keep_mode and target.exists():
                shutil.copymode(target, draft)
            Path(draft).replace(target)
        finally:
            Path(draft).unlink(missing_ok=True)
