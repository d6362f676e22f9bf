"""One login's worth of discord.py: passes on what the gateway says."""

import asyncio
import logging
from collections.abc import Callable, Collection
from contextlib import AsyncExitStack
from weakref import WeakValueDictionary

import discord

from familiar_engine.context.last_context import LastContext
from familiar_engine.conversation.channels import Channels
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.domain.events import Link
from familiar_engine.memory.mind import Mind
from familiar_engine.platforms.discord.calls import DiscordCalls
from familiar_engine.platforms.discord.commands import Commands
from familiar_engine.platforms.discord.known_places import KnownPlaces
from familiar_engine.platforms.discord.memory_commands import add_memory_commands
from familiar_engine.platforms.discord.outlet import DiscordOutlet
from familiar_engine.platforms.discord.translate import (
    ServerChannel,
    caller_of,
    dm_with,
    is_own,
    message_of,
    place_of,
    text_of,
)
from familiar_engine.platforms.discord.voice_commands import add_voice_commands

log = logging.getLogger(__name__)

_InServer = ServerChannel | discord.Role | discord.Member
_SPEECH = (discord.MessageType.default, discord.MessageType.reply)
_DIRECTORY_EVENTS = (
    *(f"guild_{what}" for what in ("join", "remove", "update", "available")),
    *(f"guild_role_{what}" for what in ("create", "delete", "update")),
    *(f"guild_channel_{what}" for what in ("create", "update")),
    *(f"thread_{what}" for what in ("create", "join", "remove", "update")),
    "member_update",  # Of the bot itself, whose roles say what it can see.
)


class Client(discord.Client):
    def __init__(
        self,
        files: LiveFiles,
        channels: Channels,
        contexts: LastContext,
        calls: DiscordCalls,
        mind: Mind,
        outlet: DiscordOutlet,
        on_link: Callable[[Link], None],
    ) -> None:
        super().__init__(
            intents=discord.Intents(
                guilds=True,
                messages=True,
                message_content=True,
                voice_states=True,
                expressions=True,
            ),
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
            guild_ready_timeout=0.5,
        )
        self._files = files
        self._channels = channels
        self._calls = calls
        self._erasure = mind.erasure
        self._outlet = outlet
        self._places = KnownPlaces(self, mind.parts.history.places, mind.parts.events)
        self._handling: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._on_link = on_link
        self.commands = Commands(self, files.profile, channels, contexts)
        add_voice_commands(self.commands, calls)
        add_memory_commands(self.commands, mind, self._places)
        for event in _DIRECTORY_EVENTS:
            setattr(self, f"on_{event}", self._directory_changed)

    async def setup_hook(self) -> None:
        try:
            await self.commands.sync_if_changed()
        except discord.HTTPException as error:
            log.warning("The slash commands could not be registered: %s", error)

    async def on_connect(self) -> None:
        self._places.doubt_all()

    async def on_ready(self) -> None:
        await self._places.bring_up_to_date()
        self._on_link(Link.CONNECTED)
        self._calls.attach(self)

    async def on_voice_state_update(
        self, member: discord.Member, before: discord.VoiceState, after: discord.VoiceState
    ) -> None:
        if before.channel != after.channel and not member.bot:
            self._calls.someone_moved(to=after.channel.id if after.channel else None)

    async def on_resumed(self) -> None:
        self._on_link(Link.CONNECTED)

    async def on_disconnect(self) -> None:
        if not self.is_closed():
            self._on_link(Link.CONNECTING)

    async def on_message(self, message: discord.Message) -> None:
        if not self.user or is_own(self, message) or message.type not in _SPEECH:
            return
        async with self._turn_of(message.id):
            await self._places.bring_up_to_date()
            if not message.guild:
                place = dm_with(message.author, message.channel.id)
            elif isinstance(message.channel, ServerChannel):
                place = place_of(message.channel)
            else:  # A thread that has just woken from the archive.
                place = place_of(await message.guild.fetch_channel(message.channel.id))
            heard = message_of(self, message, place, self._files.persona.name)
            if heard.text:
                async with self._places.in_use(place):
                    await self._channels.hear(caller_of(self, message.author), heard)

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        if not self.user or is_own(self, event.message):
            return
        text = text_of(event.message, self.user.id, self._files.persona.name)
        if not text:
            await self._deleted(event.channel_id, [event.message_id])
            return
        async with self._turn_of(event.message_id):
            await self._erasure.edit_message(event.channel_id, str(event.message_id), text)

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._deleted(event.channel_id, [event.message_id])

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self._deleted(event.channel_id, event.message_ids)

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        await self._place_deleted(channel.guild.id, channel.id)

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        await self._place_deleted(event.guild_id, event.thread_id)

    async def _deleted(self, place_id: int, message_ids: Collection[int]) -> None:
        async with AsyncExitStack() as held:
            for message_id in sorted(message_ids):
                await held.enter_async_context(self._turn_of(message_id))
            await self._outlet.posted(place_id)
            await self._erasure.delete_messages(place_id, [str(each) for each in message_ids])

    async def _place_deleted(self, server_id: int, place_id: int) -> None:
        await self._places.lose(server_id, place_id)
        await self._erasure.delete_place(place_id)

    async def _directory_changed(self, subject: _InServer | discord.Guild, *_: object) -> None:
        server = subject if isinstance(subject, discord.Guild) else subject.guild
        await self._places.bring_up_to_date(server.id)

    def _turn_of(self, message_id: int) -> asyncio.Lock:
        """Each event is a task of its own, but an edit or a deletion must follow its message."""
        return self._handling.setdefault(message_id, asyncio.Lock())
