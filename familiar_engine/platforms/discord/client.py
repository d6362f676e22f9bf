"""One login's worth of discord.py: passes on what the gateway says."""

import logging
from collections.abc import Callable

import discord

from familiar_engine.context.last_context import LastContext
from familiar_engine.conversation.channels import Channels
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.domain.events import Events, Link, PlacesChanged
from familiar_engine.platforms.discord.calls import DiscordCalls
from familiar_engine.platforms.discord.commands import Commands
from familiar_engine.platforms.discord.translate import (
    ServerChannel,
    caller_of,
    dm_with,
    message_of,
    place_of,
)
from familiar_engine.platforms.discord.voice_commands import add_voice_commands

log = logging.getLogger(__name__)

_SPEECH = (discord.MessageType.default, discord.MessageType.reply)
_DIRECTORY_EVENTS = (
    *(f"guild_{what}" for what in ("join", "remove", "update", "available", "role_update")),
    *(f"guild_channel_{what}" for what in ("create", "delete", "update")),
    *(f"thread_{what}" for what in ("create", "join", "remove", "delete", "update")),
)


class Client(discord.Client):
    def __init__(
        self,
        files: LiveFiles,
        channels: Channels,
        contexts: LastContext,
        calls: DiscordCalls,
        events: Events,
        on_link: Callable[[Link], None],
    ) -> None:
        super().__init__(
            intents=discord.Intents(
                guilds=True, messages=True, message_content=True, voice_states=True
            ),
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
            guild_ready_timeout=0.5,
        )
        self._files = files
        self._channels = channels
        self._calls = calls
        self._events = events
        self._on_link = on_link
        self._commands = Commands(self, files.profile, channels, contexts)
        add_voice_commands(self._commands, calls)
        for event in _DIRECTORY_EVENTS:
            setattr(self, f"on_{event}", self._directory_changed)

    async def setup_hook(self) -> None:
        try:
            await self._commands.sync_if_changed()
        except discord.HTTPException as error:
            log.warning("The slash commands could not be registered: %s", error)

    async def on_ready(self) -> None:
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
        if not self.user or message.author.id == self.user.id or message.type not in _SPEECH:
            return
        if not message.guild:
            place = dm_with(message.author, message.channel.id)
        elif isinstance(message.channel, ServerChannel):
            place = place_of(message.channel)
        else:  # A thread that has just woken from the archive.
            place = place_of(await message.guild.fetch_channel(message.channel.id))
        heard = message_of(message, place, self.user.id, self._files.persona.name)
        if heard.text:
            await self._channels.hear(caller_of(self, message.author), heard)

    async def _directory_changed(self, *_: object) -> None:
        self._events.publish(PlacesChanged())
