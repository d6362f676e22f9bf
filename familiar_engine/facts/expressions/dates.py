"""Clocks, calendars and lengths of time."""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from familiar_engine.facts.expressions.scope import Scope
from familiar_engine.facts.expressions.text_methods import Method
from familiar_engine.facts.expressions.values import (
    NULL,
    Moment,
    Value,
    shown,
    to_number,
)
from familiar_engine.facts.problems import FactError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECONDS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_OFFSET_PART = re.compile(
    r"\s*(?P<sign>[+-]?)\s*(?P<count>[0-9]{1,9})\s*(?:(?P<years>y(?:ears?|rs?)?)"
    r"|(?P<months>mo(?:nths?)?)|(?P<weeks>w(?:eeks?)?)|(?P<days>d(?:ays?)?)"
    r"|(?P<hours>h(?:ours?|rs?)?)|(?P<minutes>m(?:in(?:ute)?s?)?)|(?P<seconds>s(?:ec(?:ond)?s?)?))"
)
_LONGEST_DATE = 100


def duration(ms: float) -> str:
    """The two largest units that are not zero."""
    if ms == math.inf:
        return "a long time"
    if not ms >= 1000:
        return "just now"
    parts, seconds = [], int(ms // 1000)
    for unit, size in _SECONDS.items():
        count, seconds = divmod(seconds, size)
        if count:
            parts.append(f"{count} {unit}{'s' * (count != 1)}")
    return " ".join(parts[:2])


def _twelve_hour(at: datetime) -> str:
    return f"{at.hour % 12 or 12}:{at:%M:%S} {'AM' if at.hour < 12 else 'PM'}"


def _numeric_date(at: datetime) -> str:
    return f"{at.month}/{at.day}/{at.year}"


CLOCK_FORMATS: dict[str, Callable[[datetime], str]] = {
    "date_str": lambda at: f"{at:%a %b %d %Y}",
    "time_str": _twelve_hour,
    "weekday": lambda at: f"{at:%A}",
    "isodate": lambda at: at.date().isoformat(),
    "isotime": lambda at: f"{at:%H:%M}",
}


def _shifted(now: datetime, offset: str) -> datetime:
    """A sign holds until the next. Days and longer follow the calendar, the rest the clock."""
    from dateutil.relativedelta import relativedelta

    if len(offset) > _LONGEST_DATE or _OFFSET_PART.sub("", offset):
        raise FactError('write an offset as in "-1d", "3h30m" or "1y2mo"')
    sign = 1
    try:
        for part in _OFFSET_PART.finditer(offset):
            sign = {"-": -1, "+": 1}.get(part["sign"], sign)
            amount: dict[str, Any] = {str(part.lastgroup): sign * int(part["count"])}
            if part.lastgroup in ("hours", "minutes", "seconds"):
                now = (now.astimezone(UTC) + timedelta(**amount)).astimezone(now.tzinfo)
            else:
                now += relativedelta(**amount)
    except (OverflowError, ValueError):
        raise FactError("the offset leads outside the years 1 to 9999") from None
    return now


def _clock(spell: Callable[[datetime], str]) -> Callable[..., str]:
    def function(scope: Scope, offset: Value = None, *_: Any) -> str:
        now, text = scope.situation.now, shown(offset).strip().lower()
        scope.spend(200 * len(text))
        return spell(_shifted(now, text) if text else now)

    return function


def _moment(scope: Scope, find: Callable[[], datetime]) -> Moment:
    try:
        return Moment(find().astimezone(UTC).astimezone(scope.situation.now.tzinfo))
    except (ArithmeticError, ValueError, OSError):
        return Moment(None)


def _from_fields(fields: tuple[Value, ...], zone: tzinfo | None) -> datetime:
    """Months count from 0, and a field that is too large carries over."""
    given = [int(to_number(field)) for field in fields[:7]]
    year, month, day, hour, minute, second, ms = given + [-1, 0, 1, 0, 0, 0, 0][len(given) :]
    year += 1900 * (0 <= year <= 99) + month // 12
    rest = timedelta(days=day - 1, hours=hour, minutes=minute, seconds=second, milliseconds=ms)
    return datetime(year, month % 12 + 1, 1, tzinfo=zone) + rest


def _from_text(text: str, zone: tzinfo | None) -> datetime:
    from dateutil import parser

    if len(text) > _LONGEST_DATE or not re.search("[0-9]{4}", text):
        raise ValueError
    # As in JavaScript, an ISO date with no time is in UTC, and anything else is local.
    zone = UTC if re.fullmatch(r"\d{4}(-\d\d){0,2}", text) else zone

    def zone_named(name: str | None, offset: int | None) -> int | tzinfo | None:
        return zone if offset is None else offset

    start = datetime(2001, 1, 1, tzinfo=zone)
    return parser.parse(text, default=start, tzinfos=zone_named)


def _new(scope: Scope, *fields: Value) -> Moment:
    now = scope.situation.now
    if len(fields) != 1:
        return _moment(scope, lambda: _from_fields(fields, now.tzinfo) if fields else now)
    if isinstance(text := fields[0], str):
        scope.spend(20_000)
        return _moment(scope, lambda: _from_text(text.strip(), now.tzinfo))
    return _moment(scope, lambda: _EPOCH + timedelta(milliseconds=int(to_number(fields[0]))))


DATE_FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{name: _clock(spell) for name, spell in CLOCK_FORMATS.items()},
    "Date.new": _new,
    "Date.now": lambda scope, *_: _new(scope).ms,
    "Date.parse": lambda scope, text=None, *_: _new(scope, shown(text)).ms,
    "Date.UTC": lambda scope, *fields: _moment(scope, lambda: _from_fields(fields, UTC)).ms,
}

_FIELDS: dict[str, Callable[[datetime], float]] = {
    "FullYear": lambda at: at.year,
    "Month": lambda at: at.month - 1,
    "Date": lambda at: at.day,
    "Day": lambda at: at.isoweekday() % 7,
    "Hours": lambda at: at.hour,
    "Minutes": lambda at: at.minute,
    "Seconds": lambda at: at.second,
    "Milliseconds": lambda at: at.microsecond // 1000,
}


def _reader(
    read: Callable[[datetime], float | str], invalid: Value, *, utc: bool = False
) -> Method:
    def method(scope: Scope, moment: Moment, *_: Any) -> Value:
        if moment.local is None:
            return invalid
        value = read(moment.local.astimezone(UTC) if utc else moment.local)
        return value if isinstance(value, str) else float(value)

    return method


def _iso(at: datetime) -> str:
    return at.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _to_iso_string(scope: Scope, moment: Moment, *_: Any) -> str:
    if moment.local is None:
        raise FactError("the date is not valid")
    return _iso(moment.local.astimezone(UTC))


_INVALID = str(Moment(None))
DATE_METHODS: dict[str, Method] = {
    **{f"get{name}": _reader(read, math.nan) for name, read in _FIELDS.items()},
    **{f"getUTC{name}": _reader(read, math.nan, utc=True) for name, read in _FIELDS.items()},
    **dict.fromkeys(("getTime", "valueOf"), lambda scope, moment, *_: moment.ms),
    "getTimezoneOffset": _reader(
        lambda at: (at.utcoffset() or timedelta()) // timedelta(minutes=-1), math.nan
    ),
    "toISOString": _to_iso_string,
    "toJSON": _reader(_iso, NULL, utc=True),
    "toDateString": _reader(CLOCK_FORMATS["date_str"], _INVALID),
    "toTimeString": _reader(lambda at: f"{at:%H:%M:%S GMT%z}", _INVALID),
    "toUTCString": _reader(lambda at: f"{at:%a, %d %b %Y %H:%M:%S} GMT", _INVALID, utc=True),
    "toLocaleDateString": _reader(_numeric_date, _INVALID),
    "toLocaleTimeString": _reader(_twelve_hour, _INVALID),
    "toLocaleString": _reader(lambda at: f"{_numeric_date(at)}, {_twelve_hour(at)}", _INVALID),
}
