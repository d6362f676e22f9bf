"""Keeps Python itself from delaying the loop. Each context may overlap others, in any order."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

Value = TypeVar("Value")

_TURN_S = 0.0002
_NEVER = 2**30


def _override(
    get: Callable[[], Value], put: Callable[[Value], object], value: Value
) -> Callable[[], AbstractContextManager[None]]:
    """The last context to end restores what the first one found."""
    found: list[Value] = []

    @contextmanager
    def overridden() -> Iterator[None]:
        found.append(get())
        put(value)
        try:
            yield
        finally:
            put(found.pop())

    return overridden


# Audio, recall and the loop wait this long for the GIL, again and again, when another is busy.
short_thread_turns = _override(sys.getswitchinterval, sys.setswitchinterval, _TURN_S)
# One stops every thread for longer than a frame, so it waits until nobody has the floor.
no_full_collection = _override(
    lambda: gc.get_threshold()[2],
    lambda oldest: gc.set_threshold(*gc.get_threshold()[:2], oldest),
    _NEVER,
)


def are_full_collections_held() -> bool:
    return gc.get_threshold()[2] == _NEVER
