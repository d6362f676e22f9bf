"""Finds a mind's files, and keeps account of which of their keys have been taken."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from familiar_engine.config.files import read_text
from familiar_engine.domain.errors import FileError
from familiar_engine.domain.text import well_formed

FILES = ("volute.json", "config.json", "routes.json")
_MOST_DEPTH = 16


@dataclass(frozen=True, slots=True)
class MindFolder:
    config: Path

    @classmethod
    def within(cls, path: Path) -> Self | None:
        """`path` may be the mind, its home, or wherever the three files have been copied."""
        minds = (cls((path / inner).resolve()) for inner in ("home/.config", ".config", "."))
        return next((mind for mind in minds if mind.files), None)

    @property
    def files(self) -> list[str]:
        return [name for name in FILES if (self.config / name).is_file()]

    @property
    def home(self) -> Path:
        return self.config.parent if self.config.name == ".config" else self.config

    @property
    def root(self) -> Path:
        """It bears the mind's name."""
        is_whole = self.home != self.config and self.home.name == "home"
        return self.home.parent if is_whole else self.home

    def file(self, name: object) -> Path:
        """Raises ValueError for one elsewhere: a stranger's folder must not name our files."""
        path = (self.home / str(name).replace("\\", "/")).resolve()
        if not path.is_relative_to(self.home):
            raise ValueError("it names a file outside the mind's home")
        if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for an overlong name)
            raise ValueError("the file that it names is not there")
        return path

    def read(self, name: str, redact: Callable[[str], str]) -> "Keys":
        path = self.config / name
        try:
            data = _cleaned(json.loads(read_text(path).strip() or "{}", strict=False), redact, 0)
        except json.JSONDecodeError as error:
            raise FileError(path, f"line {error.lineno}", f"is not JSON ({error.msg})") from None
        except (RecursionError, ValueError):
            raise FileError(path, "", "is nested too deeply, or has too long a number") from None
        if isinstance(data, list) and name == "routes.json":
            data = {"rules": data}
        if not isinstance(data, dict):
            raise FileError(path, "", "must hold one JSON object, between { and }")
        return Keys(data, f"{name}: ")


class Keys:
    """A JSON object. Its keys match in any case, and are gone once taken."""

    def __init__(self, data: dict[str, Any], label: str) -> None:
        self.label = label
        self._data = data

    def take(self, dotted: str) -> Any:
        """None if it is not there."""
        data, (*tables, last) = self._data, dotted.split(".")
        for table in tables:
            if not isinstance(inner := data.get(_spelling(data, table)), dict):
                return None
            data = inner
        return data.pop(_spelling(data, last), None)

    def take_unless_table(self, key: str) -> Any:
        is_table = isinstance(self._data.get(_spelling(self._data, key)), dict)
        return None if is_table else self.take(key)

    def take_all(self, key: str, report: list[str]) -> Iterator[tuple[str, "Keys"]]:
        """The objects in a list, by number, or in a table, by name."""
        held = self.take(key) or []
        named = held if isinstance(held, dict) else dict(enumerate(_listed(held), 1))
        for name, each in named.items():
            if isinstance(each, dict):
                yield str(name), Keys(each, f"{self.label}{key} {name}, ")
            else:
                report.append(f"{self.label}{key} {name}: it is not an object")

    @property
    def left(self) -> list[str]:
        return [*_dotted(self._data)]

    def unread(self) -> list[str]:
        return [f"{self.label}{key}: nothing here matches it" for key in self.left]


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _spelling(data: dict[str, Any], key: str) -> str:
    alike = (each for each in data if each.strip().replace("_", "").lower() == key.lower())
    return next(alike, key)


def _dotted(data: dict[str, Any]) -> Iterator[str]:
    for key, value in data.items():
        if isinstance(value, dict):
            yield from (f"{key}.{inner}" for inner in _dotted(value))
        elif value is not None:
            yield key


def _cleaned(value: Any, redact: Callable[[str], str], depth: int) -> Any:
    if depth > _MOST_DEPTH:
        raise RecursionError
    if isinstance(value, dict):
        return {_cleaned(k, redact, 0): _cleaned(v, redact, depth + 1) for k, v in value.items()}
    if isinstance(value, list):
        return [_cleaned(each, redact, depth + 1) for each in value]
    return redact(well_formed(value)).replace("\0", "") if isinstance(value, str) else value
