"""discord.py's objects as the domain's."""

import discord

from familiar_engine.domain.chat import Address, Author, Caller, Message, Place, PlaceKind
from familiar_engine.platforms.discord.access import Access

PLATFORM = "discord"
Person = discord.User | discord.Member
ServerChannel = discord.abc.GuildChannel | discord.Thread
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
        owns_application=person.id in _owner_ids(client.application),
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


def message_of(
    client: discord.Client, message: discord.Message, place: Place, own_name: str
) -> Message:
    bot_id = client.user.id if client.user else 0
    return Message(
        place,
        author_of(message.author),
        text_of(message, bot_id, own_name),
        message.created_at,
        platform_id=str(message.id),
        address=_address_of(client, message, bot_id),
        from_bot=message.author.bot,
    )


def text_of(message: discord.Message, bot_id: int, own_name: str) -> str:
    # The account may be called something else than the character who is using it.
    for mention in _mentions_of_bot(message, bot_id):
        message.content = message.content.replace(mention, f"@{own_name}")
    files = [f"[attached {each.filename}, which you cannot open]" for each in message.attachments]
    return " ".join([message.clean_content, *files]).strip()


def _address_of(client: discord.Client, message: discord.Message, bot_id: int) -> Address | None:
    if not message.guild:
        return Address.DIRECT
    quoted = message.reference and message.reference.resolved
    if isinstance(quoted, discord.Message) and is_own(client, quoted):
        return Address.REPLY
    # Typing the bot's name offers its role beside it, and people pick either.
    if message.guild.self_role in message.role_mentions or any(
        person.id == bot_id for person in message.mentions
    ):
        return Address.MENTION
    return None


def _mentions_of_bot(message: discord.Message, bot_id: int) -> list[str]:
    role = message.guild and message.guild.self_role
    return [f"<@{bot_id}>", f"<@!{bot_id}>", *([role.mention] if role else [])]


def _owner_ids(application: discord.AppInfo | None) -> set[int]:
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
