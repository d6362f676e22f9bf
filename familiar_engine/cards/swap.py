"""Replaces some of a familiar's files, all or none, and keeps what they replace."""

import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from familiar_engine.domain.errors import FileError

REPLACED = "replaced"
# What a file is to hold, or the file that it is to be a copy of.
Content = str | bytes | Path


def keeping_place(root: Path) -> Path:
    places = (root / REPLACED / str(number) for number in count(1))
    return next(place for place in places if not place.exists())


@contextmanager
def swapped(
    root: Path, old: Collection[Path], new: Mapping[str, Content], keep_in: Path | None
) -> Iterator[None]:
    """`old` is moved aside and `new` put in. That is undone if the block fails.

    Everything is written before anything is moved, and a new folder arrives in one move.
    """
    scratch = root / ".importing"
    drafts, aside = scratch / "new", keep_in or scratch / "old"
    try:
        shutil.rmtree(scratch, ignore_errors=True)
        _write(drafts, new)
        with ExitStack() as undo:
            undo.callback(_remove_if_empty, root / REPLACED)
            for path in old:
                _move(path, aside / path.relative_to(root), undo)
            _move_in(drafts, root, undo)
            yield
            undo.pop_all()
    except OSError as error:
        raise FileError(root, "", f"cannot be written ({error.strerror})") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _write(folder: Path, files: Mapping[str, Content]) -> None:
    for parent in {"", *(name.rpartition("/")[0] for name in files)}:
        (folder / parent).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        if isinstance(content, Path):
            shutil.copyfile(content, folder / name)
        else:
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def _move_in(drafts: Path, folder: Path, undo: ExitStack) -> None:
    for draft in sorted(drafts.iterdir()):
        target = folder / draft.name
        if draft.is_dir() and target.is_dir():
            _move_in(draft, target, undo)
        elif os.path.lexists(target):
            raise FileError(target, "", "is in the way; move it, and import again")
        else:
            _move(draft, target, undo)


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    # Not rename: memory/ may be a link to another disk.
    shutil.move(source, target)
    undo.callback(shutil.move, target, source)


def _remove_if_empty(folder: Path) -> None:
    if not any(each.is_symlink() or not each.is_dir() for each in folder.rglob("*")):
        shutil.rmtree(folder, ignore_errors=True)
