"""Keeps what a file last said that made sense."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from familiar_engine.domain.errors import FileError

Value = TypeVar("Value")


class LastGood(Generic[Value]):
    """`read` returns the value and its lesser problems, or raises FileError.

    Until a first good reading the value is `meanwhile`; with none, the error is raised.
    """

    def __init__(
        self,
        read: Callable[[], tuple[Value, Sequence[FileError]]],
        meanwhile: Value | None = None,
    ) -> None:
        self.read = read
        self.value: Value
        self.problems: Sequence[FileError]
        if meanwhile is None:
            self.value, self.problems = read()
        else:
            self.value = meanwhile
            self.reload()

    def reload(self) -> None:
        try:
            self.value, self.problems = self.read()
        except FileError as error:
            self.problems = [error]
