"""`$context`: how much history goes into a prompt."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Window:
    expression: str

    def keeps(self, newest_first: Iterable[tuple[str, str, float]]) -> int:
        """How many of these (author, text, age in ms) to keep: at least one, and at most 100."""
        raise NotImplementedError


def default_window() -> Window:
    """The window of an entity with no `$context`."""
    raise NotImplementedError
