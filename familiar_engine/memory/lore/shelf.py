"""The lorebooks on disk. Only the files that have changed are read again."""

import os
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from familiar_engine.config.front_matter import read_with_settings
from familiar_engine.config.last_good import LastGood
from familiar_engine.config.schema import unknown_keys, validate
from familiar_engine.config.toml.read import read_toml
from familiar_engine.domain.errors import FileError
from familiar_engine.memory.lore.books import (
    BOOK_FILE,
    MOST_ENTRIES,
    Book,
    BookSettings,
    Entry,
    Rules,
)
from familiar_engine.memory.lore.patterns import faults_in

Value = TypeVar("Value")

_UNREAD = Entry("", Rules(enabled=False), "")
_NEVER_FIRES = 'never fires; open it with +++, keys = ["a word"] and +++, each on its own line'


class LoreShelf:
    """Its methods block, and run one at a time."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.problems: list[FileError] = []
        self._files: dict[str, tuple[object, LastGood[Any]]] = {}

    def read(self, changed: Collection[Path] = ()) -> list[Book]:
        """A file that is broken counts as it last made sense."""
        stale = set(map(str, changed))
        known = {path: file for path, file in self._files.items() if path not in stale}
        previous, self._files = self._files, {}
        problems: list[FileError] = []

        def current(
            file: os.DirEntry[str], read: Callable[[Path], tuple[Value, list[FileError]]], at: Value
        ) -> Value:
            status = file.stat()
            signature = status.st_mtime_ns, status.st_size, status.st_ino
            if file.path not in previous:
                reading = LastGood(partial(read, Path(file.path)), at)
            else:
                reading = previous[file.path][1]
                if file.path not in known or known[file.path][0] != signature:
                    reading.reload()
            self._files[file.path] = signature, reading
            problems.extend(reading.problems)
            return reading.value

        books = []
        for folder, files in self._listing(problems).items():
            settings, entries = BookSettings(), []
            for file in files:
                try:
                    if file.name.lower() == BOOK_FILE:
                        settings = current(file, _read_settings, BookSettings(enabled=False))
                    elif (entry := current(file, _read_entry, _UNREAD)) is not _UNREAD:
                        entries.append(entry)
                except FileNotFoundError:
                    continue
            books.append(Book(folder, settings, tuple(entries)))
        self.problems = problems
        return books

    def _listing(self, problems: list[FileError]) -> dict[str, list[os.DirEntry[str]]]:
        found: dict[str, list[os.DirEntry[str]]] = {}
        folders = [each.name for each in _inside(self.root, problems) if each.is_dir()]
        for folder in ("", *folders):
            files = list(filter(_belongs_to_a_book, _inside(self.root / folder, problems)))
            if len(files) > MOST_ENTRIES + 1:
                fix = f"is over the limit of {MOST_ENTRIES:,} entries, so it is not read"
                problems.append(FileError(self.root / folder, "", fix))
            elif files:
                found[folder] = files
        return found


def _inside(folder: Path, problems: list[FileError]) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            visible = (each for each in listing if not each.name.startswith("."))
            return sorted(visible, key=lambda each: each.name)
    except FileNotFoundError:
        return []
    except OSError as error:
        problems.append(FileError(folder, "", f"cannot be read ({error.strerror})"))
        return []


def _belongs_to_a_book(file: os.DirEntry[str]) -> bool:
    name = file.name.lower()
    return (name == BOOK_FILE or name.endswith(".md")) and file.is_file()


def _read_settings(path: Path) -> tuple[BookSettings, list[FileError]]:
    data = read_toml(path)
    return validate(BookSettings, data, path), unknown_keys(BookSettings, data, path)


def _read_entry(path: Path) -> tuple[Entry, list[FileError]]:
    rules, text, problems = read_with_settings(Rules, path)
    problems += [FileError(path, "", fault) for fault in faults_in(rules)]
    if not rules.model_fields_set and not problems:
        problems.append(FileError(path, "", _NEVER_FIRES))
    return Entry(path.stem, rules, text), problems
