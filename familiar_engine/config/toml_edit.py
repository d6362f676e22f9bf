"""Changing single keys of a TOML file that people also edit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Value = str | int | float | bool | list[str] | list[int]


@dataclass(frozen=True)
class Set:
    key: tuple[str, ...]
    value: Value | None


@dataclass(frozen=True)
class AddRow:
    table: str
    row: Mapping[str, Value]


@dataclass(frozen=True)
class RemoveRows:
    table: str
    matches: Callable[[dict[str, Any]], bool]


Edit = Set | AddRow | RemoveRows


def edit_toml(
    path: Path,
    plan: Callable[[dict[str, Any]], Sequence[Edit]],
    check: Callable[[dict[str, Any]], object],
) -> None:
    raise NotImplementedError
