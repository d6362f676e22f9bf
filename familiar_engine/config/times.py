"""Times, however people and programs spell them. One that could mean two things is refused."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

_EXAMPLE = "write it as in 2025-03-04T18:30:00Z"
_LONGEST = 80
_UNIX = re.compile(r"(?P<seconds>\d{9,10}(\.\d+)?)|\d{12,13}(\.\d+)?", re.ASCII)
_ALL_FIGURES = re.compile(r"(?<![\d:./-])(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{2,4})(?![\d:])")
_TIME_OF_DAY = re.compile(
    r"(?P<hour>[01]?\d|2[0-3])(?:[:.h](?P<minute>[0-5]\d)(?::00)?)?(?: ?(?P<half>[ap])\.?m\.?)?",
    re.ASCII,
)
_UNIVERSAL = re.compile(r"utc|gmt|z$", re.IGNORECASE)
# dateutil reads UTC+2 as POSIX does, as two hours behind. People mean ahead.
_NAMED_OFFSET = re.compile(r"(?:UTC|GMT) ?(?=[+-]\d)")


def parse_time(spelling: str, zone: tzinfo) -> datetime:
    """In UTC. A time with no zone is in `zone`. Raises ValueError, with the cause."""
    spelling = spelling.strip()
    try:
        moment = time_as_written(spelling)
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=zone)
            if moment.utcoffset() != moment.replace(fold=1).utcoffset():
                raise ValueError(f"is ambiguous, since clocks in {zone} changed then; add its zone")
        return moment.astimezone(UTC)
    except OverflowError:
        raise ValueError(f"is out of range; {_EXAMPLE}") from None


def time_of_day(spelling: str) -> tuple[int, int] | None:
    """The hour and minute of 23:00, 23.00 or 11 pm. A number alone could mean either half."""
    found = _TIME_OF_DAY.fullmatch(" ".join(spelling.lower().split()))
    if not found or not (found["minute"] or found["half"]):
        return None
    hour, half = int(found["hour"]), found["half"]
    if half and not 1 <= hour <= 12:
        return None
    return hour % 12 + 12 * (half == "p") if half else hour, int(found["minute"] or 0)


def time_as_written(spelling: str) -> datetime:
    """With no zone, unless it names one. Raises ValueError, with the cause."""
    if unix := _UNIX.fullmatch(spelling):
        return datetime.fromtimestamp(float(spelling) / (1 if unix["seconds"] else 1000), UTC)
    if len(spelling) > _LONGEST:
        raise ValueError(f"is not a date and time; {_EXAMPLE}")
    try:
        return datetime.fromisoformat(spelling)
    except ValueError:
        spelling = _UNIVERSAL.sub(lambda name: name[0].upper(), " ".join(spelling.split()))
        return _parse_loosely(_NAMED_OFFSET.sub("", spelling))


@lru_cache(maxsize=256)
def _parse_loosely(spelling: str) -> datetime:
    from dateutil import parser

    day_first = False
    if figures := _ALL_FIGURES.search(spelling):
        first, separator, second, year = figures.groups()
        day_first = separator == "."  # Nobody who writes dots puts the month first.
        either_way = int(first) != int(second) and max(int(first), int(second)) <= 12
        if len(year) < 4 or (either_way and not day_first):
            raise ValueError(f"is ambiguous: which is the day, and which the month? {_EXAMPLE}")
    try:
        # What it leaves out is filled in from the default, so two defaults give that away.
        one, other = (
            parser.parse(spelling, default=default, dayfirst=day_first, tzinfos=_zone)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))  # noqa: DTZ001
        )
    except _AbbreviationError:
        raise ValueError("has an ambiguous zone; give an offset, such as -05:00") from None
    except (ValueError, ArithmeticError):
        raise ValueError(f"is not a date and time; {_EXAMPLE}") from None
    if one != other:
        raise ValueError(f"lacks its year, month or day; {_EXAMPLE}")
    return one


class _AbbreviationError(Exception):
    pass


def _zone(name: str | None, offset_s: int | None) -> tzinfo | None:
    if offset_s is not None:
        return timezone(timedelta(seconds=offset_s))
    if name:
        raise _AbbreviationError
    return None
