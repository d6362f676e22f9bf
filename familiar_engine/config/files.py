"""Reading and replacing the text files that people also edit."""

import os
import shutil
import tempfile
from pathlib import Path

from familiar_engine.domain.errors import FileError

MAX_FILE_BYTES = 1024 * 1024


def read_exact(path: Path) -> str:
    """The file with its byte-order mark and line endings, or "" if there is none."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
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


def misnamed(*paths: Path) -> list[FileError]:
    """Notepad adds .txt to a name, and Windows then hides it."""
    copies = ((path, path.with_name(f"{path.name}.txt")) for path in paths)
    return [
        FileError(copy, "", f"is not read; rename it to {path.name}")
        for path, copy in copies
        if os.path.lexists(copy)
    ]


def write_atomically(path: Path, text: str, *, private: bool = False) -> None:
    """Readers see the old file or the new, never a part. A new file is its owner's alone."""
    target = path.resolve()  # A symbolic link stays one.
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=".", suffix=".tmp")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())
            if target.exists() and not private:
                shutil.copymode(target, draft)
            Path(draft).replace(target)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise FileError(path, "", f"cannot be written ({error.strerror})") from error
