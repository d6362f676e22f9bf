"""`$context`: how much history goes into a prompt."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice

from familiar_engine.facts.expressions.compiler import Compiler, Workshop
from familiar_engine.facts.expressions.scope import Run, Scope
from familiar_engine.facts.expressions.values import truthy
from familiar_engine.facts.problems import FactError
from familiar_engine.facts.situation import DEFAULT_CONTEXT, MAX_HISTORY

_SHORTHAND = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)\s*(k?)", re.IGNORECASE)
_VARIABLES: dict[str, Run] = {
    "chars": lambda scope: scope.chars,
    "count": lambda scope: scope.count,
    "age": lambda scope: scope.age_ms,
    "age_s": lambda scope: scope.age_ms / 1000,
    "age_m": lambda scope: scope.age_ms / 60_000,
    "age_h": lambda scope: scope.age_ms / 3_600_000,
}


@dataclass(frozen=True, slots=True)
class Window:
    expression: str
    _admits: Run = field(compare=False, repr=False)

    @classmethod
    def parse(cls, text: str, compiler: Compiler) -> "Window":
        if short := _SHORTHAND.fullmatch(text):
            text = f"chars < {round(float(short[1]) * (1000 if short[2] else 1))}"
        return cls(text, replace(compiler, variables=_VARIABLES).expression(text).run)

    def keeps(self, newest_first: Iterable[tuple[str, str, float]]) -> int:
        """How many of these (author, text, age in ms) to keep: at least one, and at most 100."""
        scope, kept = Scope.without_message(), 0
        for author, text, age_ms in islice(newest_first, MAX_HISTORY):
            scope.chars += len(f"{author}: {text}\n")
            scope.count, scope.age_ms = float(kept), float(age_ms)
            try:
                if kept and not truthy(self._admits(scope)):
                    break
            except FactError:
                break
            kept += 1
        return kept


@cache
def default_window() -> Window:
    """The window of an entity with no `$context`. The first call loads the parser."""
    return Window.parse(DEFAULT_CONTEXT, Compiler(Workshop()))
