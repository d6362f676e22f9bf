"""Makes Python threads take shorter turns while any call is on."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

# The sender waits this long for the GIL, twice a frame, when the event loop is busy.
_TURN_S = 0.0002
_earlier_turns_s: list[float] = []


@contextmanager
def short_thread_turns() -> Iterator[None]:
    """Calls may end in any order: the last one to end restores what the first one found."""
    _earlier_turns_s.append(sys.getswitchinterval())
    sys.setswitchinterval(_TURN_S)
    try:
        yield
    finally:
        sys.setswitchinterval(_earlier_turns_s.pop())
