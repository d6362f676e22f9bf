"""What a sheet can ask about itself: `self` and `has_fact`."""

import re
from collections.abc import Iterable
from typing import Any

from familiar_engine.facts.expressions.patterns import Pattern, pattern
from familiar_engine.facts.expressions.scope import Scope
from familiar_engine.facts.expressions.syntax import NAME, STRING
from familiar_engine.facts.expressions.values import Numeral, Value, to_number, to_text

KEY = re.compile(rf"({NAME})\s*:")
_LOCK = re.compile(r"^\$locked\s+", re.IGNORECASE)
_NUMERAL = re.compile(r"[+-]?(?:[0-9]{1,100}(?:\.[0-9]{1,100})?|\.[0-9]{1,100})")
_QUESTION = re.compile(rf"has_fact\(\s*(?:{STRING})")


class OwnFacts:
    def __init__(self, lines: Iterable[tuple[int, str]] = ()) -> None:
        """From each line's number and text, comments left out."""
        self.values: dict[str, Value] = {}
        self._lines: list[tuple[int, str]] = []
        for number, line in lines:
            # To ask for a fact is not to have it.
            written = _QUESTION.sub("", line.strip())
            fact = _LOCK.sub("", written)
            self._lines += [(number, text) for text in {written, fact}]
            if key := KEY.match(fact):
                self.values[key[1]] = _value(fact[key.end() :].strip())

    def has(self, scope: Scope, asked_on: int, sought: Value = None, *_: Any) -> bool:
        wanted = sought if isinstance(sought, Pattern) else pattern(scope, to_text(sought), "i")
        return any(
            number != asked_on and wanted.search(scope, text) for number, text in self._lines
        )


def _value(text: str) -> Value:
    if text in ("true", "false"):
        return text == "true"
    number = to_number(text)
    if to_text(number) == text and text != "NaN":
        return number
    return Numeral(text) if _NUMERAL.fullmatch(text) else text
