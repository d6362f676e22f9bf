"""Where the time goes between someone's last word and the familiar's first."""

import statistics
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

STAGES = ("end of turn", "transcript", "context", "first token", "first clause", "first audio")
_TURNS_KEPT = 200


@dataclass(frozen=True, slots=True)
class Waterfall:
    """The length of each of STAGES, in order."""

    stages_ms: tuple[float, ...]

    @classmethod
    def of(
        cls, heard_s: Sequence[float], confirmed_s: float, spoken_s: Mapping[str, float]
    ) -> "Waterfall":
        """`heard_s` are when the speech ended, was sent to be transcribed, and came back."""
        moments_s = [*heard_s, *(spoken_s[stage] for stage in STAGES[2:])]
        stages_s = [end - start for start, end in pairwise(moments_s)]
        # Waiting to be sure of the end belongs to the first stage, wherever it fell.
        was_early = spoken_s["context"] < confirmed_s
        held_s = max(0, confirmed_s - (spoken_s["sound ready"] if was_early else heard_s[-1]))
        stages_s[-1 if was_early else 2] -= held_s
        stages_s[0] += held_s
        return cls(tuple(seconds * 1000 for seconds in stages_s))

    @property
    def total_ms(self) -> float:
        return sum(self.stages_ms)


@dataclass(slots=True)
class Meters:
    """The latest turns since the familiar started."""

    turns: deque[Waterfall] = field(default_factory=lambda: deque(maxlen=_TURNS_KEPT))
    carried_on: int = 0
    gave_way: int = 0
    begun_early: int = 0
    thrown_away: int = 0

    @property
    def p50_ms(self) -> float:
        return statistics.median(turn.total_ms for turn in self.turns)

    @property
    def p95_ms(self) -> float:
        totals = sorted(turn.total_ms for turn in self.turns)
        return totals[round(0.95 * (len(totals) - 1))]
