"""Asleep or awake: whichever was called for last, by the clock or by hand."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from heapq import merge

from familiar_engine.domain.chat import Address, Message, PlaceKind
from familiar_engine.rhythm.parts import RhythmParts
from familiar_engine.rhythm.patterns import names_place, names_sender
from familiar_engine.rhythm.times import last_time, times_after
from familiar_engine.store.rhythm import SleepByHand, Switch

STAYS_UP = timedelta(minutes=5)


class Sleep:
    def __init__(self, parts: RhythmParts) -> None:
        self._parts = parts
        self._store = SleepByHand(parts.history.connection)
        self._by_hand: Switch | None = None
        self._up_until: dict[int, datetime] = {}
        self._worked_out_from: object = None
        self._is_asleep = False
        self._woke_at: datetime | None = None
        self._next: Switch | None = None

    async def load(self) -> None:
        self._by_hand = await self._store.get()

    @property
    def is_asleep(self) -> bool:
        self._work_out()
        return self._is_asleep

    @property
    def woke_at(self) -> datetime | None:
        """When it was last woken, whether or not it has fallen asleep since."""
        self._work_out()
        return self._woke_at

    @property
    def next_switch(self) -> Switch | None:
        """The clock's next call, which may leave things as they are."""
        self._work_out()
        return self._next

    def switches_ahead(self) -> Iterator[Switch]:
        def calls(cron: str, is_asleep: bool) -> Iterator[Switch]:
            for at in times_after(cron, self._parts.zone, self._parts.now):
                yield Switch(at, is_asleep)

        return merge(*(calls(*each) for each in self._crons))

    async def set_by_hand(self, is_asleep: bool) -> None:
        """It holds until the clock next calls for either."""
        self._by_hand, self._up_until = Switch(self._parts.now, is_asleep), {}
        await self._store.put(self._by_hand)
        self._parts.announce()

    def sleeps_through(self, place_id: int) -> bool:
        now = self._parts.now
        return self.is_asleep and self._up_until.get(place_id, now) <= now

    def rouse(self, place_id: int) -> None:
        """For a while, and only there."""
        if self.is_asleep:
            self._up_until[place_id] = self._parts.now + STAYS_UP

    def is_roused_by(self, message: Message) -> bool:
        triggers, place = self._parts.settings.sleep.wake_triggers, message.place
        if not message.author.is_person:
            return False
        if place.kind in (PlaceKind.DM, PlaceKind.CONSOLE):
            is_called = triggers.dms
        else:
            is_called = triggers.mentions and message.address not in (None, Address.ROUTE)
        return (
            (is_called and not message.from_bot)
            or any(names_place(pattern, place) for pattern in triggers.channels)
            or any(names_sender(pattern, message.author) for pattern in triggers.senders)
        )

    @property
    def _crons(self) -> list[tuple[str, bool]]:
        settings = self._parts.settings.sleep
        hours = settings.schedule
        return [(hours.wake, False), (hours.sleep, True)] if settings.enabled else []

    def _work_out(self) -> None:
        now, zone = self._parts.now, self._parts.zone
        inputs = self._crons, zone, self._by_hand
        if inputs == self._worked_out_from and not (self._next and self._next.at <= now):
            return
        lasts = [(last_time(cron, zone, now), is_asleep) for cron, is_asleep in self._crons]
        # At a tie the first wins: the operator, and then waking.
        called = (self._by_hand, *(Switch(at, is_asleep) for at, is_asleep in lasts if at))
        past = list(filter(None, called))
        last = max(past, key=lambda switch: switch.at, default=None)
        self._is_asleep = bool(last and last.is_asleep)
        wakings = [switch.at for switch in past if not switch.is_asleep]
        bedtimes = [switch.at for switch in past if switch.is_asleep]
        # The clock does not wake again what the operator has woken early.
        is_up_already = wakings and all(at <= wakings[0] for at in bedtimes)
        self._woke_at = wakings[0] if is_up_already else max(wakings, default=None)
        self._next = next(self.switches_ahead(), None)
        self._worked_out_from = inputs
