"""Being in a voice channel, as the main gateway sees it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn

import aiohttp
import discord

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.platforms.discord.voice.endings import (
    REMOVED,
    DismissedError,
    ServerMovedError,
)

_LEAVING_S = 2.0
_REGISTRATION_CHECK_S = 1.0


@dataclass(frozen=True, slots=True)
class Ticket:
    """What admits us to a voice server."""

    endpoint: str
    session_id: str
    token: str = field(repr=False)


class Presence(discord.VoiceProtocol):
    channel: discord.VoiceChannel

    def __init__(self, client: discord.Client, channel: Any) -> None:
        super().__init__(client, channel)
        self.muted = False
        self.deafened = False
        self._session_id: str | None = None
        self._server: tuple[str, str] | None = None
        self._farewell = ""
        self._leaving = False
        self._gone = False
        self._changed = asyncio.Event()

    async def connect(self, **_: Any) -> None:
        """discord.py only has to pass us the voice events. `present_in` does the joining."""

    async def disconnect(self, *, force: bool) -> None:
        """discord.py calls this as its client closes."""
        self._farewell = self._farewell or "The connection to Discord was closed."
        self._changed.set()
        await self.leave()

    async def on_voice_state_update(self, data: Any) -> None:
        if data["channel_id"] is None:
            # Before we are seated, this is the echo of an earlier departure.
            if self._session_id or self._leaving:
                self._gone, self._farewell = True, self._farewell or REMOVED
        elif int(data["channel_id"]) != self.channel.id:
            self._farewell = "The bot was moved to another voice channel, so it left the call."
        else:
            self._session_id = data["session_id"]
            self.muted = bool(data.get("mute") or data.get("suppress"))
            self.deafened = bool(data.get("deaf"))
        self._changed.set()

    async def on_voice_server_update(self, data: Any) -> None:
        # No endpoint means that the server has gone and another is being found.
        endpoint = data.get("endpoint")
        self._server = (endpoint.removeprefix("wss://"), data["token"]) if endpoint else None
        self._changed.set()

    async def ticket(self) -> Ticket:
        while not (ticket := self._current_ticket()):
            await self._next_change()
        return ticket

    async def watch(self, ticket: Ticket) -> NoReturn:
        """Raises when the ticket stops being good."""
        while self._current_ticket() == ticket:
            await self._next_change()
        raise ServerMovedError("Discord moved the call to another server")

    async def stay_registered(self) -> NoReturn:
        """discord.py forgets its voice clients whenever the main gateway logs in afresh."""
        while True:
            await asyncio.sleep(_REGISTRATION_CHECK_S)
            if not self._gone and self not in self.client.voice_clients:
                await self.channel.connect(cls=lambda *_: self)

    async def leave(self) -> None:
        try:
            # The main gateway may be down, and then nobody can be told.
            with suppress(TimeoutError, OSError, aiohttp.ClientError, discord.ConnectionClosed):
                async with asyncio.timeout(_LEAVING_S):
                    await self._ask_to_leave()
        finally:
            self._gone = True
            if self in self.client.voice_clients:
                self.cleanup()

    async def _ask_to_leave(self) -> None:
        if self._gone:
            return
        self._leaving = True
        await self.channel.guild.change_voice_state(channel=None)
        # Joining again before Discord confirms could hand the new presence our old ticket.
        while not self._gone:
            await self._next_change()

    def _current_ticket(self) -> Ticket | None:
        if self._farewell:
            raise DismissedError(self._farewell)
        if self._server and self._session_id:
            return Ticket(self._server[0], self._session_id, self._server[1])
        return None

    async def _next_change(self) -> None:
        self._changed.clear()
        await self._changed.wait()


@asynccontextmanager
async def present_in(channel: discord.VoiceChannel) -> AsyncIterator[Presence]:
    _check_admission(channel)
    try:
        presence = await channel.connect(cls=Presence)
    except discord.ClientException:
        raise FamiliarError("The bot is already in a call on this server.") from None
    try:
        await channel.guild.change_voice_state(channel=channel)
        yield presence
    finally:
        await presence.leave()


def _check_admission(channel: discord.VoiceChannel) -> None:
    """Discord refuses by never answering, so the reason has to be found beforehand."""
    me = channel.guild.me
    allowed = channel.permissions_for(me)
    if not (allowed.view_channel and allowed.connect):
        raise FamiliarError(
            f"The bot needs the View Channel and Connect permissions in {channel.name}."
        )
    others = channel.voice_states.keys() - {me.id}
    if 0 < channel.user_limit <= len(others) and not allowed.move_members:
        raise FamiliarError(f"{channel.name} is full.")
