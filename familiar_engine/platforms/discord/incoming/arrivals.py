"""Takes in each channel's messages, edits and deletions in order. No channel waits for another."""

import asyncio
import logging
from collections.abc import Collection
from dataclasses import replace
from weakref import WeakValueDictionary

import discord

from familiar_engine.conversation.channels import Channels
from familiar_engine.conversation.permissions import is_operator
from familiar_engine.domain.chat import Caller, Message, Place
from familiar_engine.platforms.discord.incoming.glimpses import Glimpse
from familiar_engine.platforms.discord.incoming.missed import (
    Channel,
    missed_in,
    new_dms,
    subscribed,
)
from familiar_engine.platforms.discord.incoming.reading import Reader
from familiar_engine.platforms.discord.incoming.senses import Senses
from familiar_engine.platforms.discord.known_places import KnownPlaces
from familiar_engine.platforms.discord.outlet import NETWORK_ERRORS, DiscordOutlet
from familiar_engine.platforms.discord.translate import (
    ServerChannel,
    caller_of,
    dm_with,
    place_of,
)

log = logging.getLogger(__name__)

_CATCHING_UP_AT_ONCE = 4


class Arrivals:
    """Each event is a task of its own, which must queue in its lane before it first waits."""

    def __init__(
        self,
        client: discord.Client,
        senses: Senses,
        channels: Channels,
        places: KnownPlaces,
        outlet: DiscordOutlet,
    ) -> None:
        self._client = client
        self._senses = senses
        self._profile = senses.parts.profile
        self._channels = channels
        self._places = places
        self._outlet = outlet
        self._locks: WeakValueDictionary[tuple[int, int], asyncio.Lock] = WeakValueDictionary()
        self._waiting: set[int] = set()
        # The channels caught up since the login, or None once they all are.
        self._caught_up: set[int] | None = None

    def fall_behind(self) -> None:
        """A new session begins, which is told nothing of what came before it."""
        self._caught_up = set()

    async def catch_up(self) -> None:
        caught_up, slots = self._caught_up, asyncio.Semaphore(_CATCHING_UP_AT_ONCE)

        async def in_turn(channel: Channel, place: Place) -> None:
            async with slots, self._lane(place.id):
                await self._catch_up_in(channel, place)

        await asyncio.gather(*(in_turn(*each) for each in subscribed(self._client, self._senses)))
        for each in await new_dms(self._client, self._senses):
            await in_turn(*each)
        if self._caught_up is caught_up:
            self._caught_up = None

    async def said(self, message: discord.Message) -> None:
        proxies = self._senses.proxies
        arrival, passed_over, account_id = proxies.note(message), "", ""
        self._waiting.add(message.id)
        try:
            async with self._lane(message.channel.id):
                place = await self._place_of(message)
                if self._channels.listens(place):
                    if isinstance(message.channel, Channel):
                        await self._catch_up_in(message.channel, place)
                    await proxies.wait_for_copy(arrival)
                    if original := await proxies.original_of(arrival):
                        await self._erase(place.id, [original.message.id], may_be_own=False)
                        account_id = str(original.message.author.id)
                        passed_over = "answered before it was proxied" * original.was_answered
                if not arrival.is_deleted:
                    await self._take_in(message, place, passed_over, account_id)
        finally:
            self._waiting.discard(message.id)

    async def edited(self, message: discord.Message) -> None:
        async with self._locks.setdefault((message.channel.id, message.id), asyncio.Lock()):
            await self.wait_for_lane(message.channel.id)
            await self._revise(message)

    async def deleted(self, place_id: int, message_ids: Collection[int]) -> None:
        self._senses.proxies.note_deleted(message_ids)
        await self.wait_for_lane(place_id)
        await self._erase(place_id, message_ids)

    async def _catch_up_in(self, channel: Channel, place: Place) -> None:
        if self._caught_up is None or place.id in self._caught_up:
            return
        self._caught_up.add(place.id)
        try:
            missed = await missed_in(self._client, self._senses, channel, place, self._waiting)
        except NETWORK_ERRORS as error:
            log.warning("%s could not be caught up on: %s", place, error)
            return
        if reply := missed.reply:  # First, so that it goes with a message that has been deleted.
            await self._channels.recover_reply(reply.turn, reply.message_ids, reply.answers)
        if missed.deleted:
            await self._erase(place.id, missed.deleted)
        for message in missed.edited:
            await self._revise(message)
        if missed.said:
            log.info("%s: catching up on %d messages", place, len(missed.said))
            async with self._senses.floor.paused([place.id]):  # So that they get one reply.
                for message, passed_over in missed.said:
                    await self._take_in(message, await self._place_of(message), passed_over)

    async def _take_in(
        self, message: discord.Message, place: Place, passed_over: str, account_id: str = ""
    ) -> None:
        reader = Reader(self._client, self._senses, place)
        envelope = reader.envelope(message, account_id)
        caller = caller_of(self._client, message.author)
        reader = replace(reader, may_open=self._may_open(envelope, caller))
        heard, glimpse = await reader.read(message, envelope)
        if not heard.text:
            return
        self._senses.glimpses.keep(message.id, glimpse)
        # Who can read it may have changed during a download.
        place = await self._place_of(message)
        heard = replace(heard, place=place, passed_over=passed_over)
        async with self._places.in_use(place):
            # Once stored, it is judged too, even if the connection is being closed.
            await asyncio.shield(self._channels.hear(caller, heard))

    async def _revise(self, message: discord.Message) -> None:
        senses, place_id, key = self._senses, message.channel.id, str(message.id)
        if message.edited_at:
            senses.glimpses.take_back([message.id])
        if not await senses.stored(place_id, [key]):
            return
        place = senses.parts.history.places.known[place_id]
        reader = Reader(self._client, senses, place, may_open=self._channels.listens(place))
        before = senses.glimpses.of(message.id)
        if not message.edited_at:  # A link's preview has come or gone.
            senses.glimpses.keep(message.id, replace(before, embeds=reader.embeds(message)))
            return
        text, now = await reader.contents(message)
        if not text:
            await self._erase(place_id, [message.id])
            return
        before = senses.glimpses.of(message.id)
        senses.glimpses.keep(message.id, replace(before, pictures=now.pictures, embeds=now.embeds))
        await senses.erasure.edit_message(place_id, key, text)

    async def _erase(
        self, place_id: int, message_ids: Collection[int], *, may_be_own: bool = True
    ) -> None:
        self._senses.glimpses.take_back(message_ids)
        for message_id in message_ids:
            self._senses.glimpses.keep(message_id, Glimpse())
        if may_be_own:
            await self._outlet.posted(place_id)
        await self._senses.erasure.delete_messages(place_id, [str(each) for each in message_ids])

    def _may_open(self, envelope: Message, caller: Caller) -> bool:
        """An operator's first DM subscribes it. Nothing is opened for anyone who waits."""
        return self._channels.lets_in(envelope) or (
            envelope.place.server_id is None
            and not self._senses.parts.history.places.standing(envelope.place.id)
            and is_operator(self._profile, caller)
        )

    async def _place_of(self, message: discord.Message) -> Place:
        await self._places.bring_up_to_date()
        if not message.guild:
            return dm_with(message.author, message.channel.id)
        if isinstance(message.channel, ServerChannel):
            return place_of(message.channel)
        thread = await message.guild.fetch_channel(message.channel.id)  # Woken from the archive.
        if isinstance(thread, discord.Thread):
            message.channel = thread
        return place_of(thread)

    def _lane(self, place_id: int) -> asyncio.Lock:
        return self._locks.setdefault((place_id, 0), asyncio.Lock())

    async def wait_for_lane(self, place_id: int) -> None:
        """An edit or a deletion must follow its message, but need hold up no later one."""
        async with self._lane(place_id):
            pass
