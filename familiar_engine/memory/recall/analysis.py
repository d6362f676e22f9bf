"""What the index keeps of a turn: its words, who said it and when, and what kind of thing it is."""

import re
from collections.abc import Iterable
from datetime import timedelta
from enum import IntFlag
from functools import lru_cache

from familiar_engine.memory.recall.dates import WEEKDAYS, Period
from familiar_engine.memory.recall.words import hashed, terms_in
from familiar_engine.store.search_index import Analysis, Entry

ASKED = "|"
_MOST_DAYS = 16
_MOST_TERMS = 48
_SENTENCE = re.compile(r"[^.!?。！？؟\n]+[.!?。！？؟]*")
_QUESTION_MARKS = ("?", "？", "؟")


class Trait(IntFlag):
    ASKS = 1
    ENDS_ASKING = 2
    SAYS_WHEN = 4
    NAMES_SOMETHING = 8
    SPEAKS_OF_SELF = 16


_TIMES = frozenset(
    f"{WEEKDAYS} yesterday today tonight tomorrow ago since recently night weekend "
    "week weeks month months year years".split()
)
_SELF = frozenset({"i", "my", "me", "we", "our"})
_WORD = re.compile(r"[a-z]+")
# After a comma it is more often whoever is being spoken to.
_NAME = re.compile(r'[a-z] [A-Z][a-z]|["“]')


def analyse(text: str) -> Analysis:
    stated, asked = text, ""
    if any(mark in text for mark in _QUESTION_MARKS):
        sentences = _SENTENCE.findall(text)
        stated = " ".join(each for each in sentences if not each.endswith(_QUESTION_MARKS))
        asked = " ".join(each for each in sentences if each.endswith(_QUESTION_MARKS))
    words = _WORD.findall(text.lower())
    traits = {
        Trait.ASKS: asked,
        Trait.ENDS_ASKING: text.rstrip().endswith(_QUESTION_MARKS),
        Trait.SAYS_WHEN: not _TIMES.isdisjoint(words),
        Trait.NAMES_SOMETHING: _NAME.search(text),
        Trait.SPEAKS_OF_SELF: not _SELF.isdisjoint(words),
    }
    terms = dict.fromkeys((*terms_in(stated), ASKED, *terms_in(asked)))
    return Analysis(" ".join(terms), sum(trait for trait, has in traits.items() if has))


def analyse_entry(entry: Entry) -> Analysis:
    terms, traits = analyse(entry.text)
    return Analysis(f"{_facets(entry.speaker, entry.at[:10])} {terms}", traits)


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
def _facets(speaker: str | None, day: str) -> str:
    return " ".join((speaker_term(speaker), hashed(f"on {day}"), hashed(f"on {day[:7]}")))
