"""Keeps what some files last said that made sense, and reads them again when they change."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from familiar_engine.config.stamps import stamp_of
from familiar_engine.domain.errors import FileError

Value = TypeVar("Value")


class LastGood(Generic[Value]):
    """`read` returns the value and its lesser problems, or raises FileError.

    Until a first good reading the value is `meanwhile`; with none, the error is raised.
    """

    def __init__(
        self,
        sources: Callable[[], Iterable[Path]],
        read: Callable[[], tuple[Value, Sequence[FileError]]],
        meanwhile: Value | None = None,
    ) -> None:
        self.read = read
        self.value: Value
        self.problems: Sequence[FileError] = ()
        self._sources = sources
        self._stamps: object = None
        if meanwhile is None:
            self._stamps = self._stamps_now()
            self.value, self.problems = read()
        else:
            self.value = meanwhile
            self.refresh()

    def refresh(self) -> bool:
        """Whether they now say something else, or something else is wrong with them."""
        if (stamps := self._stamps_now()) == self._stamps:
            return False
        before = self.value, [*map(str, self.problems)]
        try:
            self.value, self.problems = self.read()
            self._stamps = stamps
        except FileError as error:
            self.problems, self._stamps = [error], None
        return before != (self.value, [*map(str, self.problems)])

    def _stamps_now(self) -> dict[Path, object]:
        return {path: stamp_of(path) for path in self._sources()}
