"""A moment in the past, as people type it."""

import re
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from familiar_engine.config.times import parse_time
from familiar_engine.domain.errors import FamiliarError

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS_BACK = {"today": 0, "yesterday": 1, "last week": 7}
_AGO = re.compile(r"(?P<count>\d{1,4}|an?) (?P<unit>minute|hour|day|week)s? ago")
_TIME_OF_DAY = re.compile(r"(?:^|,? )(?:at )?(\d{1,2}:\d\d(?: ?[ap]m)?|\d{1,2} ?[ap]m)$")
_HAS_TIME = re.compile(r"\d:\d|\d ?[ap]m\b|\dt\d|\d{9}")


def parse_moment(spelling: str, now: datetime, zone: ZoneInfo) -> datetime:
    """A day with no time means the end of that day."""
    typed, today = " ".join(spelling.casefold().split()), now.astimezone(zone).date()
    if typed == "now":
        return now
    if ago := _AGO.fullmatch(typed):
        count = int(ago["count"]) if ago["count"].isdigit() else 1
        return now - timedelta(**{f"{ago['unit']}s": count})
    clock = _TIME_OF_DAY.search(typed)
    day = _day_named(typed[: clock.start()] or "today" if clock else typed, today)
    try:
        if day:
            moment = parse_time(f"{day} {clock[1] if clock else '12:00'}", zone)
        else:
            moment = _dated(spelling, today, zone)
        if _HAS_TIME.search(typed):
            return moment
        return datetime.combine(moment.astimezone(zone).date(), time.max, zone)
    except ValueError as error:
        raise FamiliarError(f"“{spelling}” {error}, or as in last Tuesday.") from None


def _day_named(name: str, today: date) -> date | None:
    if name in _DAYS_BACK:
        return today - timedelta(days=_DAYS_BACK[name])
    start = name.removeprefix("last ").removeprefix("on ")
    for number, weekday in enumerate(_WEEKDAYS):
        if len(start) >= len("mon") and weekday.startswith(start):
            back = (today.weekday() - number) % 7
            return today - timedelta(days=back or (7 if name.startswith("last ") else 0))
    return None


def _dated(spelling: str, today: date, zone: ZoneInfo) -> datetime:
    """With no year, "3 June" is the latest one."""
    if re.search(r"\d{4}", spelling) or not re.search(r"[^\W\d]{3}", spelling):
        return parse_time(spelling, zone)
    moment = parse_time(f"{spelling} {today.year}", zone)
    is_ahead = moment.astimezone(zone).date() > today
    return parse_time(f"{spelling} {today.year - 1}", zone) if is_ahead else moment
