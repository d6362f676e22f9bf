"""A server's text channels and forums, and the threads inside them."""

from discord import ChannelType, Permissions

from .channels import Channel
from .snowflakes import timestamp_of

MEMBER_OVERWRITE = 1


class ServerChannel(Channel):
    def __init__(self, server, name, kind):
        self.position = len(server.channels)
        super().__init__(server.discord, server, name, kind)
        self.threads = []
        self._denied_to_bot = Permissions()

    def add_thread(self, name, *, private=False, bot_invited=True):
        """A private thread without `bot_invited` stays hidden until the bot is mentioned in it."""
        thread = Thread(self, name, private, bot_is_member=private and bot_invited)
        self.threads.append(thread)
        thread.announce("THREAD_CREATE", newly_created=True)
        return thread

    def deny_bot(self, **permissions):
        self._denied_to_bot.update(**permissions)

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
        if user is self.discord.bot and not granted.administrator:
            granted &= ~self._denied_to_bot
        return granted if granted.view_channel else Permissions()

    def payload(self):
        overwrite = {
            "id": str(self.discord.bot.id),
            "type": MEMBER_OVERWRITE,
            "allow": "0",
            "deny": str(self._denied_to_bot.value),
        }
        return {
            "id": str(self.id),
            "guild_id": str(self.server.id),
            "type": self.kind.value,
            "name": self.name,
            "position": self.position,
            "parent_id": None,
            "permission_overwrites": [overwrite] if self._denied_to_bot.value else [],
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
            "message_count": len(self.messages),
            "member_count": 1 + self.bot_is_member,
            "thread_metadata": {
                "archived": self.archived,
                "locked": False,
                "auto_archive_duration": 1440,
                "archive_timestamp": created,
            },
        } | (membership if self.bot_is_member else {})
