"""The files that a half-typed path could mean."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.request import url2pathname

_SUFFIXES = (".png", ".apng", ".json", ".charx", ".zip", ".jpg", ".jpeg")


@dataclass(frozen=True, slots=True)
class Listed:
    label: str
    path: Path
    is_folder: bool


def first_folder() -> Path:
    """Where a card is likeliest to be."""
    from platformdirs import user_downloads_path

    places = (Path.cwd(), user_downloads_path())
    return next(
        (each for each in places if any(not row.is_folder for row in _inside(each, ""))), places[0]
    )


def as_typed(folder: Path) -> str:
    return os.path.join(folder, "")  # noqa: PTH118 (a Path drops the last slash)


def is_whole_path(text: str) -> bool:
    return text.startswith("~") or Path(_unquoted(text.strip())).is_absolute()


def listing(typed: str) -> list[Listed]:
    """A whole path gives its file, whatever that is called."""
    typed = _unquoted(typed.strip())
    path = Path(os.path.expanduser(typed))  # noqa: PTH111 (it raises nothing)
    if os.path.isfile(path):  # noqa: PTH113
        return [Listed(path.name, path, is_folder=False)]
    if typed and not typed.endswith(("/", os.sep)):
        return _inside(path.parent, path.name)
    above = Path(os.path.abspath(path)).parent  # noqa: PTH100
    return [Listed("../", above, is_folder=True), *_inside(path, "")]


def _inside(folder: Path, part: str) -> list[Listed]:
    try:
        with os.scandir(folder) as found:
            rows = [
                Listed(each.name + "/" * each.is_dir(), Path(each.path), each.is_dir())
                for each in found
                if part.casefold() in each.name.casefold()
                if part.startswith(".") or not each.name.startswith(".")
                if each.is_dir() or each.name.lower().endswith(_SUFFIXES)
            ]
    except (OSError, ValueError):
        return []
    return sorted(rows, key=lambda row: (row.is_folder, row.label.casefold()))


def _unquoted(typed: str) -> str:
    """A file dropped on a terminal arrives quoted, escaped, or as a URL."""
    if typed.startswith("file://"):
        return url2pathname(typed.removeprefix("file://"))
    if quoted := re.fullmatch(r"""(["'])(.*)\1""", typed):
        return quoted[2]
    return typed if os.sep == "\\" else re.sub(r"\\(.)", r"\1", typed)
