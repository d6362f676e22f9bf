"""The days that a question names, in English or as YYYY-MM-DD."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

MONTHS = "january february march april may june july august september october november december"
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"

_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS.split(), 1)}
_MONTH = "|".join([*MONTHS.split(), "sept", *_MONTH_NUMBERS])
_DAY = r"(\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"((?:19|20)\d\d)\b"
_DATE = re.compile(
    rf"\b(?:{_YEAR}-(\d\d)-(\d\d)"
    rf"|(?:{_DAY} (?:of )?)?({_MONTH})\b\.?(?: {_DAY})?(?:(?:,? ?| of ){_YEAR})?"
    rf"|(?:in|of|during|summer|autumn|fall|winter|spring) {_YEAR}(?!-))"
)
_BEFORE_A_MONTH = re.compile(r"\b(in|of|last|during|since|early|late|mid|this|and)[ -]$")
_NUMBERS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_RELATIVE = re.compile(
    rf"\b(?:(yesterday|last night)|(?:last|on) ({WEEKDAYS.replace(' ', '|')})"
    rf"|(last|\d\d?|{'|'.join(_NUMBERS)}) (day|week|month|year)(?:(?<=last week)|(?<=last month)"
    r"|(?<=last year)|s? ago))\b"
)
_YEARS_BACK = 8


class Period(NamedTuple):
    first: date
    last: date


def periods_in(text: str, today: date) -> tuple[list[Period], str]:
    """With the text that is left. A date with no year is that date in any recent year."""
    periods: list[Period] = []

    def take_named(match: re.Match[str]) -> str:
        found = list(_named(match, today))
        periods.extend(found)
        return " " if found else match[0]

    def take_relative(match: re.Match[str]) -> str:
        periods.append(_relative(match, today))
        return " "

    rest = _DATE.sub(take_named, " ".join(text.lower().split()))
    return periods, _RELATIVE.sub(take_relative, rest)


def _named(match: re.Match[str], today: date) -> Iterator[Period]:
    iso_year, iso_month, iso_day, day_before, name, day_after, year, only_year = match.groups()
    if only_year:
        yield Period(date(int(only_year), 1, 1), date(int(only_year), 12, 31))
        return
    day, year = iso_day or day_before or day_after, iso_year or year
    # "May", "March" and "April" are more often something else.
    if not (day or year or _BEFORE_A_MONTH.search(match.string, 0, match.start())):
        return
    month = int(iso_month) if iso_month else _MONTH_NUMBERS[name[:3]]
    for each in [int(year)] if year else range(today.year - _YEARS_BACK, today.year + 1):
        with suppress(ValueError):
            first = date(each, month, int(day or 1))
            next_month = (first.replace(day=28) + timedelta(4)).replace(day=1)
            yield Period(first, first if day else next_month - timedelta(1))


def _relative(match: re.Match[str], today: date) -> Period:
    yesterday, weekday, count, unit = match.groups()
    if yesterday or weekday:
        back = (today.weekday() - WEEKDAYS.split().index(weekday) - 1) % 7 + 1 if weekday else 1
        return Period(today - timedelta(back), today - timedelta(back))
    length = _UNIT_DAYS[unit]
    middle = today - timedelta(length * (int(count) if count.isdigit() else _NUMBERS.get(count, 1)))
    slack = timedelta(length - 1 if count == "last" else length // 2)
    return Period(middle - slack, middle + slack)
