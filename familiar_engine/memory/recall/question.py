"""What a query asks for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from familiar_engine.memory.people import People
from familiar_engine.memory.recall.dates import Period, periods_in
from familiar_engine.memory.recall.english import ASKING_WORDS
from familiar_engine.memory.recall.words import term_for, terms_in, words_in

_MOST_CHARACTERS = 1200
_MOST_TERMS = 20
_MOST_SPEAKERS = 4
_MOST_PERIODS = 24
_ASKING_TERMS = frozenset(map(term_for, ASKING_WORDS))
_ASKS_WHEN = re.compile(r"\b(when|how long|(what|which) (day|date|month|year|time))\b", re.I)
# Such words count for less, unless they are all that there is.
_FAINT = 0.25


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    # How much each term counts, before its rarity is known.
    terms: dict[str, float]
    speakers: list[str]
    periods: list[Period]
    # The same, in milliseconds, as turns' positions are.
    spans: list[tuple[float, float]]
    asks_when: bool


def read_question(query: str, people: People, own_names: Iterable[str], now: datetime) -> Question:
    """`now` is in the zone that dates are meant in."""
    if len(query) > _MOST_CHARACTERS:
        query = f"{query[: _MOST_CHARACTERS // 2]}\n{query[-_MOST_CHARACTERS // 2 :]}"
    periods, _ = periods_in(query, now.date())
    periods = periods[-_MOST_PERIODS:]
    speakers = people.named_in(query)[:_MOST_SPEAKERS]
    names = terms_in(" ".join(map(people.name_of, speakers)))
    faint = _ASKING_TERMS.union(names)
    # Long words are the rarer ones.
    words = sorted(words_in(query), key=len, reverse=True)
    terms = dict.fromkeys(filter(None, map(term_for, words)))
    # Its own name is how it is addressed, not what is asked about.
    for term in terms_in(" ".join(own_names)):
        terms.pop(term, None)
    return Question(
        text=query,
        terms={term: _FAINT if term in faint else 1.0 for term in list(terms)[:_MOST_TERMS]},
        speakers=speakers,
        periods=periods,
        spans=[_span(period, now) for period in periods],
        asks_when=bool(_ASKS_WHEN.search(query)),
    )


def _span(period: Period, now: datetime) -> tuple[float, float]:
    start, end = (
        datetime.combine(day, time(), now.tzinfo).timestamp() * 1000
        for day in (period.first, period.last + timedelta(1))
    )
    return start, end
