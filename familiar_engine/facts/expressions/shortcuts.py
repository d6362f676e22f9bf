"""Quick ways through what sheets ask most. Each hands anything unusual to `ordinary`."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from familiar_engine.facts.expressions.operators import ORDERINGS
from familiar_engine.facts.expressions.patterns import Pattern
from familiar_engine.facts.expressions.scope import Run, Scope
from familiar_engine.facts.expressions.values import NULL, Value
from familiar_engine.facts.problems import FactError

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    **ORDERINGS,
    **dict.fromkeys(("==", "==="), operator.eq),
    **dict.fromkeys(("!=", "!=="), operator.ne),
}


def for_method(
    name: str, receiver: Run, arguments: Sequence[Value], ordinary: Callable[..., Value], at: int
) -> Run | None:
    def lowered(scope: Scope) -> Value:
        text = receiver(scope)
        if type(text) is str and scope.work_left > 0:
            scope.work_left -= len(text) // 2
            return text.lower()
        return ordinary(scope, text)

    def includes(scope: Scope) -> Value:
        text = receiver(scope)
        if type(text) is str and scope.work_left > 0:
            scope.work_left -= len(text) // 4
            return part in text
        return ordinary(scope, text, part)

    def match(scope: Scope) -> Value:
        text = receiver(scope)
        try:
            if type(text) is str and not pattern.search(scope, text):
                return NULL
        except FactError as error:
            raise error.located(at) from None
        return ordinary(scope, text, pattern)

    match name, *arguments:
        case ("toLowerCase",):
            return lowered
        case "includes", str(part):
            return includes
        case "match", Pattern() as pattern:
            return match
    return None


def for_comparison(
    sign: str, left: Run, right: Value, ordinary: Callable[..., Value]
) -> Run | None:
    """Between two numbers, and for equality between two strings, Python agrees with JavaScript."""
    kind, compare = type(right), _COMPARISONS.get(sign)
    if not compare or not (kind is float or (kind is str and sign[0] in "=!")):
        return None

    def compared(scope: Scope) -> Value:
        value = left(scope)
        return compare(value, right) if type(value) is kind else ordinary(scope, value, right)

    return compared
