"""What the present period has cost. The sum is kept in memory, and read again from the record."""

import logging
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import NamedTuple

from familiar_engine.config.rhythm_settings import MINUTES_A_DAY
from familiar_engine.domain.events import CallFinished, Event, SpeechUsed
from familiar_engine.domain.tasks import Tasks
from familiar_engine.rhythm.parts import RhythmParts
from familiar_engine.rhythm.times import midnight
from familiar_engine.store.calls import Cost

log = logging.getLogger(__name__)

NEARLY = 0.8
_A_MONDAY = datetime(2024, 1, 1, tzinfo=UTC)
# How much speech each price is for: 1,000 minutes in seconds, or else a million characters.
_PRICED_PER = {"deepgram": 60_000}
_ROUNDING_USD = 1e-9


class Period(NamedTuple):
    start: datetime
    end: datetime


def period_at(moment: datetime, minutes: int, zone: tzinfo) -> Period:
    days, odd_minutes = divmod(minutes, MINUTES_A_DAY)
    if odd_minutes:
        length = timedelta(minutes=minutes)
        start = moment - (moment - _A_MONDAY) % length
        return Period(start, start + length)
    gone = (moment.astimezone(zone).date() - _A_MONDAY.date()).days % days
    return Period(midnight(moment, zone, -gone), midnight(moment, zone, days - gone))


class Spend:
    def __init__(self, parts: RhythmParts) -> None:
        self._parts = parts
        self._calls = parts.history.calls
        self._period = Period(_A_MONDAY, _A_MONDAY)
        self._cost = Cost()
        self._loaded_for: object = None
        self._saving = Tasks()
        parts.events.listen(self._meter)

    async def load(self) -> None:
        """Also after a change of settings, which may move the period's start."""
        terms = self._parts.settings.spend.period_minutes, self._parts.zone
        if terms != self._loaded_for:
            period = self._period_now()
            costs = await self._calls.costs(*period)
            self._loaded_for = terms
            self._period, self._cost = period, sum(costs.values(), Cost())

    async def close(self) -> None:
        await self._saving.wait()

    @property
    def period(self) -> Period:
        self._roll_over()
        return self._period

    @property
    def cost(self) -> Cost:
        self._roll_over()
        return self._cost

    @property
    def share(self) -> float:
        """Of the cap; 0 if there is none."""
        cap = self._parts.settings.spend.cap
        return (self.cost.usd + _ROUNDING_USD) / cap if cap else 0

    @property
    def is_capped(self) -> bool:
        return self.share >= 1

    async def by_day(self, days: int) -> dict[date, dict[str, Cost]]:
        """Oldest first, ending with today."""
        now, zone, found = self._parts.now, self._parts.zone, {}
        for offset in range(1 - days, 1):
            start, end = midnight(now, zone, offset), midnight(now, zone, offset + 1)
            found[start.astimezone(zone).date()] = await self._calls.costs(start, end)
        return found

    def _period_now(self) -> Period:
        parts = self._parts
        return period_at(parts.now, parts.settings.spend.period_minutes, parts.zone)

    def _roll_over(self) -> None:
        if self._parts.now >= self._period.end:
            self._period, self._cost = self._period_now(), Cost()

    def _meter(self, event: Event) -> None:
        if isinstance(event, CallFinished) and event.call.started_at >= self.period.start:
            self._add(Cost.of(event.call))
        elif isinstance(event, SpeechUsed) and event.amount:
            self._meter_speech(event.provider, event.amount)

    def _meter_speech(self, provider: str, amount: float) -> None:
        price = getattr(self._parts.settings.spend.prices, provider, None)
        if price is None:  # It runs on this machine.
            return
        usd = price * amount / _PRICED_PER.get(provider, 1_000_000) if price else None
        self._saving.start(self._calls.add_speech(self._parts.now, provider, amount, usd), "Meter")
        self._add(Cost(usd or 0, int(usd is None)))

    def _add(self, cost: Cost) -> None:
        before = self.share
        self._cost = self.cost + cost
        cap = self._parts.settings.spend.cap
        if before < 1 <= self.share:
            log.warning("The spend cap of $%g is reached; messages are held", cap)
        elif before < NEARLY <= self.share:
            log.warning("80%% of the spend cap of $%g is used", cap)
        else:
            return
        self._parts.announce()
