"""discord.py's objects as the domain's."""

import discord

from familiar_engine.domain.chat import Address, Author, Caller, Place, PlaceKind, Surroundings
from familiar_engine.platforms.discord.access import Access

PLATFORM = "discord"
Person = discord.User | discord.Member
ServerChannel = discord.abc.GuildChannel | discord.Thread
SPEECH = (discord.MessageType.default, discord.MessageType.reply)
_KINDS = {discord.ForumChannel: PlaceKind.FORUM, discord.VoiceChannel: PlaceKind.VOICE}


def author_of(person: Person) -> Author:
    return Author(PLATFORM, str(person.id), person.name, person.display_name)


def caller_of(
    client: discord.Client, person: Person, permissions: discord.Permissions | None = None
) -> Caller:
    roles = person.roles if isinstance(person, discord.Member) else []
    return Caller(
        author_of(person),
        role_ids=frozenset(role.id for role in roles),
        owns_application=person.id in owner_ids(client.application),
        manages_channel=permissions is not None and permissions.manage_channels,
    )


def place_of(channel: ServerChannel, access: Access | None = None) -> Place:
    """For many channels of one server, pass its `access`."""
    server = channel.guild
    readers = (access or Access(server)).readers_of
    if not isinstance(channel, discord.Thread):
        kind = _KINDS.get(type(channel), PlaceKind.CHANNEL)
        return Place(
            channel.id, kind, channel.name, server.id, server.name, readers=readers(channel.id)
        )
    if isinstance(channel.parent, discord.ForumChannel):
        kind = PlaceKind.FORUM_POST
    else:
        kind = PlaceKind.PRIVATE_THREAD if channel.is_private() else PlaceKind.THREAD
    return Place(
        channel.id,
        kind,
        channel.name,
        server.id,
        server.name,
        channel.parent_id,
        channel.parent.name if channel.parent else str(channel.parent_id),
        readers(channel.parent_id),
    )


def dm_with(person: Person, channel_id: int) -> Place:
    return Place(channel_id, PlaceKind.DM, person.name)


def is_own(client: discord.Client, message: discord.Message) -> bool:
    """Whether the familiar said it, or one of its cast through the application's webhooks."""
    if message.webhook_id:
        return message.application_id == client.application_id
    return message.author == client.user


def address_of(
    client: discord.Client, message: discord.Message, quoted: discord.Message | None
) -> Address | None:
    if not message.guild:
        return Address.DIRECT
    if quoted and is_own(client, quoted):
        return Address.REPLY
    # Typing the bot's name offers its role beside it, and people pick either.
    if message.guild.self_role in message.role_mentions or client.user in message.mentions:
        return Address.MENTION
    return None


def surroundings_of(message: discord.Message) -> Surroundings:
    """A thread has its parent's."""
    channel, server = message.channel, message.guild
    if not server:
        return Surroundings()
    described = channel.parent if isinstance(channel, discord.Thread) else channel
    return Surroundings(
        getattr(described, "topic", None) or "",
        getattr(described, "nsfw", False),
        server.description or "",
        server.nsfw_level.name,
        server.member_count or 0,
    )


def owner_ids(application: discord.AppInfo | None) -> set[int]:
    if not application:
        return set()
    if not application.team:
        return {application.owner.id}
    return {
        member.id
        for member in application.team.members
        if member.membership_state is discord.TeamMembershipState.accepted
        and member.role is not discord.TeamMemberRole.read_only
    }
