"""Where the time goes between someone's last word and the familiar's first."""

import statistics
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

STAGES = ("end of turn", "transcript", "context", "first token", "first clause", "first audio")
_TURNS_KEPT = 200


@dataclass(frozen=True, slots=True)
class Waterfall:
    """The length of each of STAGES, in order."""

    stages_ms: tuple[float, ...]

    @classmethod
    def between(cls, moments_s: Sequence[float]) -> "Waterfall":
        return cls(tuple((end - start) * 1000 for start, end in pairwise(moments_s)))

    @property
    def total_ms(self) -> float:
        return sum(self.stages_ms)


@dataclass(slots=True)
class Meters:
    """The latest turns since the familiar started."""

    turns: deque[Waterfall] = field(default_factory=lambda: deque(maxlen=_TURNS_KEPT))
    carried_on: int = 0
    gave_way: int = 0

    @property
    def p50_ms(self) -> float:
        return statistics.median(turn.total_ms for turn in self.turns)

    @property
    def p95_ms(self) -> float:
        totals = sorted(turn.total_ms for turn in self.turns)
        return totals[round(0.95 * (len(totals) - 1))]
