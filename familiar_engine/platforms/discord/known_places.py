"""Keeps the history's places as Discord has them, above all who can read each."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

import discord

from familiar_engine.domain.chat import Place
from familiar_engine.domain.events import Events, PlacesChanged
from familiar_engine.domain.readers import OPEN
from familiar_engine.platforms.discord.access import Access
from familiar_engine.platforms.discord.directory import Listing, listings
from familiar_engine.platforms.discord.translate import place_of
from familiar_engine.store.places import Places


class KnownPlaces:
    def __init__(self, client: discord.Client, places: Places, events: Events) -> None:
        self._client = client
        self._places = places
        self._events = events
        self._doubted: set[int] = set()
        self._changes = 0
        self._in_order = asyncio.Lock()
        self._listings: list[Listing] | None = None

    def listings(self) -> list[Listing]:
        """Kept until something changes, since each channel's permissions are worked out."""
        if self._listings is None:
            self._listings = listings(self._client)
        return self._listings

    def doubt_all(self) -> None:
        """Anything may have changed while the bot was away."""
        self._listings = None
        self._doubted |= {each.server_id for each in self._places.known.values() if each.server_id}

    async def bring_up_to_date(self, *changed_server_ids: int) -> None:
        """Returns once every change that has been heard of is in force."""
        if changed_server_ids:
            self._listings = None
        self._doubted.update(changed_server_ids)
        self._changes += len(changed_server_ids)
        async with self._in_order:
            for server_id in tuple(self._doubted):
                server = self._client.get_guild(server_id)
                # Nothing comes from a server that is unavailable, and its return is announced.
                if not (server and server.unavailable):
                    self._doubted.remove(server_id)
                    await self._follow(server_id, server)

    async def lose(self, server_id: int, place_id: int) -> None:
        async with self._in_order:
            if place := self._places.known.get(place_id):
                await self._places.remember(replace(place, readers=None))
        await self.bring_up_to_date(server_id)

    @asynccontextmanager
    async def in_use(self, place: Place) -> AsyncIterator[None]:
        """Storing a message stores its place too, which a change may overtake on the way."""
        changes = self._changes
        yield
        if changes != self._changes and place.server_id:
            await self.bring_up_to_date(place.server_id)

    async def _follow(self, server_id: int, server: discord.Guild | None) -> None:
        access = server and Access(server)
        for place_id in [
            id for id, each in self._places.known.items() if each.server_id == server_id
        ]:
            place = self._places.known[place_id]
            if server and access:
                await self._places.remember(_as_it_stands(place, server, access))
            elif place.readers != OPEN:  # As a log's or the shell's is, in a server of its own.
                await self._places.remember(replace(place, readers=None))
        self._events.publish(PlacesChanged())


def _as_it_stands(place: Place, server: discord.Guild, access: Access) -> Place:
    if channel := server.get_channel_or_thread(place.id):
        now = place_of(channel, access)
        # Discord may mask the name of a channel that it hides.
        return now if now.readers else replace(place, readers=None)
    # Archived threads are not listed. One that was deleted has no readers, and gets none back.
    parent = place.readers and place.parent_id and server.get_channel(place.parent_id)
    if not parent:
        return replace(place, readers=None)
    readers = access.readers_of(parent.id)
    return replace(place, server_name=server.name, parent_name=parent.name, readers=readers)
