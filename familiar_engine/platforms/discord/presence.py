"""Shows the bot as idle while the familiar sleeps."""

import asyncio
from contextlib import suppress

import discord

from familiar_engine.domain.events import Event, Events, Link, LinkChanged, RhythmChanged
from familiar_engine.platforms.discord.connection import DiscordConnection
from familiar_engine.platforms.discord.outlet import NETWORK_ERRORS
from familiar_engine.rhythm.sleep import Sleep


async def show_sleep(connection: DiscordConnection, sleep: Sleep, events: Events) -> None:
    """Until cancelled."""
    changed = asyncio.Event()
    # None if it is not known: a new session starts online, and a resumed one as it was.
    shown_idle: bool | None = False

    def note(event: Event) -> None:
        nonlocal shown_idle
        if isinstance(event, LinkChanged) and shown_idle:
            shown_idle = None
        if isinstance(event, LinkChanged | RhythmChanged):
            changed.set()

    events.listen(note)
    while True:
        await changed.wait()
        changed.clear()
        client, idle = connection.logged_in_client(), sleep.is_asleep
        if client and connection.status.link is Link.CONNECTED and idle != shown_idle:
            with suppress(discord.ConnectionClosed, *NETWORK_ERRORS):
                await client.change_presence(status=discord.Status.idle if idle else None)
                shown_idle = idle
