"""The methods of a string. As in JavaScript, an argument too many is ignored."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from familiar_engine.facts.expressions.patterns import Pattern, pattern
from familiar_engine.facts.expressions.scope import Scope
from familiar_engine.facts.expressions.values import (
    NULL,
    SPACES,
    Found,
    Value,
    check_length,
    paired,
    to_integer,
    to_number,
    to_text,
    units,
)
from familiar_engine.facts.problems import FactError

# Called with the scope, the value before the dot, and the arguments.
Method: TypeAlias = Callable[..., Value]

_SUBSTITUTION = re.compile(r"\$([$&`'1-9])")


def _within(position: Value, text: str, default: int = 0) -> int:
    return max(0, min(to_integer(position, default), len(text)))


def _index_of(scope: Scope, text: str, sought: Value = None, start: Value = None, *_: Any) -> float:
    text = units(text)
    return float(text.find(units(to_text(sought)), _within(start, text)))


def _last_index_of(
    scope: Scope, text: str, sought: Value = None, at: Value = None, *_: Any
) -> float:
    text, part = units(text), units(to_text(sought))
    if to_number(at) == to_number(at):
        text = text[: _within(at, text) + len(part)]
    # Backwards, because rfind can take quadratic time and find cannot.
    found = text[::-1].find(part[::-1])
    return float(len(text) - found - len(part) if found >= 0 else -1)


def _starts_with(scope: Scope, text: str, start: Value = None, at: Value = None, *_: Any) -> bool:
    text = units(text)
    return text.startswith(units(to_text(start)), _within(at, text))


def _ends_with(scope: Scope, text: str, end: Value = None, at: Value = None, *_: Any) -> bool:
    text = units(text)
    return text[: _within(at, text, len(text))].endswith(units(to_text(end)))


def _slice(scope: Scope, text: str, start: Value = None, end: Value = None, *_: Any) -> str:
    text = units(text)
    return paired(text[to_integer(start) : to_integer(end, len(text))])


def _substring(scope: Scope, text: str, start: Value = None, end: Value = None, *_: Any) -> str:
    text = units(text)
    first, last = sorted((_within(start, text), _within(end, text, len(text))))
    return paired(text[first:last])


def _substr(scope: Scope, text: str, start: Value = None, length: Value = None, *_: Any) -> str:
    text = units(text)[to_integer(start) :]
    return paired(text[: _within(length, text, len(text))])


def _at(scope: Scope, text: str, position: Value = None, *_: Any) -> str | None:
    text, index = units(text), to_integer(position)
    return text[index] if -len(text) <= index < len(text) else None


def _char_at(scope: Scope, text: str, position: Value = None, *_: Any) -> str:
    return (_at(scope, text, position) or "") if to_integer(position) >= 0 else ""


def _code_point_at(scope: Scope, text: str, position: Value = None, *_: Any) -> float | None:
    index = to_integer(position)
    rest = paired(units(text)[index : index + 2]) if index >= 0 else ""
    return float(ord(rest[0])) if rest else None


def _char_code_at(scope: Scope, text: str, position: Value = None, *_: Any) -> float:
    return to_number(_code_point_at(scope, _char_at(scope, text, position)))


def _concat(scope: Scope, text: str, *others: Value) -> str:
    for other in others:
        text += to_text(other)
        check_length(len(text))
    return paired(text)


def _repeat(scope: Scope, text: str, count: Value = None, *_: Any) -> str:
    if to_integer(count) < 0 or to_number(count) == float("inf"):
        raise FactError("repeat needs a count of 0 or more")
    check_length(len(units(text)) * to_integer(count))
    return text * to_integer(count)


def _padding(text: str, width: Value = None, filler: Value = None, *_: Any) -> str:
    fill = " " if filler is None else units(to_text(filler))
    missing = to_integer(width) - len(units(text))
    if missing <= 0 or not fill:
        return ""
    check_length(to_integer(width))
    return paired((fill * (missing // len(fill) + 1))[:missing])


def _normalize(scope: Scope, text: str, form: Any = "NFC", *_: Any) -> str:
    if form not in ("NFC", "NFD", "NFKC", "NFKD"):
        raise FactError("the forms are NFC, NFD, NFKC and NFKD")
    scope.spend(len(text) ** 2 // 20)  # Ordering accents takes quadratic time.
    return unicodedata.normalize(form, text)


def _locale_compare(scope: Scope, text: str, other: Value = None, *_: Any) -> float:
    left, right = ((it.casefold(), it.swapcase()) for it in (text, to_text(other)))
    return float((left > right) - (left < right))


def as_pattern(scope: Scope, value: Value) -> Pattern:
    if isinstance(value, Pattern):
        return value
    return pattern(scope, "" if value is None else to_text(value))


def _match(scope: Scope, text: str, sought: Value = None, *_: Any) -> Value:
    wanted = as_pattern(scope, sought)
    if "g" in wanted.flags:
        return tuple(each[0] for each in wanted.matches(scope, text)) or NULL
    if not (found := wanted.search(scope, text)):
        return NULL
    scope.spend(len(text) * wanted.compiled.groups)
    result = Found((found[0], *found.groups()))
    result.start = float(len(units(text[: found.start()])))
    return result


def _search(scope: Scope, text: str, sought: Value = None, *_: Any) -> float:
    found = as_pattern(scope, sought).search(scope, text)
    return float(len(units(text[: found.start()])) if found else -1)


def _occurrences(
    scope: Scope, text: str, sought: Value
) -> Iterator[tuple[int, int, tuple[Any, ...]]]:
    """The start, end and groups of each. A string is sought literally."""
    if isinstance(sought, Pattern):
        for found in sought.matches(scope, text):
            scope.spend(len(text) * sought.compiled.groups // 100)
            yield found.start(), found.end(), found.groups()
        return
    part, start = to_text(sought), 0
    while (start := text.find(part, start)) >= 0:
        scope.spend(40)
        yield start, start + len(part), ()
        start += len(part) or 1


def _split(scope: Scope, text: str, separator: Value = None, limit: Value = None, *_: Any) -> Value:
    parts: list[Value] = []
    if isinstance(separator, Pattern):
        taken = 0
        for start, end, groups in _occurrences(scope, text, separator):
            if end > taken and start < len(text):
                parts += [text[taken:start], *groups]
                taken = end
        if text or not separator.search(scope, text):
            parts.append(text[taken:])
    elif separator is None:
        parts.append(text)
    else:
        parts += text.split(part) if (part := to_text(separator)) else units(text)
    return tuple(parts if limit is None else parts[: to_integer(limit) % 2**32])


def _replacer(*, everywhere: bool) -> Method:
    def replace(scope: Scope, text: str, old: Value = None, new: Value = None, *_: Any) -> str:
        goes_on = everywhere or (isinstance(old, Pattern) and "g" in old.flags)
        template = _SUBSTITUTION.split(to_text(new))
        parts, taken, length = [], 0, len(text)
        for start, end, groups in _occurrences(scope, text, old):
            parts.append(text[taken:start])
            taken, length = end, length - (end - start)
            for index, piece in enumerate(template):
                parts.append(_substitute(piece, text, start, end, groups) if index % 2 else piece)
                length += len(parts[-1])
                check_length(length)
                scope.spend(20)
            if not goes_on:
                break
        return "".join(parts) + text[taken:]

    return replace


def _substitute(sign: str, text: str, start: int, end: int, groups: tuple[Any, ...]) -> str:
    if sign.isdigit():
        return (groups[int(sign) - 1] or "") if int(sign) <= len(groups) else f"${sign}"
    part = {"&": slice(start, end), "`": slice(start), "'": slice(end, None)}.get(sign)
    return text[part] if part else "$"


TEXT_METHODS: dict[str, Method] = {
    "at": _at,
    "charAt": _char_at,
    "charCodeAt": _char_code_at,
    "codePointAt": _code_point_at,
    "concat": _concat,
    "endsWith": _ends_with,
    "includes": lambda *arguments: _index_of(*arguments) >= 0,
    "indexOf": _index_of,
    "lastIndexOf": _last_index_of,
    "localeCompare": _locale_compare,
    "match": _match,
    "normalize": _normalize,
    "padEnd": lambda scope, text, *arguments: text + _padding(text, *arguments),
    "padStart": lambda scope, text, *arguments: _padding(text, *arguments) + text,
    "repeat": _repeat,
    "replace": _replacer(everywhere=False),
    "replaceAll": _replacer(everywhere=True),
    "search": _search,
    "slice": _slice,
    "split": _split,
    "startsWith": _starts_with,
    "substr": _substr,
    "substring": _substring,
    "trim": lambda scope, text, *_: text.strip(SPACES),
    **dict.fromkeys(("trimEnd", "trimRight"), lambda scope, text, *_: text.rstrip(SPACES)),
    **dict.fromkeys(("trimStart", "trimLeft"), lambda scope, text, *_: text.lstrip(SPACES)),
    **dict.fromkeys(("toLowerCase", "toLocaleLowerCase"), lambda scope, text, *_: text.lower()),
    **dict.fromkeys(("toUpperCase", "toLocaleUpperCase"), lambda scope, text, *_: text.upper()),
}
