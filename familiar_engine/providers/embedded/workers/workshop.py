"""Where a model is put together.

All unfinished work lies in one folder beside the target, under a lock, and the target appears by
a rename. So the process may be killed at any moment.
"""

import os
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from filelock import FileLock

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.providers.embedded.download import HubUnreachableError
from familiar_engine.providers.embedded.workers.hub import Repository
from familiar_engine.providers.embedded.workers.parent import Parent
from familiar_engine.providers.embedded.workers.safetensors import UnconvertibleError

_ELSEWHERE = "set FAMILIAR_CACHE to a folder on another disk"
_LARGEST_STEP_BYTES = 1_000_000


class _Stage:
    """Tells the parent of progress, in steps large enough not to flood it."""

    def __init__(self, parent: Parent, name: str, total: int, done: int = 0) -> None:
        self._parent = parent
        self._name = name
        self._total = total
        self._step = min(total // 100, _LARGEST_STEP_BYTES)
        self._send(done)

    def reach(self, done: int) -> None:
        if done != self._sent and (done == self._total or abs(done - self._sent) >= self._step):
            self._send(done)

    def _send(self, done: int) -> None:
        self._sent = done
        self._parent.send(stage=self._name, done=min(done, self._total), total=self._total)


class Workshop:
    """Makes the file or folder that the parent asked for."""

    def __init__(self, parent: Parent) -> None:
        self._parent = parent
        self._target = Path(parent.request["target"])
        self.name = parent.request["name"]
        self.folder = self._target.with_name(f"{self._target.name}.partial")

    def make(self, build: Callable[[Self], Path], advice: str) -> None:
        """`build` returns its work, inside `folder`. `advice` is for a model of the wrong kind."""
        target = self._target
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(target.with_name(f"{target.name}.lock")):
                if not target.exists():
                    self._deliver(self._attempt(build, advice))
        except HubUnreachableError as error:
            self._parent.send(unreachable=str(error))
        except OSError as error:
            raise FamiliarError(
                f"Could not save {self.name} in {target.parent} ({error.strerror or error}). "
                f"Check that the disk has room and the folder is writable, or {_ELSEWHERE}."
            ) from error
        else:
            self._parent.send(ready=str(target))

    def download(
        self, repository: Repository, names: list[str], converted_share: float = 0
    ) -> list[Path]:
        """Checks first that there is room for the files, and for that share of them again."""
        files = {self.folder / file.local_name: file for file in map(repository.describe, names)}
        total = sum(file.size for file in files.values())
        self.folder.mkdir(exist_ok=True)
        _clear(self.folder, keep=files)
        _check_room(self.name, self.folder, total - _size(files) + int(total * converted_share))
        downloading = _Stage(self._parent, "downloading", total, _size(files))
        for path, file in files.items():
            repository.download(file, path, lambda: downloading.reach(_size(files)))
        return list(files)

    def take(self, repository: Repository, new_names: dict[str, str]) -> Path:
        """A folder of files that need no converting."""
        for file in new_names:
            if file not in repository.files:
                raise UnconvertibleError(f"it has no {file}")
        downloaded = self.download(repository, list(new_names))
        folder = self.empty_folder()
        for path, name in zip(downloaded, new_names.values(), strict=True):
            path.rename(folder / name)
        return folder

    @contextmanager
    def converting(self, sources: list[Path]) -> Iterator[Callable[[int], None]]:
        """Gives a function to call with how many bytes of `sources` are done."""
        total = _size(sources)
        stage = _Stage(self._parent, "converting", total)
        yield stage.reach
        stage.reach(total)

    def empty_folder(self) -> Path:
        folder = self.folder / "model"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return folder

    def _attempt(self, build: Callable[[Self], Path], advice: str) -> Path:
        try:
            return build(self)
        except UnconvertibleError as reason:
            shutil.rmtree(self.folder, ignore_errors=True)
            raise FamiliarError(
                f"{self.name} cannot be used as it is: {reason}. {advice}"
            ) from reason

    def _deliver(self, finished: Path) -> None:
        # A power cut must not leave the name on disk without the content.
        for path in filter(Path.is_file, [finished, *finished.rglob("*")]):
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        # The sources go first: once the target exists, no later run would come to clear them.
        _clear(self.folder, keep=[finished])
        finished.replace(self._target)
        self.folder.rmdir()


def _check_room(name: str, folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise FamiliarError(
            f"{name} needs {needed / 1e9:.2f} GB of disk space in {folder.parent}, "
            f"and {free / 1e9:.2f} GB is free. Make room, or {_ELSEWHERE}."
        )


def _size(paths: Collection[Path]) -> int:
    return sum(path.stat().st_size for path in paths if path.exists())


def _clear(folder: Path, keep: Collection[Path]) -> None:
    for path in set(folder.iterdir()).difference(keep):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
