"""Writes to the history, and announces each change to whoever is watching."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace
from weakref import WeakValueDictionary

from familiar_engine.config.profile import Profile
from familiar_engine.domain.calls import Call
from familiar_engine.domain.chat import Message, Place, Standing, Turn, TurnState
from familiar_engine.domain.events import CallFinished, Events, PlacesChanged, TurnRecorded
from familiar_engine.domain.recent import Recent
from familiar_engine.store.history import History

_ARRIVALS_KEPT = 2000


class Recorder:
    def __init__(self, history: History, profile: Profile, events: Events) -> None:
        self.history = history
        self._profile = profile
        self._events = events
        self._in_order: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._arrivals: Recent[int, Message] = Recent(_ARRIVALS_KEPT)

    async def place(self, place: Place) -> None:
        if await self.history.places.remember(place):
            self._events.publish(PlacesChanged())

    async def standing(self, place: Place, standing: Standing | None, by: str = "") -> None:
        await self.history.places.remember(place)
        await self.history.places.set_standing(place.id, standing, by)
        self._events.publish(PlacesChanged())

    async def message(self, message: Message) -> Turn | None:
        """None if it was stored already. It is announced once the gate has marked it."""
        mode = self._profile.mode(message.place.id, message.thread)
        async with self._in_order.setdefault(message.place.id, asyncio.Lock()):
            await self.place(message.place)
            if not (turn := await self.history.turns.add_message(message, mode)):
                return None
        self._arrivals[turn.id] = message
        return replace(turn, arrived_as=message)

    def as_arrived(self, turns: Iterable[Turn]) -> list[Turn]:
        """A platform says more of a message than is stored, and its reply may want that."""
        return [replace(turn, arrived_as=self._arrivals.get(turn.id)) for turn in turns]

    async def mark(self, turns: Sequence[Turn], state: TurnState, reason: str) -> None:
        self._announce(await self.history.turns.mark(turns, state, reason))

    async def reply(
        self, reply: Turn, platform_ids: Sequence[str | None], answers: Sequence[Turn]
    ) -> None:
        mode = self._profile.mode(reply.place_id, reply.thread)
        self._announce(await self.history.turns.add_reply(reply, mode, platform_ids, answers))

    async def record(self, call: Call) -> None:
        """The meter that providers report to."""
        await self.history.calls.add(call)
        self._events.publish(CallFinished(call))

    def _announce(self, turns: Sequence[Turn]) -> None:
        for turn in turns:
            self._events.publish(TurnRecorded(turn))
