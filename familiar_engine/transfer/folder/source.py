"""The folder that is being imported. Nothing writes to it, or follows a link out of it."""

import os
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from familiar_engine.config.files import cannot_be, read_exact
from familiar_engine.domain.errors import FileError
from familiar_engine.transfer.report import Report

MAX_ENTRIES = 100_000
MAX_DEPTH = 16
_DISPOSABLE = ("metrics.db", "metrics.db-wal", "metrics.db-shm", "history.db-shm")


class Source:
    """Each file is taken once, so that whatever is left at the end can be reported."""

    def __init__(self, path: Path, redact: Callable[[str], str], report: Report) -> None:
        self.path = path.resolve()
        self.redact = redact
        self._report = report
        self._files: dict[str, Path] = {}
        self._entries = 0
        self._scan(self.path, PurePosixPath(), (self.path,))

    def names(self, folder: str = "", suffix: str = "") -> list[str]:
        """Of the files not yet taken, as paths from the top."""
        return [
            name
            for name in self._files
            if name.lower().startswith(folder) and name.lower().endswith(suffix)
        ]

    def take(self, name: str) -> Path | None:
        return self._files.pop(name, None)

    def take_text(self, name: str) -> str:
        """As it was saved, or "" if there is no such file."""
        path = self.take(name)
        return self.redact(read_exact(path)) if path else ""

    def _scan(self, folder: Path, under: PurePosixPath, trail: tuple[Path, ...]) -> None:
        if len(trail) > MAX_DEPTH:
            raise FileError(folder, "", f"is more than {MAX_DEPTH} folders deep")
        with cannot_be("read", folder):
            paths = sorted(folder.iterdir())
        self._entries += len(paths)
        if self._entries > MAX_ENTRIES:
            raise FileError(self.path, "", f"is over the limit of {MAX_ENTRIES:,} files")
        for path in paths:
            name, real = under / path.name, Path(os.path.realpath(path))
            if path.name.startswith(".") or path.name.endswith(".last-context.md"):
                continue
            if not real.is_relative_to(self.path):
                self._report.left_out.append(f"{name}: a link that leads outside the folder")
            elif real.is_dir() and real not in trail:
                self._scan(real, name, (*trail, real))
            elif not real.is_file():
                self._report.left_out.append(f"{name}: not an ordinary file")
            elif str(name) not in _DISPOSABLE:
                self._files[str(name)] = real
