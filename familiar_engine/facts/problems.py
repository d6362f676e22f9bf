"""What can be wrong with a sheet, and where."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches


@dataclass(frozen=True, slots=True, order=True)
class Problem:
    """Lines and columns count from 1. A warning marks a line that works, perhaps not as meant."""

    line: int
    column: int
    message: str
    is_warning: bool = False

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}: {self.message}"


class FactError(Exception):
    """`at` is an offset into the line. The first part of an expression to know it fills it in."""

    def __init__(self, message: str, at: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.at = at

    def located(self, at: int) -> "FactError":
        if self.at is None:
            self.at = at
        return self

    def on_line(self, number: int, *, is_warning: bool = False) -> Problem:
        return Problem(number, (self.at or 0) + 1, self.message, is_warning)


def suggestion(word: str, known: Iterable[str]) -> str:
    near = get_close_matches(word[:40], list(known), 1, 0.75)
    return f"; did you mean {near[0]}?" if near else ""
