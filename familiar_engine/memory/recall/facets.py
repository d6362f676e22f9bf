"""Terms for who said a turn and when, indexed beside its words."""

from collections.abc import Iterable
from datetime import timedelta
from functools import lru_cache

from familiar_engine.memory.recall.dates import Period
from familiar_engine.memory.recall.words import hashed, terms_in
from familiar_engine.store.search_index import Entry

_MOST_DAYS = 16
_MOST_TERMS = 48


def indexed_terms(entry: Entry) -> tuple[str, ...]:
    return (*terms_in(entry.text), *_facets(entry.speaker, entry.at[:10]))


def speaker_term(slug: str | None) -> str:
    return hashed(f"by {slug}")


def period_terms(periods: Iterable[Period]) -> list[str]:
    """They cover a little more: the index has days in UTC, and only whole months beyond that."""
    names: dict[str, None] = {}
    for first, last in periods:
        length = (last - first).days + 1
        if length <= _MOST_DAYS:
            names |= {str(first + timedelta(days)): None for days in range(-1, length + 1)}
        else:
            names |= {str(first + timedelta(days))[:7]: None for days in range(length)}
    return [hashed(f"on {name}") for name in list(names)[-_MOST_TERMS:]]


@lru_cache(maxsize=1024)
def _facets(speaker: str | None, day: str) -> tuple[str, ...]:
    return speaker_term(speaker), hashed(f"on {day}"), hashed(f"on {day[:7]}")
