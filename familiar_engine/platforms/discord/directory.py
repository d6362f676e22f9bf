"""The servers and channels that the bot can see, and what it needs in them."""

from dataclasses import dataclass

import discord

from familiar_engine.domain.chat import Place
from familiar_engine.platforms.discord.access import Access
from familiar_engine.platforms.discord.translate import ServerChannel, place_of

_PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    read_message_history=True,  # Discord asks for this of a message that quotes another.
    attach_files=True,
    add_reactions=True,
    manage_webhooks=True,  # For the cast's own names and pictures.
    connect=True,
    speak=True,
)
_HELPFUL = {
    "read_message_history": "Read Message History, to quote and to catch up",
    "attach_files": "Attach Files, for /context",
    "add_reactions": "Add Reactions, to react",
    "manage_webhooks": "Manage Webhooks, for the cast's names and pictures",
}

BAD_TOKEN = (
    "Discord refused the token. At discord.com/developers/applications, open Bot, "
    "press Reset Token, and enter the new one."
)
MISSING_INTENT = (
    "Message Content Intent is off. At discord.com/developers/applications, open Bot, "
    "turn it on under Privileged Gateway Intents, and save."
)


@dataclass(frozen=True, slots=True)
class Listing:
    """`lacks` names the permission without which the bot cannot answer there, if it lacks one."""

    place: Place
    lacks: str = ""
    # Permissions that it answers without, each with what is lost.
    misses: tuple[str, ...] = ()


def invite_link(application_id: int) -> str:
    return (
        f"https://discord.com/oauth2/authorize?client_id={application_id}"
        f"&scope=bot+applications.commands&permissions={_PERMISSIONS.value}"
    )


def listings(client: discord.Client) -> list[Listing]:
    """In the order of Discord's sidebar, each channel followed by its active threads."""
    found: list[Listing] = []
    for server in client.guilds:
        access = Access(server)
        threads: dict[int, list[ServerChannel]] = {}
        for thread in server.threads:
            threads.setdefault(thread.parent_id, []).append(thread)
        for _, channels in server.by_category():
            for channel in channels:
                if channel.permissions_for(server.me).view_channel:
                    found += [
                        _listing(each, access) for each in (channel, *threads.get(channel.id, []))
                    ]
    return found


def _listing(channel: ServerChannel, access: Access) -> Listing:
    allowed = channel.permissions_for(channel.guild.me)
    if isinstance(channel, discord.Thread | discord.ForumChannel):
        lacks = "" if allowed.send_messages_in_threads else "Send Messages in Threads"
    elif isinstance(channel, discord.VoiceChannel) and not (allowed.connect and allowed.speak):
        lacks = "Speak" if allowed.connect else "Connect"
    else:
        lacks = "" if allowed.send_messages else "Send Messages"
    misses = tuple(words for name, words in _HELPFUL.items() if not getattr(allowed, name))
    return Listing(place_of(channel, access), lacks, misses)
