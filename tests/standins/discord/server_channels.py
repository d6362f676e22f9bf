"""A server's text channels and forums, and the threads inside them."""

from discord import ChannelType, PermissionOverwrite, Permissions

from .channels import Channel
from .people import Role
from .snowflakes import timestamp_of
from .webhooks import Webhook

ROLE_OVERWRITE, MEMBER_OVERWRITE = 0, 1


class ServerChannel(Channel):
    def __init__(self, server, name, kind):
        self.position = len(server.channels)
        super().__init__(server.discord, server, name, kind)
        self.threads = []
        self.nsfw = False
        self.topic = None
        self.overwrites = {}

    @property
    def webhooks(self):
        return [each for each in self.discord.webhooks.values() if each.channel is self]

    def add_webhook(self, name, creator):
        return Webhook(self, name, creator)

    def add_thread(self, name, *, private=False, bot_invited=True):
        """A private thread without `bot_invited` stays hidden until the bot is mentioned in it."""
        thread = Thread(self, name, private, bot_is_member=private and bot_invited)
        self.threads.append(thread)
        thread.announce("THREAD_CREATE", newly_created=True)
        return thread

    def deny_bot(self, **permissions):
        denials = {name: False if denied else None for name, denied in permissions.items()}
        self.overwrite(self.discord.bot, **denials)

    def overwrite(self, who, **permissions):
        """For a role or a user: True allows, False denies, and None leaves it to the rest."""
        self.overwrites.setdefault(who, PermissionOverwrite()).update(**permissions)

    async def set_permissions(self, who, **permissions):
        self.overwrite(who, **permissions)
        await self._announce("CHANNEL_UPDATE")

    async def keep_to(self, *readers):
        """What the "private channel" switch does, with the bot let in too."""
        self.overwrite(self.server.everyone_role, view_channel=False)
        for who in (*readers, self.server.bot_role):
            self.overwrite(who, view_channel=True)
        await self._announce("CHANNEL_UPDATE")

    async def restrict_by_age(self):
        self.nsfw = True
        await self._announce("CHANNEL_UPDATE")

    async def set_bot_permissions(self, **permissions):
        """Edits the bot's overwrite, as in `set_bot_permissions(attach_files=False)`."""
        self.deny_bot(**{name: not allowed for name, allowed in permissions.items()})
        await self._announce("CHANNEL_UPDATE")

    async def rename(self, name):
        self.name = name
        await self._announce("CHANNEL_UPDATE")

    async def delete(self):
        for channel in (self, *self.threads):
            self.discord.channels.pop(channel.id, None)
        await self._announce("CHANNEL_DELETE")

    def permissions_of(self, user):
        granted = self.server.permissions_of(user)
        if granted.administrator:
            return granted
        for stage in ([self.server.everyone_role], self.server.member(user).roles, [user]):
            pairs = [self.overwrites[who].pair() for who in stage if who in self.overwrites]
            for _, denied in pairs:
                granted &= ~denied
            for allowed, _ in pairs:
                granted |= allowed
        return granted if granted.view_channel else Permissions()

    def partial_payload(self):
        """An interaction's channel comes without its overwrites."""
        return {key: each for key, each in self.payload().items() if key != "permission_overwrites"}

    def payload(self):
        overwrites = [
            {
                "id": str(who.id),
                "type": ROLE_OVERWRITE if isinstance(who, Role) else MEMBER_OVERWRITE,
                "allow": str(overwrite.pair()[0].value),
                "deny": str(overwrite.pair()[1].value),
            }
            for who, overwrite in self.overwrites.items()
            if not overwrite.is_empty()
        ]
        return {
            "id": str(self.id),
            "guild_id": str(self.server.id),
            "type": self.kind.value,
            "name": self.name,
            "position": self.position,
            "parent_id": None,
            "nsfw": self.nsfw,
            "topic": self.topic,
            "last_message_id": self.last_message_id,
            "permission_overwrites": overwrites,
        }

    async def _announce(self, event):
        self.server.announce(event, self.payload())
        await self.discord.gateway.delivered()


class Thread(Channel):
    def __init__(self, parent, name, private, bot_is_member):
        kind = ChannelType.private_thread if private else ChannelType.public_thread
        super().__init__(parent.discord, parent.server, name, kind)
        self.parent = parent
        self.bot_is_member = bot_is_member
        self.archived = False

    @property
    def writable(self):
        return self.permissions_of(self.discord.bot).send_messages_in_threads

    async def rename(self, name):
        self.name = name
        self.announce("THREAD_UPDATE")
        await self.discord.gateway.delivered()

    async def archive(self):
        self.archived = True
        self.announce("THREAD_UPDATE")
        await self.discord.gateway.delivered()

    async def delete(self):
        del self.discord.channels[self.id]
        self.announce("THREAD_DELETE")
        await self.discord.gateway.delivered()

    def add_bot(self):
        if not self.bot_is_member:
            self.bot_is_member = True
            self.announce("THREAD_CREATE")

    def post(self, message):
        if self.archived:
            self.archived = False
            self.announce("THREAD_UPDATE")
        if message.involves_bot:
            self.add_bot()
        super().post(message)

    def announce(self, event, **extra):
        if self.visible:
            self.server.announce(event, self.payload() | extra)

    def permissions_of(self, user):
        granted = self.parent.permissions_of(user)
        outsider = user is self.discord.bot and not (self.bot_is_member or granted.manage_threads)
        return Permissions() if outsider and self.kind is ChannelType.private_thread else granted

    def payload(self):
        created = timestamp_of(self.id)
        membership = {"member": {"join_timestamp": created, "flags": 0}}
        return {
            "id": str(self.id),
            "guild_id": str(self.server.id),
            "parent_id": str(self.parent.id),
            "owner_id": str(self.server.owner.id),
            "type": self.kind.value,
            "name": self.name,
            "last_message_id": self.last_message_id,
            "message_count": len(self.messages),
            "member_count": 1 + self.bot_is_member,
            "thread_metadata": {
                "archived": self.archived,
                "locked": False,
                "auto_archive_duration": 1440,
                "archive_timestamp": created,
            },
        } | (membership if self.bot_is_member else {})
