"""Times in the familiar's zone. All that come out are in UTC, where no hour repeats.

A set time that the clocks skip falls just after the change, and one that they repeat falls once.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta, tzinfo

from cronsim import CronSim

from familiar_engine.domain.errors import FamiliarError

DAY = timedelta(days=1)
_RELATIVE_DAY = re.compile(r"\b(today|tonight|tomorrow)\b", re.IGNORECASE)
_WHEN_HELP = 'write it as "18:30", "tomorrow 09:00", "friday 18:00" or "2027-03-04 18:30"'


def times_after(cron: str, zone: tzinfo, after: datetime) -> Iterator[datetime]:
    for local in CronSim(cron, after.astimezone(zone)):
        # In a repeated hour, cronsim offers the first pass again.
        if (moment := local.astimezone(UTC)) > after:
            yield moment
            after = moment


def next_time(cron: str, zone: tzinfo, after: datetime) -> datetime | None:
    return next(times_after(cron, zone, after), None)


def last_time(cron: str, zone: tzinfo, until: datetime) -> datetime | None:
    """The latest that is not after `until`."""
    # Going backwards is unsure near a change of clocks, so the last steps are forwards.
    earlier = (each.astimezone(UTC) for each in CronSim(cron, until.astimezone(zone), reverse=True))
    latest = next((each for each in earlier if each <= until), None)
    for moment in times_after(cron, zone, latest) if latest else ():
        if moment > until:
            break
        latest = moment
    return latest


def in_zone(moment: datetime, zone: tzinfo) -> datetime:
    return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)


def midnight(moment: datetime, zone: tzinfo, days_later: int = 0) -> datetime:
    return in_zone(
        datetime.combine(moment.astimezone(zone).date() + days_later * DAY, time()), zone
    )


def read_when(words: str, zone: tzinfo, now: datetime) -> datetime:
    """A time with no date is the next such time."""
    from dateutil import parser

    relative = _RELATIVE_DAY.search(words)
    days = int(bool(relative and relative[0].casefold() == "tomorrow"))
    day = datetime.combine(now.astimezone(zone).date() + days * DAY, time())
    text = _RELATIVE_DAY.sub("", words).strip()
    try:
        # What it leaves out is filled in from the default, so other defaults give that away.
        moment, at_other_hour, a_day_on = (
            parser.parse(text, default=each, tzinfos=_only_offsets)
            for each in (day, day.replace(hour=1), day + DAY)
        )
        if moment != at_other_hour or "/" in text:
            raise ValueError
        return in_zone(moment if in_zone(moment, zone) > now or relative else a_day_on, zone)
    except (ValueError, ArithmeticError):
        raise FamiliarError(f"when: {_WHEN_HELP}") from None


def _only_offsets(name: str | None, offset_s: int | None) -> int | None:
    # An abbreviation may mean several zones, and dateutil reads UTC+2 as two hours behind.
    if offset_s is None and name:
        raise ValueError
    return offset_s


def when_in_words(moment: datetime, zone: tzinfo, now: datetime) -> str:
    local = moment.astimezone(zone)
    days = (local.date() - now.astimezone(zone).date()).days
    if day := {-1: "yesterday", 0: "today", 1: "tomorrow"}.get(days):
        return f"{day} {local:%H:%M}"
    if 0 < days < 7:
        return f"{local:%A %H:%M}"
    return f"{local:%Y-%m-%d %H:%M}"


def cron_in_words(cron: str) -> str:
    from cronsim.explain import explain

    words = explain(cron)
    return words[0].lower() + words[1:]
