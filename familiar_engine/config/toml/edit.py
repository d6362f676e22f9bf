"""Changing single keys of a TOML file that people also edit."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from tomlkit.exceptions import TOMLKitError

from familiar_engine.config.files import MAX_FILE_BYTES, read_exact, write_atomically
from familiar_engine.config.toml.read import fold, parse_toml
from familiar_engine.config.toml.text import TomlText
from familiar_engine.config.toml.text import Value as Value
from familiar_engine.domain.errors import FileError

LOCK_WAIT_S = 10.0
ATTEMPTS = 5


@dataclass(frozen=True)
class Set:
    """A value of None removes the key."""

    key: tuple[str, ...]
    value: Value | None


@dataclass(frozen=True)
class AddRow:
    """Appends a [[table]] row."""

    table: str
    row: Mapping[str, Value]


@dataclass(frozen=True)
class RemoveRows:
    """`matches` is given each row of [[table]], with its keys folded."""

    table: str
    matches: Callable[[dict[str, Any]], bool]


@dataclass(frozen=True)
class SetInRow:
    """Changes one key of one row of [[table]]. A value of None removes it."""

    table: str
    index: int
    key: str
    value: Value | None


@dataclass(frozen=True)
class SwapRows:
    """A row of [[table]] changes places with the next."""

    table: str
    index: int


RowEdit = AddRow | RemoveRows | SetInRow | SwapRows
Edit = Set | RowEdit


def edit_toml(
    path: Path,
    plan: Callable[[dict[str, Any]], Sequence[Edit]],
    check: Callable[[dict[str, Any]], object],
) -> None:
    """Makes the edits that `plan` asks for, unless `check` raises at the result.

    Both are given folded data, and run again if someone saves the file meanwhile. Blocks.
    """
    with _locked(path):
        for _ in range(ATTEMPTS):
            before = read_exact(path)
            data = parse_toml(before, path)
            text = TomlText(before)
            for edit in plan(copy.deepcopy(data)):
                data = _apply(edit, text, data, path)
            if str(text) == before:
                return
            _check_readable(str(text), path)
            check(data)
            if read_exact(path) == before:
                write_atomically(path, str(text))
                return
    raise FileError(path, "", "keeps being changed by another program; try again")


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    lock = FileLock(path.resolve().parent / ".edit.lock")
    try:
        lock.acquire(timeout=LOCK_WAIT_S, poll_interval=0.01)
    except Timeout:
        raise FileError(path, "", "is being edited by another program; try again") from None
    except OSError as error:
        raise FileError(path, "", f"cannot be written ({error.strerror})") from error
    try:
        yield
    finally:
        lock.release()


def _apply(edit: Edit, text: TomlText, data: dict[str, Any], path: Path) -> dict[str, Any]:
    """Edits the data and the text separately, and returns the text's data if they agree."""
    where = ".".join(edit.key) if isinstance(edit, Set) else edit.table
    refusal = FileError(path, where, "cannot be changed safely; edit the file by hand")
    try:
        if isinstance(edit, Set):
            _set(edit, text, data, path)
        else:
            _edit_rows(edit, text, data, path)
    except TOMLKitError:
        raise refusal from None  # Its message may quote the file, which may hold a secret.
    try:
        read_back = parse_toml(str(text), path)
    except FileError as error:
        raise refusal from error
    if isinstance(edit, RemoveRows) and not data.get(name := fold(edit.table)):
        # With no rows left, an inline array is still there and [[rows]] are not.
        data = {key: value for key, value in data.items() if key != name or key in read_back}
    if _comparable(read_back) != _comparable(data):
        raise refusal
    return read_back


def _set(edit: Set, text: TomlText, data: dict[str, Any], path: Path) -> None:
    *parents, name = map(fold, edit.key)
    for depth, parent in enumerate(parents, 1):
        data = data.setdefault(parent, {})
        if not isinstance(data, dict):
            where = ".".join(parents[:depth])
            raise FileError(path, where, f"must be a table; write it as [{where}]")
    old, new = data.pop(name, None), edit.value
    if new is None:
        text.remove(edit.key)
        return
    data[name] = new
    if isinstance(old, list) and isinstance(new, list) and not _are_rows(old):
        _update_list(text, edit.key, old, new)
    elif _comparable(old) != _comparable(new):
        text.set(edit.key, new)


def _update_list(text: TomlText, key: tuple[str, ...], old: list[Any], new: list[Any]) -> None:
    """Item by item, so that those that stay keep their lines and comments."""
    kept = 0
    dropped = []
    for index, item in enumerate(old):
        if _comparable([item]) == _comparable(new[kept : kept + 1]):
            kept += 1
        else:
            dropped.append(index)
    text.remove_items(key, dropped)
    text.append(key, new[kept:])


def _edit_rows(edit: RowEdit, text: TomlText, data: dict[str, Any], path: Path) -> None:
    name = fold(edit.table)
    rows = data.get(name, [])
    if rows != [] and not _are_rows(rows):
        raise FileError(path, name, f"must be rows; start each with [[{name}]]")
    if isinstance(edit, AddRow):
        data[name] = [*rows, {fold(key): value for key, value in edit.row.items()}]
        text.add_row(edit.table, edit.row)
    elif isinstance(edit, SetInRow):
        row = rows[edit.index] | {fold(edit.key): edit.value}
        rows[edit.index] = {key: value for key, value in row.items() if value is not None}
        text.set_in_row(edit.table, edit.index, edit.key, edit.value)
    elif isinstance(edit, SwapRows):
        rows.insert(edit.index, rows.pop(edit.index + 1))
        text.swap_rows(edit.table, edit.index)
    else:
        dropped = [index for index, row in enumerate(rows) if edit.matches(row)]
        data[name] = [row for index, row in enumerate(rows) if index not in dropped]
        text.remove_items((name,), dropped)


def _are_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)


def _comparable(value: Any) -> Any:
    """Tells true from 1 from 1.0, and lets nan equal itself.

    Empty tables are left out, since one made of dotted keys goes with its last key.
    """
    if isinstance(value, dict):
        pairs = ((key, _comparable(item)) for key, item in value.items())
        return {key: item for key, item in pairs if item != {}}
    if isinstance(value, list):
        return [_comparable(item) for item in value]
    return value if isinstance(value, str) else (isinstance(value, bool), str(value))


def _check_readable(text: str, path: Path) -> None:
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise FileError(path, "", "cannot hold that text, which is not valid Unicode") from None
    if size > MAX_FILE_BYTES:
        raise FileError(path, "", "would be over the limit of 1 MiB; use less text")
