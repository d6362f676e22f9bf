"""The methods of a number, `Math`, and the functions that read numbers."""

import math
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from string import ascii_lowercase, digits
from typing import Any

from familiar_engine.facts.expressions.operators import power
from familiar_engine.facts.expressions.scope import Scope
from familiar_engine.facts.expressions.text_methods import Method
from familiar_engine.facts.expressions.values import (
    DECIMAL,
    SPACES,
    Value,
    to_integer,
    to_number,
    to_text,
    truthy,
)
from familiar_engine.facts.problems import FactError

_EXACT = Context(prec=500, rounding=ROUND_HALF_UP)
_DIGITS = digits + ascii_lowercase


def _count(value: Value, least: int, most: int) -> int:
    if not least <= to_integer(value) <= most:
        raise FactError(f"give a number from {least} to {most}")
    return to_integer(value)


def _rounded(number: float, places: int) -> Decimal:
    return Decimal(number + 0.0).quantize(Decimal(1).scaleb(-places), context=_EXACT)


def _significant(number: float, figures: int) -> Decimal:
    rough = Context(prec=figures, rounding=ROUND_HALF_UP).plus(Decimal(number))
    return rough.quantize(Decimal(1).scaleb(rough.adjusted() + 1 - figures), context=_EXACT)


def _to_fixed(scope: Scope, number: float, places: Value = None, *_: Any) -> str:
    count = _count(places, 0, 100)
    return f"{_rounded(number, count):f}" if abs(number) < 1e21 else to_text(number)


def _to_precision(scope: Scope, number: float, figures: Value = None, *_: Any) -> str:
    if figures is None or not math.isfinite(number):
        return to_text(number)
    count = _count(figures, 1, 100)
    rounded = _significant(number, count)
    return format(rounded, "f" if not number or -7 < rounded.adjusted() < count else "e")


def _to_exponential(scope: Scope, number: float, places: Value = None, *_: Any) -> str:
    if not math.isfinite(number):
        return to_text(number)
    if places is None:
        return f"{Decimal(repr(number + 0.0)).normalize():e}"
    count = _count(places, 0, 100)
    return f"{_significant(number, count + 1):e}" if number else f"{0:.{count}f}e+0"


def _to_locale_string(scope: Scope, number: float, *_: Any) -> str:
    if not math.isfinite(number):
        return to_text(number).replace("Infinity", "∞")
    return f"{_rounded(number, 3).normalize(_EXACT):,f}"


def _to_string(scope: Scope, number: float, radix: Value = None, *_: Any) -> str:
    base = 10 if radix is None else _count(radix, 2, 36)
    if base == 10 or not math.isfinite(number):
        return to_text(number)
    fraction, whole = math.modf(abs(number))
    rest, before, after = int(whole), "", ""
    while rest:
        rest, digit = divmod(rest, base)
        before = _DIGITS[digit] + before
    while fraction and len(after) < 52 / math.log2(base):
        fraction, whole = math.modf(fraction * base)
        after += _DIGITS[int(whole)]
    scope.spend(500 * len(before + after))
    return f"{'-' * (number < 0)}{before or 0}.{after}".removesuffix(".")


NUMBER_METHODS: dict[str, Method] = {
    "toExponential": _to_exponential,
    "toFixed": _to_fixed,
    "toLocaleString": _to_locale_string,
    "toPrecision": _to_precision,
    "toString": _to_string,
}


def _of_one(apply: Callable[[float], float]) -> Callable[..., float]:
    def function(scope: Scope, value: Value = None, *_: Any) -> float:
        number = to_number(value)
        try:
            return float(apply(number))
        except OverflowError:
            return number if math.isinf(number) else math.inf
        except ValueError:
            return math.nan

    return function


def _extreme(choose: Callable[[list[float]], float], of_none: float) -> Callable[..., float]:
    def function(scope: Scope, *values: Value) -> float:
        numbers = [of_none, *map(to_number, values)]
        return math.nan if any(map(math.isnan, numbers)) else choose(numbers)

    return function


def _parse_float(scope: Scope, value: Value = None, *_: Any) -> float:
    found = DECIMAL.match(to_text(value).lstrip(SPACES))
    return to_number(found[0] if found else None)


def _parse_int(scope: Scope, value: Value = None, radix: Value = None, *_: Any) -> float:
    text = to_text(value).lstrip(SPACES).lower()
    base = to_integer(radix) or (16 if text.lstrip("+-").startswith("0x") else 10)
    if not 2 <= base <= 36:
        return math.nan
    found = re.match(f"[+-]?{'(?:0x)?' * (base == 16)}[{_DIGITS[:base]}]{{1,150}}", text)
    return float(int(found[0], base)) if found else math.nan


NUMBER_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "Boolean": lambda scope, value=None, *_: truthy(value),
    "Number": lambda scope, value=0.0, *_: to_number(value),
    "String": lambda scope, value="", *_: to_text(value),
    "isNaN": lambda scope, value=None, *_: math.isnan(to_number(value)),
    "isFinite": lambda scope, value=None, *_: math.isfinite(to_number(value)),
    "parseFloat": _parse_float,
    "parseInt": _parse_int,
    "Math.abs": _of_one(abs),
    "Math.ceil": _of_one(math.ceil),
    "Math.cos": _of_one(math.cos),
    "Math.exp": _of_one(math.exp),
    "Math.floor": _of_one(math.floor),
    "Math.log": _of_one(lambda number: math.log(number) if number else -math.inf),
    "Math.max": _extreme(max, -math.inf),
    "Math.min": _extreme(min, math.inf),
    "Math.pow": lambda scope, base=None, by=None, *_: power(to_number(base), to_number(by)),
    "Math.round": _of_one(lambda number: math.floor(number) + (number % 1 >= 0.5)),
    "Math.sign": _of_one(lambda number: 1 if number > 0 else -1 if number < 0 else number),
    "Math.sin": _of_one(math.sin),
    "Math.sqrt": _of_one(math.sqrt),
    "Math.trunc": _of_one(math.trunc),
}
