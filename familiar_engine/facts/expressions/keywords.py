"""Words and /patterns/ that catch an entity's ear."""

import re
from collections.abc import Iterable
from typing import TypeAlias

from familiar_engine.facts.expressions.patterns import Pattern, literal_pattern
from familiar_engine.facts.expressions.scope import Scope

Keywords: TypeAlias = tuple[str | Pattern, ...]

_PATTERN = re.compile(r"/(?:\\.|[^/\\])++/[a-z]*")
_ENTRY = re.compile(rf"{_PATTERN.pattern}(?=\s*(?:,|$))|[^,\s][^,]*")


def parse_keywords(scope: Scope, text: str) -> Keywords:
    return _prepared(scope, _ENTRY.findall(text))


def _prepared(scope: Scope, entries: Iterable[str]) -> Keywords:
    return tuple(
        literal_pattern(scope, entry) if _PATTERN.fullmatch(entry) else entry.casefold()
        for entry in map(str.strip, entries)
        if entry
    )


def keyword_match(scope: Scope) -> bool:
    situation = scope.situation
    if not scope.keywords and not situation.keywords:
        return False
    keywords = scope.keywords + _prepared(scope, situation.keywords)
    scope.spend(len(keywords) * (10 + len(situation.content) // 10))
    folded = situation.content.casefold()
    return any(
        word in folded if isinstance(word, str) else word.search(scope, situation.content)
        for word in keywords
    )
