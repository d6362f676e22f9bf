"""What follows a dot: properties, and the methods of each kind of value."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from familiar_engine.facts.expressions.dates import DATE_METHODS
from familiar_engine.facts.expressions.numbers import NUMBER_METHODS
from familiar_engine.facts.expressions.operators import strictly_equal
from familiar_engine.facts.expressions.patterns import Pattern
from familiar_engine.facts.expressions.scope import Scope
from familiar_engine.facts.expressions.text_methods import TEXT_METHODS, Method
from familiar_engine.facts.expressions.values import (
    Found,
    Moment,
    Numeral,
    Value,
    is_missing,
    join,
    to_integer,
    to_text,
    type_of,
    units,
)
from familiar_engine.facts.problems import FactError

Items: TypeAlias = tuple[Value, ...]

_WORK_PER_ITEM = 30


def size(value: Value) -> int:
    """About how much work it is to go through the value."""
    if isinstance(value, tuple):
        return _WORK_PER_ITEM * len(value) + sum(map(size, value))
    return len(value) if isinstance(value, str) else 0


def _positions(items: Items, sought: Value, among: range) -> Iterator[float]:
    return (float(index) for index in among if strictly_equal(items[index], sought))


def _index_of(
    scope: Scope, items: Items, sought: Value = None, start: Value = None, *_: Any
) -> float:
    return next(_positions(items, sought, range(len(items))[to_integer(start) :]), -1.0)


def _last_index_of(
    scope: Scope, items: Items, sought: Value = None, at: Value = -1.0, *_: Any
) -> float:
    return next(_positions(items, sought, range(len(items))[to_integer(at) :: -1]), -1.0)


def _includes(
    scope: Scope, items: Items, sought: Value = None, start: Value = None, *_: Any
) -> bool:
    if isinstance(sought, float) and math.isnan(sought):
        return any(item != item for item in items[to_integer(start) :])
    return _index_of(scope, items, sought, start) >= 0


def _at(scope: Scope, items: Items, position: Value = None, *_: Any) -> Value:
    index = to_integer(position)
    return items[index] if -len(items) <= index < len(items) else None


def _slice(scope: Scope, items: Items, start: Value = None, end: Value = None, *_: Any) -> Items:
    return items[to_integer(start) : to_integer(end, len(items))]


def _splice(scope: Scope, items: Items, start: Value = None, count: Value = None, *_: Any) -> Items:
    return items[to_integer(start) :][: max(0, to_integer(count, len(items)))]


def _flat(values: Items) -> Items:
    return tuple(
        item for value in values for item in (value if isinstance(value, tuple) else [value])
    )


def _join(scope: Scope, items: Items, separator: Value = None, *_: Any) -> str:
    return join(items, "," if separator is None else to_text(separator))


def _sorted(scope: Scope, items: Items, *_: Any) -> Items:
    return tuple(sorted(items, key=lambda item: (item is None, units(to_text(item)))))


# Nothing changes in place: a method that would gives the same result, and leaves the array alone.
_ARRAY_METHODS: dict[str, Method] = {
    "at": _at,
    "concat": lambda scope, *arrays: _flat(arrays),
    "flat": lambda scope, items, *_: _flat(items),
    "includes": _includes,
    "indexOf": _index_of,
    "join": _join,
    "lastIndexOf": _last_index_of,
    "pop": lambda scope, items, *_: _at(scope, items, -1.0),
    "shift": lambda scope, items, *_: _at(scope, items),
    "slice": _slice,
    "splice": _splice,
    **dict.fromkeys(("push", "unshift"), lambda scope, items, *more: float(len(items + more))),
    **dict.fromkeys(("reverse", "toReversed"), lambda scope, items, *_: items[::-1]),
    **dict.fromkeys(("sort", "toSorted"), _sorted),
}
_COMMON: dict[str, Method] = {
    "toLocaleString": lambda scope, value, *_: to_text(value),
    "toString": lambda scope, value, *_: to_text(value),
    "valueOf": lambda scope, value, *_: value,
}


def _of_numeral(method: Method) -> Method:
    return lambda scope, numeral, *arguments: method(scope, float(numeral), *arguments)


_METHODS: dict[type, dict[str, Method]] = {
    str: _COMMON | TEXT_METHODS,
    Numeral: {name: _of_numeral(it) for name, it in NUMBER_METHODS.items()}
    | _COMMON
    | TEXT_METHODS,
    float: _COMMON | NUMBER_METHODS,
    bool: _COMMON,
    tuple: _COMMON | _ARRAY_METHODS,
    Found: _COMMON | _ARRAY_METHODS,
    Moment: _COMMON | DATE_METHODS,
    Pattern: _COMMON
    | {"test": lambda scope, pattern, text=None, *_: bool(pattern.search(scope, to_text(text)))},
    dict: _COMMON | {"hasOwnProperty": lambda scope, record, key=None, *_: to_text(key) in record},
}
METHOD_NAMES = frozenset(name for methods in _METHODS.values() for name in methods)


def call_method(scope: Scope, value: Value, name: str, arguments: Sequence[Value]) -> Value:
    methods = _METHODS.get(type(value), {})
    if name not in methods:
        if is_missing(value):
            raise FactError(f"cannot call {name}() on a value that is missing")
        kind = "list" if isinstance(value, tuple) else type_of(value)
        raise FactError(f"this {kind} has no {name}()")
    scope.spend(_WORK_PER_ITEM)
    result = methods[name](scope, value, *arguments)
    scope.spend(size(result))
    return result


def property_of(scope: Scope, value: Value, key: Value) -> Value:
    name = to_text(key)
    if isinstance(value, dict):
        return value.get(name)
    if isinstance(value, str):
        scope.spend(len(value))
        value = units(value)
    elif not isinstance(value, tuple):
        return None
    if name == "length":
        return float(len(value))
    if name == "index" and isinstance(value, Found):
        return value.start
    index = to_integer(name)
    return value[index] if str(index) == name and 0 <= index < len(value) else None
