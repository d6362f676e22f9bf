"""Keeps the bot connected with the token in force, or says why it cannot."""

import asyncio
import logging
import math
from collections.abc import Callable
from functools import partial

import discord

from familiar_engine.config.secrets import discord_token_names
from familiar_engine.conversation.channels import Channels
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.domain.chat import Place
from familiar_engine.domain.events import Event, Events, FilesChanged, Link, LinkChanged
from familiar_engine.domain.ports import Clock
from familiar_engine.platforms.backoff import Backoff
from familiar_engine.platforms.discord.calls import DiscordCalls
from familiar_engine.platforms.discord.client import Client
from familiar_engine.platforms.discord.commands.tree import Commands
from familiar_engine.platforms.discord.directory import (
    BAD_TOKEN,
    MISSING_INTENT,
    Listing,
    invite_link,
)
from familiar_engine.platforms.discord.incoming.senses import Senses
from familiar_engine.platforms.discord.outlet import NETWORK_ERRORS, DiscordOutlet
from familiar_engine.voice.calls import Calls

log = logging.getLogger(__name__)

# Discord resets the token of a bot that logs in 1,000 times in a day.
_FIRST_WAIT_S, _LONGEST_WAIT_S = 5, 300
_AUTHENTICATION_FAILED = 4004


class DiscordConnection:
    def __init__(
        self,
        files: LiveFiles,
        channels: Channels,
        calls: Calls,
        senses: Senses,
        events: Events,
        clock: Clock,
    ) -> None:
        self.status = LinkChanged(Link.OFF)
        # Each adds its slash commands at every login.
        self.command_sets: list[Callable[[Commands], None]] = []
        self.invite_link = ""
        self.account_name = ""
        self.outlet = DiscordOutlet(self.logged_in_client, files.profile, clock)
        self.calls = DiscordCalls(files, channels, calls, self.outlet, events, clock)
        self._new_client: Callable[[], Client] = lambda: Client(
            channels, self.calls, senses, self.outlet, self._set_status
        )
        self._files = files
        self._events = events
        self._clock = clock
        self._client: Client | None = None
        self._token_in_use: str | None = None
        self._restart = asyncio.Event()
        events.listen(self._notice_new_token)

    @property
    def latency_ms(self) -> float | None:
        latency_s = self._client.latency if self._client else math.nan
        return latency_s * 1000 if math.isfinite(latency_s) else None

    @property
    def token(self) -> str | None:
        return self._files.secrets.get(*discord_token_names(self._files.folder.id))

    @property
    def server_count(self) -> int:
        return len(self._client.guilds) if self._client else 0

    def listings(self) -> list[Listing]:
        return self._client.places.listings() if self._client else []

    def members_in(self, place: Place) -> int:
        """Of its server, or 0 if that is not known."""
        server = self._client.get_guild(place.server_id or 0) if self._client else None
        return (server.member_count or 0) if server else 0

    def reconnect(self) -> None:
        self._restart.set()

    async def run(self) -> None:
        """Until cancelled. A refusal is not retried until the token changes or someone asks."""
        while True:
            self._restart.clear()
            self._token_in_use = self.token
            self.invite_link = self.account_name = ""
            async with asyncio.TaskGroup() as group:
                staying = group.create_task(self._stay_connected(self._token_in_use))
                await self._restart.wait()
                staying.cancel()

    def _notice_new_token(self, event: Event) -> None:
        if isinstance(event, FilesChanged) and self.token != self._token_in_use:
            self.reconnect()

    async def _stay_connected(self, token: str | None) -> None:
        if not token:
            self._set_status(Link.OFF)
            return
        self._set_status(Link.CONNECTING)
        backoff = Backoff(self._clock, _FIRST_WAIT_S, _LONGEST_WAIT_S, steady_s=_LONGEST_WAIT_S)
        while True:
            try:
                await self._connect(token)
            except Exception as error:
                if refusal := _refusal(error):
                    self._set_status(Link.FAILED, refusal)
                    return
                if not isinstance(error, (*NETWORK_ERRORS, discord.ConnectionClosed)):
                    log.exception("The connection to Discord failed")
            await backoff.wait("Discord", partial(self._set_status, Link.CONNECTING))

    async def _connect(self, token: str) -> None:
        try:
            async with self._new_client() as self._client:
                for add_commands in self.command_sets:
                    add_commands(self._client.commands)
                await self._client.login(token)
                if self._client.application_id and self._client.user:
                    self.invite_link = invite_link(self._client.application_id)
                    self.account_name = self._client.user.name
                # It outlasts the call, since only it can hear that the bot has left.
                gateway = asyncio.create_task(self._client.connect())
                try:
                    await asyncio.shield(gateway)
                finally:
                    try:
                        await self.calls.detach()
                    finally:
                        gateway.cancel()
                        await asyncio.gather(gateway, return_exceptions=True)
        finally:
            self._client = None

    def logged_in_client(self) -> Client | None:
        return self._client if self._client and self._client.user else None

    def _set_status(self, link: Link, trouble: str = "") -> None:
        if (status := LinkChanged(link, trouble)) != self.status:
            self.status = status
            log.log(
                logging.WARNING if trouble else logging.INFO, "%s", trouble or f"Discord: {link}"
            )
            self._events.publish(status)


def _refusal(error: Exception) -> str:
    if isinstance(error, discord.PrivilegedIntentsRequired):
        return MISSING_INTENT
    closed_on_us = (
        isinstance(error, discord.ConnectionClosed) and error.code == _AUTHENTICATION_FAILED
    )
    return BAD_TOKEN if closed_on_us or isinstance(error, discord.LoginFailure) else ""
