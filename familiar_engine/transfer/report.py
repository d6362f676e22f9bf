"""How an import is going, and how it went."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

# A stage's name, how much of it is done, and out of how much. It may be called from any thread.
OnProgress = Callable[[str, int, int], None]


@dataclass(slots=True)
class Report:
    # By what they are, in the singular: turn, setting, memory.
    added: Counter[str] = field(default_factory=Counter)
    # Turns, by the reason.
    passed_over: Counter[str] = field(default_factory=Counter)
    changed: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
