"""A look at the bot's set-up that changes nothing, and is safe beside a running familiar."""

import asyncio
from dataclasses import dataclass

import discord

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.platforms.discord.directory import BAD_TOKEN, Listing, invite_link, listings
from familiar_engine.platforms.discord.outlet import NETWORK_ERRORS

_PATIENCE_S = 20


@dataclass(frozen=True, slots=True)
class Inspection:
    account_name: str
    reads_messages: bool
    invite_link: str
    server_count: int
    listings: list[Listing]


async def inspect_bot(token: str) -> Inspection:
    client = discord.Client(intents=discord.Intents(guilds=True), guild_ready_timeout=0.5)
    try:
        async with asyncio.timeout(_PATIENCE_S), client:
            await client.login(token)
            application = await client.application_info()
            session = asyncio.create_task(client.connect())
            try:
                await client.wait_until_ready()
            finally:
                session.cancel()
                await asyncio.wait([session])
            flags = application.flags
            return Inspection(
                account_name=str(client.user and client.user.name),
                reads_messages=flags.gateway_message_content
                or flags.gateway_message_content_limited,
                invite_link=invite_link(application.id),
                server_count=len(client.guilds),
                listings=listings(client),
            )
    except discord.LoginFailure as error:
        raise FamiliarError(BAD_TOKEN) from error
    except NETWORK_ERRORS as error:
        raise FamiliarError("Discord cannot be reached. Check the network.") from error
