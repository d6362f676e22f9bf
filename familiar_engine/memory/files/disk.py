"""The memory/ folder. Nothing here follows a link out of it, or overwrites an unseen edit."""

import codecs
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from familiar_engine.config.files import MAX_FILE_BYTES, cannot_be
from familiar_engine.config.stamps import stamp_from
from familiar_engine.domain.errors import ChangedMeanwhileError, FileError

MAX_FILES = 20_000
MAX_TOTAL_BYTES = 64 * 1024 * 1024
_MAX_DEPTH = 16
# A file that is too long to use is still read this far, so that an erasure reaches it.
_MAX_READ_BYTES = 8 * MAX_FILE_BYTES
_LEARNED = ("people", "topics", "sessions")
_SUBJECT = re.compile(rf'(?:{"|".join(_LEARNED)})(?:/(?!\.)[^\x00-\x1f\x7f/\\:*?"<>|]+){{1,4}}')
_IS_LINK = "is a symbolic link, which is not followed; put the real thing there"


@dataclass(frozen=True, slots=True)
class Contents:
    """`data` is None if there is no file."""

    data: bytes | None = None

    @property
    def encoding(self) -> str:
        is_wide = (self.data or b"").startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return "utf-16" if is_wide else "utf-8"

    @property
    def text(self) -> str:
        errors = "surrogateescape" if self.encoding == "utf-8" else "replace"
        return (self.data or b"").decode(self.encoding, errors)

    @property
    def fault(self) -> str:
        if len(self.data or b"") > MAX_FILE_BYTES:
            return "is over the limit of 1 MiB; shorten it"
        try:
            is_text = "\0" not in (self.data or b"").decode()
        except UnicodeDecodeError:
            is_text = False
        return "" if is_text else "is not UTF-8; save the file as UTF-8"

    def holding(self, text: str) -> "Contents":
        return Contents(text.encode(self.encoding, "surrogateescape") if text else None)


def is_subject(subject: str) -> bool:
    """Whether memories may be written to the file of that name."""
    return bool(_SUBJECT.fullmatch(subject)) and len(subject.encode(errors="replace")) < 240


class Disk:
    """Files are named by their paths from `root`, with forward slashes."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._draft = root / ".draft"

    def scan(self) -> tuple[dict[str, object], list[FileError]]:
        """The stamp of each Markdown file but the persona's and the lorebooks', within limits."""
        found: dict[str, object] = {}
        problems: list[FileError] = []
        total = 0
        for name, status in self._walk("", problems):
            total += min(status.st_size, _MAX_READ_BYTES)
            if len(found) == MAX_FILES or total > MAX_TOTAL_BYTES:
                limit = f"{MAX_FILES:,} files or {MAX_TOTAL_BYTES >> 20} MiB"
                fix = f"is over the limit of {limit}, so {name} and the rest are not read"
                return found, [*problems, FileError(self.root, "", fix)]
            found[name] = stamp_from(status)
        return found, problems

    def read(self, name: str) -> Contents:
        try:
            with open(f"{self.root}/{name}", "rb") as file:  # noqa: PTH123 (a Path costs more)
                if os.fstat(file.fileno()).st_size > _MAX_READ_BYTES:
                    raise FileError(self.root / name, "", "is over the limit of 1 MiB; shorten it")
                return Contents(file.read())
        except FileNotFoundError:
            return Contents()
        except OSError as error:
            raise FileError(self.root / name, "", f"cannot be read ({error.strerror})") from error

    def check_vacant(self, name: str) -> None:
        """A file that a scan did not find may have been hidden from it, rather than deleted."""
        try:
            self._inside(name).lstat()
        except FileNotFoundError:
            return
        except OSError as error:
            raise FileError(self.root / name, "", f"cannot be read ({error.strerror})") from error
        raise FileError(self.root / name, "", "could not be read as a memory file")

    def replace(self, name: str, before: Contents, after: Contents) -> None:
        """Raises ChangedMeanwhileError, and leaves the file, unless it still holds `before`."""
        path = self._inside(name)
        try:
            if after.data is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                self._write_draft(after.data)
            if before.data is not None:
                self._swap(path, before.data, is_deletion=after.data is None)
            elif path.exists():
                raise ChangedMeanwhileError
            elif after.data is not None:
                self._draft.replace(path)
        except FileNotFoundError:
            raise ChangedMeanwhileError from None
        except OSError as error:
            raise FileError(path, "", f"cannot be written ({error.strerror})") from error
        finally:
            self.discard_draft()

    def remove(self, name: str) -> None:
        path = self._inside(name)
        with cannot_be("deleted", path):
            path.unlink(missing_ok=True)

    def discard_draft(self) -> None:
        """One that a crash left could hold something that is later erased."""
        if os.path.lexists(self._draft):
            self._draft.unlink()

    def _write_draft(self, data: bytes) -> None:
        self.discard_draft()
        with os.fdopen(os.open(self._draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as draft:
            draft.write(data)
            draft.flush()
            os.fsync(draft.fileno())

    def _swap(self, path: Path, before: bytes, *, is_deletion: bool) -> None:
        if not is_deletion:
            shutil.copymode(path, self._draft)
        with path.open("rb", buffering=0) as old:
            if old.read() != before or not os.path.samestat(os.fstat(old.fileno()), path.stat()):
                raise ChangedMeanwhileError
            if os.name == "nt":
                old.close()  # Windows cannot replace an open file.
            if is_deletion:
                path.unlink()
            else:
                self._draft.replace(path)
            # An editor that saved in that instant wrote to the file that has just been replaced.
            if not old.closed and old.seek(0) == 0 and (saved := old.read()) != before:
                self._write_draft(saved)
                self._draft.replace(path)
                raise ChangedMeanwhileError

    def _inside(self, name: str) -> Path:
        path = self.root
        for part in name.split("/"):
            if os.path.islink(path := path / part):  # noqa: PTH114 (it raises nothing)
                raise FileError(path, "", _IS_LINK)
        return path

    def _walk(self, folder: str, problems: list[FileError]) -> Iterator[tuple[str, os.stat_result]]:
        try:
            with os.scandir(self.root / folder) as listing:
                # What is learned comes first, so that no amount of lore crowds it out.
                entries = sorted(listing, key=lambda each: (each.name not in _LEARNED, each.name))
            for entry in entries:
                name = folder + entry.name
                is_markdown = name.lower().endswith(".md")
                if entry.name.startswith(".") or name.lower() in ("self", "lore/books"):
                    continue
                if entry.is_symlink():
                    if is_markdown or entry.is_dir():
                        problems.append(FileError(self.root / name, "", _IS_LINK))
                elif entry.is_dir() and name.count("/") >= _MAX_DEPTH:
                    problems.append(FileError(self.root / name, "", "is nested too deep to read"))
                elif entry.is_dir():
                    yield from self._walk(f"{name}/", problems)
                elif is_markdown and entry.is_file() and (status := _status(entry)):
                    yield name, status
        except FileNotFoundError:
            return
        except OSError as error:
            problems.append(FileError(self.root / folder, "", f"cannot be read ({error.strerror})"))


def _status(entry: os.DirEntry[str]) -> os.stat_result | None:
    try:
        return entry.stat()
    except FileNotFoundError:
        return None
