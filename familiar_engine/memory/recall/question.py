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
_ASKS = re.compile(r"[?？]|^\W*(wh(at|o|en|ere|ich|y)|how)\b|\b(remember|remind|tell)\b", re.I)
_ASKS_WHEN = re.compile(r"\b(when|how long|(what|which) (day|date|month|year|time))\b", re.I)
_CAPITALISED = re.compile(r"@?\b([^\W\da-z]\w+)(['’]s)?")
# Names and dates count mostly as who spoke and when, and only this much as words.
_FAINT = 0.15


@dataclass(frozen=True, slots=True)
class Question:
    # For the embedding model.
    text: str
    # How much each term counts, before its rarity is known.
    terms: dict[str, float]
    speakers: list[str]
    periods: list[Period]
    # The same, in milliseconds, as turns' positions are.
    spans: list[tuple[float, float]]
    # "I moved yesterday" does not ask what was said yesterday.
    period_weight: float
    asks_when: bool


def read_question(query: str, people: People, own_names: Iterable[str], now: datetime) -> Question:
    """`now` is in the zone that dates are meant in."""
    if len(query) > _MOST_CHARACTERS:
        query = f"{query[: _MOST_CHARACTERS // 2]}\n{query[-_MOST_CHARACTERS // 2 :]}"
    periods, undated = periods_in(query, now.date())
    periods = periods[-_MOST_PERIODS:]
    speakers = people.named_in(query)[:_MOST_SPEAKERS]
    # Its own name is how it is addressed, not what is asked about.
    own = set(terms_in(" ".join(own_names)))
    # Long words are the rarer ones.
    words = sorted(words_in(query), key=len, reverse=True)
    terms = [term for term in dict.fromkeys(map(term_for, words)) if term and term not in own]
    terms = [term for term in terms if term not in _ASKING_TERMS][:_MOST_TERMS] or terms
    strong = set(terms_in(undated)) - set(terms_in(" ".join(map(people.name_of, speakers))))

    def as_they_would_say(match: re.Match[str]) -> str:
        if term_for(match[1].casefold()) in own:
            return ""
        if not (strong and set(people.called(match[1])).intersection(speakers)):
            return match[0]
        return "my" if match[2] else "I"

    return Question(
        text=_CAPITALISED.sub(as_they_would_say, query).lstrip(",: "),
        terms={term: 1 if term in strong else _FAINT for term in terms},
        speakers=speakers,
        periods=periods,
        spans=[_span(period, now) for period in periods],
        period_weight=1 if _ASKS.search(query) or not strong else _FAINT,
        asks_when=bool(_ASKS_WHEN.search(query)),
    )


def _span(period: Period, now: datetime) -> tuple[float, float]:
    start, end = (
        datetime.combine(day, time(), now.tzinfo).timestamp() * 1000
        for day in (period.first, period.last + timedelta(1))
    )
    return start, end
