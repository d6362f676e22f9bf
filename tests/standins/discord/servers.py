"""A server, with the roles and members that permissions are worked out from."""

from contextlib import asynccontextmanager

from discord import ChannelType, Permissions

from .emoji import Emoji
from .people import Member, Role
from .server_channels import ServerChannel, Thread
from .snowflakes import timestamp_of
from .voice.channel import VoiceChannel

EVERYDAY_PERMISSIONS = (
    "view_channel",
    "send_messages",
    "send_messages_in_threads",
    "create_public_threads",
    "create_private_threads",
    "read_message_history",
    "embed_links",
    "attach_files",
    "add_reactions",
    # A new server grants this to all, which is what makes a careless bot dangerous.
    "mention_everyone",
    "use_application_commands",
    "connect",
    "speak",
)


class Server:
    def __init__(self, discord, name, owner):
        self.discord = discord
        self.id = discord.next_id()
        self.name = name
        self.owner = owner
        everyday = Permissions(**dict.fromkeys(EVERYDAY_PERMISSIONS, True))
        self.everyone_role = Role(self.id, "@everyone", everyday, position=0)
        self.bot_role = Role(
            discord.next_id(), discord.bot.name, Permissions(), position=1, managed_for=discord.bot
        )
        self.roles = {role.id: role for role in (self.everyone_role, self.bot_role)}
        self.emoji = {}
        self.description = None
        self.is_available = True
        self.members = {
            owner.id: Member(owner, []),
            discord.bot.id: Member(discord.bot, [self.bot_role]),
        }

    def __repr__(self):
        return f"<Server {self.name}>"

    @property
    def channels(self):
        return [channel for channel in self.discord.channels.values() if channel.server is self]

    @property
    def voice_channels(self):
        return [channel for channel in self.channels if isinstance(channel, VoiceChannel)]

    def add_role(self, name, *, mentionable=False, **permissions):
        """Permissions are spelled as in discord.py."""
        role = Role(
            self.discord.next_id(), name, Permissions(**permissions), len(self.roles), mentionable
        )
        return self._create(role)

    def invite(self, bot):
        """Another bot joins, and gets a role of its own."""
        role = Role(self.discord.next_id(), bot.name, Permissions(), 1, managed_for=bot)
        self.add_member(bot, roles=[self._create(role)])

    def add_emoji(self, name):
        emoji = self.emoji[name] = Emoji(self.discord.next_id(), name)
        listed = {"guild_id": str(self.id), "emojis": self._emoji_payloads()}
        self.discord.gateway.dispatch("GUILD_EMOJIS_UPDATE", listed, intent="expressions")
        return emoji

    async def edit_role(self, role, **permissions):
        role.permissions.update(**permissions)
        self.announce("GUILD_ROLE_UPDATE", {"guild_id": str(self.id), "role": role.payload()})
        await self.discord.gateway.delivered()

    @asynccontextmanager
    async def outage(self):
        """What happens meanwhile is not announced."""
        self.announce("GUILD_DELETE", {"id": str(self.id), "unavailable": True})
        self.is_available = False
        yield
        self.is_available = True
        self.announce("GUILD_CREATE", self.payload() | {"unavailable": False})
        await self.discord.gateway.delivered()

    async def kick_bot(self):
        del self.discord.servers[self.id]
        self.announce("GUILD_DELETE", {"id": str(self.id)})
        await self.discord.gateway.delivered()

    def add_member(self, user, *, roles=(), nick=None):
        """Adds the user, or replaces their roles and nickname."""
        member = self.members[user.id] = Member(user, list(roles), nick)
        # Without the Server Members intent, a bot hears only of changes to itself.
        if user is self.discord.bot:
            member.roles.append(self.bot_role)
            self.announce("GUILD_MEMBER_UPDATE", member.payload() | {"guild_id": str(self.id)})
        return member

    def add_channel(self, name, *, visible=True, writable=True):
        return self._add_channel(name, ChannelType.text, visible, writable)

    def add_forum(self, name, *, visible=True, writable=True):
        return self._add_channel(name, ChannelType.forum, visible, writable)

    def add_voice_channel(self, name, *, dave=True, user_limit=0):
        """Without `dave`, its calls have no end-to-end encryption."""
        channel = VoiceChannel(self, name, dave=dave, user_limit=user_limit)
        self.announce("CHANNEL_CREATE", channel.payload())
        return channel

    def member(self, user):
        """Anyone who turns up is a plain member until the test says otherwise."""
        return self.members.setdefault(user.id, Member(user, []))

    def permissions_of(self, user):
        granted = Permissions()
        for role in (self.everyone_role, *self.member(user).roles):
            granted |= role.permissions
        return Permissions.all() if granted.administrator or user is self.owner else granted

    def announce(self, event, payload):
        self.discord.gateway.dispatch(event, payload, intent="guilds")

    def partial_payload(self):
        return {"id": str(self.id), "name": self.name, "icon": None, "features": []}

    def payload(self):
        threads = [each for each in self.channels if isinstance(each, Thread)]
        states = [state for hall in self.voice_channels for state in hall.voice_states()]
        listed = {self.discord.bot.id, *(int(state["user_id"]) for state in states)}
        return self.partial_payload() | {
            "owner_id": str(self.owner.id),
            "joined_at": timestamp_of(self.id),
            "description": self.description,
            "preferred_locale": "en-US",
            "member_count": len(self.members),
            "roles": [role.payload() for role in self.roles.values()],
            "emojis": self._emoji_payloads(),
            # Without the Presence intent, Discord lists only the bot and people in calls.
            "members": [self.members[user_id].payload() for user_id in sorted(listed)],
            "voice_states": [
                {key: state[key] for key in state.keys() - {"member", "guild_id"}}
                for state in states
            ],
            # Hidden channels are listed too; only their overwrites say that they are hidden.
            "channels": [each.payload() for each in self.channels if each not in threads],
            "threads": [
                thread.payload() for thread in threads if thread.visible and not thread.archived
            ],
        }

    def _create(self, role):
        self.roles[role.id] = role
        self.announce("GUILD_ROLE_CREATE", {"guild_id": str(self.id), "role": role.payload()})
        return role

    def _emoji_payloads(self):
        return [each.payload() for each in self.emoji.values()]

    def _add_channel(self, name, kind, visible, writable):
        channel = ServerChannel(self, name, kind)
        channel.deny_bot(
            view_channel=not visible,
            send_messages=not writable,
            send_messages_in_threads=not writable,
        )
        self.announce("CHANNEL_CREATE", channel.payload())
        return channel
