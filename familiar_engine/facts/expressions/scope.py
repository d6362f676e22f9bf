"""What one evaluation knows, and how much it may still do."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from familiar_engine.facts.expressions.values import Value
from familiar_engine.facts.problems import FactError, Problem
from familiar_engine.facts.situation import Situation

if TYPE_CHECKING:
    from familiar_engine.facts.expressions.keywords import Keywords

# Counted rather than timed, so that a busy machine gives the same result. A unit is about the
# work of handling one character; expressions have no loops, so nothing else can grow.
MAX_WORK = 5_000_000
MAX_REGEX_SECONDS = 0.1


class OverspentError(FactError):
    pass


class Scope:
    def __init__(self, situation: Situation) -> None:
        self.situation = situation
        self.work_left = MAX_WORK
        self.regex_seconds_left = MAX_REGEX_SECONDS
        self.model = situation.model
        self.context = situation.context
        self.keywords: Keywords = ()
        self.references: list[int] = []
        self.errors: list[Problem] = []
        # For `$context`: the history so far, with the message in question.
        self.chars = self.count = self.age_ms = 0.0

    @classmethod
    def without_message(cls) -> "Scope":
        return cls(Situation(name=""))

    def spend(self, work: int) -> None:
        self.work_left -= work
        if self.work_left < 0:
            raise OverspentError("the sheet does too much work by this point; simplify it")


Run: TypeAlias = Callable[[Scope], Value]
