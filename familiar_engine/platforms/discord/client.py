"""One login's worth of discord.py: passes on what the gateway says."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import discord

from familiar_engine.conversation.channels import Channels
from familiar_engine.domain.events import Link
from familiar_engine.platforms.discord.calls import DiscordCalls
from familiar_engine.platforms.discord.commands.memory import add_memory_commands
from familiar_engine.platforms.discord.commands.tree import Commands
from familiar_engine.platforms.discord.commands.voice import add_voice_commands
from familiar_engine.platforms.discord.incoming.arrivals import Arrivals
from familiar_engine.platforms.discord.incoming.senses import Senses
from familiar_engine.platforms.discord.known_places import KnownPlaces
from familiar_engine.platforms.discord.outlet import DiscordOutlet
from familiar_engine.platforms.discord.translate import SPEECH, ServerChannel, is_own

log = logging.getLogger(__name__)

_InServer = ServerChannel | discord.Role | discord.Member
_DIRECTORY_EVENTS = (
    *(f"guild_{what}" for what in ("join", "remove", "update")),
    *(f"guild_role_{what}" for what in ("create", "delete", "update")),
    *(f"guild_channel_{what}" for what in ("create", "update")),
    *(f"thread_{what}" for what in ("create", "join", "remove", "update")),
    "member_update",  # Of the bot itself, whose roles say what it can see.
)


class Client(discord.Client):
    def __init__(
        self,
        channels: Channels,
        calls: DiscordCalls,
        senses: Senses,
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
        mind = senses.mind
        self._calls = calls
        self._erasure = mind.erasure
        self.places = KnownPlaces(self, mind.parts.history.places, mind.parts.events)
        self._arrivals = Arrivals(self, senses, channels, self.places, outlet)
        self._unfinished: set[asyncio.Task[object] | None] = set()
        self._is_logging_in = True
        self._on_link = on_link
        self.commands = Commands(self)
        add_voice_commands(self.commands, calls)
        add_memory_commands(self.commands, mind, self.places)
        for event in _DIRECTORY_EVENTS:
            setattr(self, f"on_{event}", self._directory_changed)

    async def setup_hook(self) -> None:
        try:
            await self.commands.sync_if_changed()
        except discord.HTTPException as error:
            log.warning("The slash commands could not be registered: %s", error)

    async def close(self) -> None:
        """What is still being read is dropped: the next login catches up on it."""
        if running := [task for task in self._unfinished if task and task.cancel()]:
            await asyncio.wait(running)
        await super().close()

    async def on_connect(self) -> None:
        self._is_logging_in = True
        self.commands.is_open.clear()
        self.places.doubt_all()
        self._arrivals.fall_behind()

    async def on_ready(self) -> None:
        self._is_logging_in = False
        await self.places.bring_up_to_date()
        self._calls.attach(self)
        self.commands.is_open.set()
        self._on_link(Link.CONNECTED)
        with self.until_closed():
            await self._arrivals.catch_up()

    async def on_guild_available(self, server: discord.Guild) -> None:
        """Nothing is heard from a server during an outage, or before it is announced."""
        if is_back := not self._is_logging_in:
            self._arrivals.fall_behind()
        await self._directory_changed(server)
        if is_back:
            with self.until_closed():
                await self._arrivals.catch_up()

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
        if message.type in SPEECH and not is_own(self, message):
            with self.until_closed():
                await self._arrivals.said(message)

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        if not is_own(self, event.message):
            await self._arrivals.edited(event.message)

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._arrivals.deleted(event.channel_id, [event.message_id])

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self._arrivals.deleted(event.channel_id, event.message_ids)

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        await self._place_deleted(channel.guild.id, channel.id)

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        await self._place_deleted(event.guild_id, event.thread_id)

    async def _place_deleted(self, server_id: int, place_id: int) -> None:
        await self.places.lose(server_id, place_id)
        await self._arrivals.wait_for_lane(place_id)
        await self._erasure.delete_place(place_id)

    async def _directory_changed(self, subject: _InServer | discord.Guild, *_: object) -> None:
        server = subject if isinstance(subject, discord.Guild) else subject.guild
        await self.places.bring_up_to_date(server.id)

    @contextmanager
    def until_closed(self) -> Iterator[None]:
        """discord.py leaves its handlers running when it closes."""
        self._unfinished.add(task := asyncio.current_task())
        try:
            yield
        finally:
            self._unfinished.discard(task)
