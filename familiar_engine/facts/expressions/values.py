"""JavaScript's values, and how it turns one kind into another.

A number is always a float, an array a tuple, an object a dict, and undefined is None.
"""

import math
import re
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import TypeAlias

from familiar_engine.facts.problems import FactError

Value: TypeAlias = object

MAX_TEXT = 100_000
SPACES = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
DECIMAL = re.compile(r"[+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?|Infinity)", re.ASCII)
_OTHER_BASE = re.compile(r"0[xX][\da-fA-F]{1,200}|0[oO][0-7]+|0[bB][01]+", re.ASCII)
_LONGEST_NUMBER = 400
_PAST_ANY_INDEX = 2**53


class _Null:
    def __bool__(self) -> bool:
        return False


NULL = _Null()


class Numeral(str):
    """A number that a sheet spells its own way, like 0.50 or 007: shown so, but added as one."""

    def __bool__(self) -> bool:
        return float(self) != 0


class Found(tuple[Value, ...]):
    """What `match` returns."""

    start: float


@dataclass(frozen=True, slots=True, eq=False)
class Moment:
    """A Date. An invalid one has no `local`."""

    local: datetime | None

    @property
    def ms(self) -> float:
        return float(round(self.local.timestamp() * 1000)) if self.local else math.nan

    def __str__(self) -> str:
        return f"{self.local:%a %b %d %Y %H:%M:%S GMT%z}" if self.local else "Invalid Date"


def is_missing(value: Value) -> bool:
    return value is None or value is NULL


def truthy(value: Value) -> bool:
    if value:
        return value == value  # NaN is not.
    return isinstance(value, (tuple, dict))


def type_of(value: Value) -> str:
    if isinstance(value, str):
        return "string"
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, float):
        return "number"
    return "undefined" if value is None else "object"


def to_number(value: Value) -> float:
    if isinstance(value, (float, bool)):
        return float(value)
    if isinstance(value, Moment):
        return value.ms
    if value is NULL:
        return 0.0
    text = to_text(value).strip(SPACES)
    if len(text) > _LONGEST_NUMBER:
        return math.nan
    if DECIMAL.fullmatch(text):
        return float(text)
    if _OTHER_BASE.fullmatch(text):
        return float(int(text, 0))
    return math.nan if text else 0.0


def to_integer(value: Value, default: int = 0) -> int:
    if value is None:
        return default
    number = to_number(value)
    return 0 if math.isnan(number) else int(max(-_PAST_ANY_INDEX, min(number, _PAST_ANY_INDEX)))


def to_text(value: Value) -> str:
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float):
        return _spelled(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, tuple):
        return join(value, ",")
    if isinstance(value, dict):
        return "[object Object]"
    if is_missing(value):
        return "undefined" if value is None else "null"
    return str(value)


def shown(value: Value) -> str:
    return "" if value is None or value is NULL else to_text(value)


def join(items: tuple[Value, ...], separator: str) -> str:
    texts, length = [], -len(separator)
    for item in items:
        texts.append(shown(item))
        length += len(separator) + len(texts[-1])
        check_length(length)
    return separator.join(texts)


def check_length(length: int) -> None:
    if length > MAX_TEXT:
        raise FactError(f"the result would be over the limit of {MAX_TEXT:,} characters")


def _spelled(number: float) -> str:
    if number.is_integer() and abs(number) < 1e15:
        return str(int(number))
    if math.isnan(number):
        return "NaN"
    if math.isinf(number):
        return "Infinity" if number > 0 else "-Infinity"
    shortest = Decimal(repr(number)).normalize()
    return format(shortest, "f" if 1e-6 <= abs(number) < 1e21 else "e")


def units(text: str) -> str:
    """One character for each UTF-16 unit, which is what JavaScript counts and cuts."""
    if text.isascii():
        return text
    encoded = text.encode("utf-16", "surrogatepass")
    if len(encoded) == 2 * len(text) + 2:
        return text
    return "".join(map(chr, memoryview(encoded).cast("H")[1:]))


def paired(text: str, errors: str = "surrogatepass") -> str:
    """Undoes `units`."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", errors)
