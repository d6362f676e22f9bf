"""The lorebooks on disk. Only the files that have changed are read again."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from familiar_engine.config.front_matter import read_with_settings
from familiar_engine.config.schema import unknown_keys, validate
from familiar_engine.config.stamps import stamp_of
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

_NEVER_FIRES = 'never fires; open it with +++, keys = ["a word"] and +++, each on its own line'


class _Reading(NamedTuple):
    stamp: object
    value: Any
    problems: list[FileError]


class LoreShelf:
    """Its methods block, and run one at a time."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.problems: list[FileError] = []
        self._readings: dict[str, _Reading] = {}

    def read(self) -> list[Book]:
        """A file that is broken counts as it last made sense."""
        problems: list[FileError] = []
        listing = self._listing(problems)
        self._readings = {
            file.path: self._current(folder, file)
            for folder, files in listing.items()
            for file in files
        }
        self.problems = problems + [it for each in self._readings.values() for it in each.problems]
        return [self._book(folder, files) for folder, files in listing.items()]

    def _book(self, folder: Path, files: list[os.DirEntry[str]]) -> Book:
        values = [self._readings[file.path].value for file in files]
        settings = next((each for each in values if isinstance(each, BookSettings)), BookSettings())
        entries = tuple(each for each in values if isinstance(each, Entry))
        return Book("" if folder == self.root else folder.name, settings, entries)

    def _current(self, folder: Path, file: os.DirEntry[str]) -> _Reading:
        stamp, last = stamp_of(file), self._readings.get(file.path)
        if last and last.stamp == stamp:
            return last
        is_settings = file.name.lower() == BOOK_FILE
        read = _read_settings if is_settings else _read_entry
        try:
            return _Reading(stamp, *read(folder / file.name))
        except FileError as error:
            unread = BookSettings(enabled=False) if is_settings else None
            return _Reading(None, last.value if last else unread, [error])

    def _listing(self, problems: list[FileError]) -> dict[Path, list[os.DirEntry[str]]]:
        found = {}
        folders = [Path(each) for each in _inside(self.root, problems) if each.is_dir()]
        for folder in (self.root, *folders):
            files = list(filter(_belongs_to_a_book, _inside(folder, problems)))
            if len(files) > MOST_ENTRIES + 1:
                fix = f"is over the limit of {MOST_ENTRIES:,} entries, so it is not read"
                problems.append(FileError(folder, "", fix))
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
