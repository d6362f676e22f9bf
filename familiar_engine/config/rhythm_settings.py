"""Schedules, sleep, the spend cap and routes."""

import re
from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from familiar_engine.config.fields import Choice, Lines, Listed, Number, Table
from familiar_engine.config.times import time_as_written, time_of_day
from familiar_engine.domain.chat import SPOKEN

NEW_THREAD = "$new"
MINUTES_A_DAY = 1440

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_THREAD = re.compile(r"(?:[\w.:-]|\$\{(?:sender|channel)\}){0,60}")
_CRON_HELP = 'five cron fields, such as "0 9 * * mon-fri", or a time of day, such as "09:00"'


def checked_cron(spelling: str) -> str:
    """As five fields. Raises ValueError, with the cause."""
    if daily := time_of_day(spelling):
        return f"{daily[1]} {daily[0]} * * *"
    fields = _SHORTHANDS.get(spelling.casefold(), spelling).split()
    if len(fields) != 5 or len(spelling) > 200:
        raise ValueError(f"use {_CRON_HELP}")
    try:
        next(CronSim(" ".join(fields), datetime(2024, 1, 1, tzinfo=UTC)))
    except CronSimError as error:
        raise ValueError(f"has a {str(error).lower()}; use {_CRON_HELP}") from None
    except StopIteration:
        raise ValueError("names a day that never comes") from None
    return " ".join(fields)


def _moment(value: object) -> str:
    spelling = " ".join(str(value).upper().split())
    moment = time_as_written(spelling)
    if not re.search(r":|\d ?[AP]M", spelling) or not 2000 <= moment.year < 3000:
        raise ValueError('use a date and a time, such as "2027-03-04 18:30"')
    return moment.isoformat(" ", "seconds" if moment.second else "minutes")


def _thread(name: str) -> str:
    name = name.casefold()
    if name == SPOKEN:
        raise ValueError(f"{SPOKEN} is the thread of what is said aloud; choose another name")
    if name != NEW_THREAD and not _THREAD.fullmatch(name):
        raise ValueError("use one short word, which may hold ${sender}, or else $new")
    return "" if name == "main" else name


# TOML reads 23:00:00 without quotes as a time.
Cron = Annotated[str, BeforeValidator(str), AfterValidator(checked_cron)]
_Text = Annotated[str, Field(max_length=8000)]
_Pattern = Annotated[str, Field(max_length=200)]
_Thread = Annotated[str, AfterValidator(_thread)]
_Price = Annotated[float, Field(ge=0, le=10_000), Number]


class Row(Table):
    # Passed over, a mistyped condition would widen a route, or send a schedule elsewhere.
    model_config = ConfigDict(extra="forbid")


class Schedule(Row):
    id: str = Field(min_length=1, max_length=60, description="Its name.")
    enabled: bool = Field(default=True, description="Whether it runs.")
    cron: Cron | None = Field(default=None, description=f"When it repeats: {_CRON_HELP}.")
    fire_at: Annotated[str, BeforeValidator(_moment)] | None = Field(
        default=None, description="Or the one time that it runs, such as 2027-03-04 18:30."
    )
    channel: _Pattern = Field(
        default="console", description="Where it speaks: an id, #name, server/name or console."
    )
    message: _Text = Field(default="", description="What the familiar is told. It answers that.")
    messages: Annotated[list[_Text], Lines] = Field(
        default=[],
        description="Or several, one to a line, of which it is told one at random.",
        json_schema_extra={"multiline": True},
    )
    script: _Text = Field(
        default="", description="Or a shell command, whose output it is told, if there is any."
    )
    script_timeout_s: Annotated[float, Field(ge=0.1, le=3600), Number] = Field(
        default=60, description="The script is stopped after this many seconds."
    )
    thread: _Thread = Field(
        default="", description="A separate line of history in that channel; $new starts afresh."
    )
    while_sleeping: Annotated[Literal["queue", "skip", "trigger_wake"], Choice] = Field(
        default="queue", description="Whether it waits for the morning, is left out, or wakes it."
    )
    catch_up_minutes: Annotated[int, Field(ge=1, le=44_640), Number] = Field(
        default=60, description="After downtime it runs once, unless it is later than this."
    )

    @model_validator(mode="after")
    def _says_when_and_what(self) -> Self:
        if bool(self.cron) == bool(self.fire_at):
            raise ValueError("give either cron or fire_at")
        if sum(map(bool, (self.message, self.messages, self.script))) != 1:
            raise ValueError("give one of message, messages and script")
        return self


def _with_distinct_ids(schedules: list[Schedule]) -> list[Schedule]:
    seen = set()
    for schedule in schedules:
        if schedule.id.casefold() in seen:
            raise ValueError(f"two have the id {schedule.id}; give each its own")
        seen.add(schedule.id.casefold())
    return schedules


Schedules = Annotated[list[Schedule], Field(max_length=200), AfterValidator(_with_distinct_ids)]


class Route(Row):
    """Its conditions come first. All that are given must hold."""

    channel: _Pattern = Field(
        default="",
        description="An id, #name or server/name, with * for anything. It listens there.",
    )
    sender: _Pattern = Field(default="", description="An id or a username, with * for anything.")
    is_dm: bool | None = Field(
        default=None, description="True for DMs alone, which it then accepts; false for none."
    )
    sender_kind: Annotated[Literal["any", "human", "bot"], Choice] = Field(
        default="any", description="Whether it is for people or for allowed bots."
    )
    participants: Annotated[int, Field(ge=0, le=100_000_000), Number] = Field(
        default=0, description="How many are there, with it: 2 in a DM, or a server's members."
    )
    mode: Annotated[Literal["auto", "mention", "all"], Choice] = Field(
        default="auto", description="It may join in, answers only when addressed, or answers all."
    )
    thread: _Thread = Field(
        default="", description="A separate line of history: a word, ${sender} or $new."
    )
    instructions: _Text = Field(
        default="",
        description="Put before these messages in the prompt.",
        json_schema_extra={"multiline": True},
    )
    interrupt: bool | None = Field(
        default=None,
        description="Whether its messages restart a reply under way. Unset, only the asker's do.",
    )
    batch_debounce_s: Annotated[float, Field(ge=0, le=86_400), Number] = Field(
        default=0, description="Messages gather until this many seconds of quiet; 0 for no batches."
    )
    batch_max_wait_s: Annotated[float, Field(ge=1, le=86_400), Number] = Field(
        default=120, description="A batch is answered after this many seconds at the latest."
    )
    batch_triggers: Annotated[list[Annotated[str, Field(min_length=1)]], Listed] = Field(
        default=[], description="Words that end a batch at once."
    )
    rate_limit_max: Annotated[int, Field(ge=0, le=1000), Number] = Field(
        default=0, description="The most replies in one channel in the window; 0 for no limit."
    )
    rate_limit_window_minutes: Annotated[float, Field(ge=0.1, le=10_080), Number] = Field(
        default=60, description="That window."
    )


Routes = Annotated[list[Route], Field(max_length=200)]


class SleepSchedule(Table):
    sleep: Cron = Field(description=f"Bedtime: {_CRON_HELP}.")
    wake: Cron = Field(description="When it gets up, written in the same way.")


class WakeTriggers(Table):
    mentions: bool = Field(description="Whether a mention or a reply wakes it for a while.")
    dms: bool = Field(description="Whether a DM or the console does.")
    channels: Annotated[list[_Pattern], Listed] = Field(
        description="Channels where any message does: ids, #names or server/names, with *."
    )
    senders: Annotated[list[_Pattern], Listed] = Field(
        description="People whose messages do: ids or usernames, with *."
    )


class SleepSettings(Table):
    enabled: bool = Field(description="Whether it sleeps and wakes by the clock.")
    schedule: SleepSchedule
    wake_triggers: WakeTriggers


class SpeechPrices(Table):
    deepgram: _Price = Field(description="Dollars for 1,000 minutes heard; 0 if not known.")
    azure: _Price = Field(description="Dollars for a million characters spoken; 0 if not known.")
    cartesia: _Price = Field(description="Dollars for a million characters spoken; 0 if not known.")
    gemini: _Price = Field(description="Dollars for a million characters spoken; 0 if not known.")


class SpendSettings(Table):
    cap: Annotated[float, Field(ge=0, le=1_000_000), Number] = Field(
        description="Dollars in a period, after which messages are held; 0 for no cap."
    )
    period_minutes: Annotated[int, Field(ge=1, le=527_040), Number] = Field(
        description="The length of a period. Whole days begin at midnight, and weeks on Monday."
    )
    prices: SpeechPrices
