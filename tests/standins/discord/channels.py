"""The places where people talk to the bot, and what the bot said there."""

from discord import ChannelType, MessageType, Permissions

from .commands import command_data, is_offered
from .errors import NotPossibleError
from .interactions import Interaction
from .messages import Message, as_files
from .pings import pings_in
from .rate_limit import RateLimit


class Channel:
    def __init__(self, discord, server, name, kind, id=None):
        self.discord = discord
        self.server = server
        self.name = name
        self.kind = kind
        self.id = id or discord.next_id()
        self.messages = {}
        self.sent = []  # Answers to commands are left out: they belong to their Answer.
        self.typing_count = 0
        self.history_reads = 0
        self.last_message_id = None
        self.sends_left = None
        self.rate_limit = RateLimit()
        self._taken = 0
        discord.channels[self.id] = self

    def __repr__(self):
        return f"<{type(self).__name__} {self.name}>"

    @property
    def mention(self):
        return f"<#{self.id}>"

    @property
    def visible(self):
        return self.permissions_of(self.discord.bot).view_channel

    @property
    def writable(self):
        return self.permissions_of(self.discord.bot).send_messages

    def permissions_of(self, user):
        raise NotImplementedError

    def payload(self):
        raise NotImplementedError

    def partial_payload(self):
        return self.payload()

    async def purge(self, *messages):
        """Deletes them at once, as a moderator's bot does."""
        ids = [str(self.messages.pop(message.id).id) for message in messages]
        self.announce_to_readers("MESSAGE_DELETE_BULK", self.location() | {"ids": ids})
        await self.discord.gateway.delivered()

    async def say(
        self, author, content, *, reply_to=None, attachments=(), type=None, ping=True, **fields
    ):
        """Posts as a person, and returns once a connected bot has received it.

        `ping` is the switch beside a reply. An attachment is a name or a (name, bytes) pair.
        `fields` are any of a Message's, such as `stickers`, `embeds` or `voice_note_s`.
        """
        self._check_usable_by(author)
        if isinstance(reply_to, int):
            reply_to = self.messages[reply_to]
        allowed = {"parse": ["users", "roles", "everyone"], "replied_user": ping}
        message = Message(self, author, content, files=as_files(attachments), replied=reply_to)
        message.pings = pings_in(message, allowed)
        vars(message).update(fields)
        if type is not None:
            message.kind = MessageType(getattr(type, "value", type))
        self.post(message)
        await self.discord.gateway.delivered()
        return message

    async def forward(self, author, message):
        return await self.say(author, "", forwarded=(message, message.payload()))

    async def next_message(self):
        """The bot's oldest message here that no earlier call returned."""
        await self.discord.until(lambda: len(self.sent) > self._taken, f"a message in {self}")
        self._taken += 1
        return self.sent[self._taken - 1]

    async def command(self, user, name, /, **options):
        """Runs a slash command, such as "memory" or "memory forget", and waits for the answer."""
        self._check_usable_by(user)
        data = command_data(self, name, options)
        return await Interaction(self, user, f"/{name}").run_command(data)

    def offers(self, user, name):
        """Whether the user's menu lists the command, unless an admin has overridden that."""
        return is_offered(self.discord.commands[name], self, user)

    def refuse_after(self, count):
        """Lets this many more messages through, then answers 403. None lifts the refusal."""
        self.sends_left = count

    def post(self, message):
        self.messages[message.id] = message
        self.last_message_id = str(message.id)
        self.announce_to_readers("MESSAGE_CREATE", message.event_payload)

    def announce_to_readers(self, event, payload):
        if self.visible and (not self.server or self.server.is_available):
            intent = "guild_messages" if self.server else "dm_messages"
            self.discord.gateway.dispatch(event, payload, intent=intent)

    def location(self):
        """The fields by which an event says where it happened."""
        in_server = {"guild_id": str(self.server.id)} if self.server else {}
        return {"channel_id": str(self.id)} | in_server

    def _check_usable_by(self, user):
        if self.id not in self.discord.channels:
            raise NotPossibleError(f"{self} has been deleted")
        if self.kind is ChannelType.forum:
            raise NotPossibleError(f"{self} is a forum: talk in one of its posts")
        if not self.permissions_of(user).view_channel:
            raise NotPossibleError(f"{user.name} cannot see {self}")


class DirectChannel(Channel):
    def __init__(self, discord, recipient, id=None):
        super().__init__(discord, None, recipient.name, ChannelType.private, id)
        self.recipient = recipient

    def permissions_of(self, user):
        inside = user in (self.recipient, self.discord.bot)
        return Permissions(
            view_channel=inside,
            send_messages=inside,
            attach_files=inside,
            add_reactions=inside,
            read_message_history=inside,
        )

    def payload(self):
        recipients = [self.recipient.payload()]
        return {"id": str(self.id), "type": self.kind.value, "recipients": recipients}
