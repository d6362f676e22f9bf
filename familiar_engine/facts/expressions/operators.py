"""JavaScript's operators."""

import math
import operator
from collections.abc import Callable
from typing import Any

from familiar_engine.facts.expressions.values import (
    Moment,
    Numeral,
    Value,
    check_length,
    is_missing,
    paired,
    to_number,
    to_text,
    truthy,
    type_of,
    units,
)

Binary = Callable[[Value, Value], Value]

ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def strictly_equal(left: Value, right: Value) -> bool:
    kind = type_of(left)
    if kind != type_of(right):
        return False
    return left is right if kind == "object" else left == right


def _loosely_equal(left: Value, right: Value) -> bool:
    if is_missing(left) or is_missing(right):
        return is_missing(left) and is_missing(right)
    if type_of(left) == type_of(right):
        return strictly_equal(left, right)
    left, right = _primitive(left), _primitive(right)
    if isinstance(left, str) and isinstance(right, str):
        return left == right
    return to_number(left) == to_number(right)


def _primitive(value: Value) -> Value:
    return to_text(value) if type_of(value) == "object" and not is_missing(value) else value


def _is_text(value: Value) -> bool:
    return isinstance(value, str) and not isinstance(value, Numeral)


def _add(left: Value, right: Value) -> Value:
    left, right = _primitive(left), _primitive(right)
    if _is_text(left) or _is_text(right):
        text = to_text(left) + to_text(right)
        check_length(len(text))
        return paired(text)
    return to_number(left) + to_number(right)


def _divide(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


def _remainder(left: float, right: float) -> float:
    return math.fmod(left, right) if right and math.isfinite(left) else math.nan


def power(base: float, exponent: float) -> float:
    if abs(base) == 1 and not math.isfinite(exponent):
        return math.nan
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):
        if base < 0 and not exponent.is_integer():
            return math.nan
        return math.copysign(math.inf, base) if exponent % 2 == 1 else math.inf


def _arithmetic(apply: Callable[[float, float], float]) -> Binary:
    return lambda left, right: apply(to_number(left), to_number(right))


def _comparison(apply: Callable[[Any, Any], bool]) -> Binary:
    def compare(left: Value, right: Value) -> bool:
        left, right = (it.ms if isinstance(it, Moment) else _primitive(it) for it in (left, right))
        if isinstance(left, str) and isinstance(right, str) and (_is_text(left) or _is_text(right)):
            return apply(units(left), units(right))
        return apply(to_number(left), to_number(right))

    return compare


BINARY: dict[str, Binary] = {
    "==": _loosely_equal,
    "!=": lambda left, right: not _loosely_equal(left, right),
    "===": strictly_equal,
    "!==": lambda left, right: not strictly_equal(left, right),
    **{sign: _comparison(apply) for sign, apply in ORDERINGS.items()},
    "+": _add,
    "-": _arithmetic(operator.sub),
    "*": _arithmetic(operator.mul),
    "/": _arithmetic(_divide),
    "%": _arithmetic(_remainder),
    "**": _arithmetic(power),
}
UNARY: dict[str, Callable[[Value], Value]] = {
    "!": lambda value: not truthy(value),
    "-": lambda value: -to_number(value),
    "+": to_number,
    "typeof": type_of,
}
# Whether the left operand is the result, so that the right is never run.
SETTLES: dict[str, Callable[[Value], bool]] = {
    "||": truthy,
    "&&": lambda value: not truthy(value),
    "??": lambda value: not is_missing(value),
}
