"""The worker that downloads a model and, if need be, converts it.

All unfinished work lies in one folder beside the target, under a lock, and the target appears by
a rename. So the process may be killed at any moment.
"""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from filelock import FileLock

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.providers.embedded.catalog import split_hub_name
from familiar_engine.providers.embedded.download import HubUnreachableError
from familiar_engine.providers.embedded.workers.convert import convert
from familiar_engine.providers.embedded.workers.hub import Repository
from familiar_engine.providers.embedded.workers.llama import UnconvertibleError
from familiar_engine.providers.embedded.workers.parent import Parent, work
from familiar_engine.providers.embedded.workers.plan import make_plan

_ELSEWHERE = "set FAMILIAR_CACHE to a folder on another disk"
# Q8_0 takes 8.5 bits for each 16 of the source, and nothing we write takes more.
_CONVERTED_SHARE = 0.55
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


def fetch(parent: Parent) -> None:
    name, target = parent.request["name"], Path(parent.request["target"])
    workshop = target.with_name(f"{target.name}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_name(f"{target.name}.lock")):
            if not target.exists():
                _make(parent, name, workshop, target)
    except HubUnreachableError as error:
        parent.send(unreachable=str(error))
    except OSError as error:
        raise FamiliarError(
            f"Could not save {name} in {target.parent} ({error.strerror or error}). "
            f"Check that the disk has room and the folder is writable, or {_ELSEWHERE}."
        ) from error
    else:
        parent.send(ready=str(target))


def _make(parent: Parent, name: str, workshop: Path, target: Path) -> None:
    try:
        finished = _build(parent, name, workshop)
    except UnconvertibleError as reason:
        shutil.rmtree(workshop, ignore_errors=True)
        raise FamiliarError(
            f"{name} cannot be used as it is: {reason}. Choose a ready GGUF version of the model; "
            "such repositories usually have GGUF in their name."
        ) from reason

    # A power cut must not leave the name on disk without the content.
    with finished.open("r+b") as file:
        os.fsync(file.fileno())
    # The sources go first: once the target exists, no later run would come to clear them.
    _clear(workshop, keep=[finished])
    finished.replace(target)
    workshop.rmdir()


def _build(parent: Parent, name: str, workshop: Path) -> Path:
    repository_name, named_file = split_hub_name(name)
    repository = Repository(repository_name)
    plan = make_plan(repository, named_file)
    files = {workshop / file.local_name: file for file in map(repository.describe, plan.files)}
    total = sum(file.size for file in files.values())

    workshop.mkdir(exist_ok=True)
    _clear(workshop, keep=files)
    converted_size = int(total * _CONVERTED_SHARE) if plan.model else 0
    _check_room(name, workshop, total - _size(files) + converted_size)
    downloading = _Stage(parent, "downloading", total, _size(files))
    for path, file in files.items():
        repository.download(file, path, lambda: downloading.reach(_size(files)))

    if plan.model is None:
        (ready,) = files
        with ready.open("rb") as content:
            if content.read(4) != b"GGUF":
                raise UnconvertibleError(f"{plan.files[0]} is not really a GGUF file")
        return ready
    converted = workshop / "converted"
    converting = _Stage(parent, "converting", total)
    convert(plan.model, list(files), converted, converting.reach)
    converting.reach(total)
    return converted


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
    for path in folder.iterdir():
        if path not in keep:
            path.unlink()


if __name__ == "__main__":
    work(fetch)
