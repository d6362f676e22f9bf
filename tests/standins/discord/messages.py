"""Messages, and the limits on the ones that a bot sends."""

import mimetypes
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote

from discord import MessageFlags, MessageType

from .client import CDN_PATH
from .errors import ApiError, Refusal, check_length
from .pings import check_allowed_mentions, pings_in
from .snowflakes import timestamp_of

MAX_FILE_BYTES = 10 * 1024 * 1024
# What a forward keeps of its source. The author is not among it.
SNAPSHOT = (
    "type",
    "content",
    "embeds",
    "attachments",
    "sticker_items",
    "timestamp",
    "edited_timestamp",
    "flags",
)


def as_files(attachments):
    if isinstance(attachments, Mapping):
        return dict(attachments)
    return dict((each, b"data") if isinstance(each, str) else each for each in attachments)


@dataclass
class Draft:
    """A message as the bot submitted it."""

    fields: dict
    files: dict = field(default_factory=dict)

    @property
    def ephemeral(self):
        return bool((self.fields.get("flags") or 0) & MessageFlags.ephemeral.flag)

    def write_into(self, message, default_mentions):
        """Fields left out keep their value, as in an edit. A refused draft changes nothing."""
        content = self.fields.get("content", message.content) or ""
        embeds = self.fields.get("embeds", message.embeds) or []
        files = self._files_kept_from(message) | self.files
        allowed = self.fields.get("allowed_mentions")
        if allowed is None:
            allowed = default_mentions

        check_length("content", content, most=2000)
        check_length("attachments", files, most=10)
        _check_embeds(embeds)
        check_allowed_mentions(allowed)
        if any(len(data) > MAX_FILE_BYTES for data in files.values()):
            raise ApiError(Refusal.TOO_LARGE)
        components = self.fields.get("components", message.components) or []
        if not (content.strip() or embeds or files or components):
            raise ApiError(Refusal.EMPTY_MESSAGE)

        message.content, message.embeds, message.files = content.strip(), embeds, files
        message.components = components
        message.pings = pings_in(message, allowed)

    def _files_kept_from(self, message):
        if "attachments" not in self.fields:
            return message.files
        kept = {each.get("filename") for each in self.fields["attachments"] or ()}
        return {name: data for name, data in message.files.items() if name in kept}


def _check_embeds(embeds):
    check_length("embeds", embeds, most=10)
    texts = []
    for index, embed in enumerate(embeds):
        check_length(f"embeds.{index}.title", embed.get("title"), most=256)
        check_length(f"embeds.{index}.description", embed.get("description"), most=4096)
        check_length(f"embeds.{index}.fields", embed.get("fields"), most=25)
        texts += [embed.get("title", ""), embed.get("description", "")]
        texts += [embed.get("footer", {}).get("text", ""), embed.get("author", {}).get("name", "")]
        for number, entry in enumerate(embed.get("fields", ())):
            check_length(f"embeds.{index}.fields.{number}.name", entry["name"], most=256)
            check_length(f"embeds.{index}.fields.{number}.value", entry["value"], most=1024)
            texts += [entry["name"], entry["value"]]
    check_length("embeds", "".join(texts), most=6000)


class Message:
    def __init__(self, channel, author, content="", *, files=(), replied=None):
        self._discord = channel.discord
        self.id = self._discord.next_id()
        self.created_at_s = self._discord.clock()
        self.channel = channel
        self.author = author
        self.content = content
        self.files = dict(files)
        self.replied = replied
        self.kind = MessageType.reply if replied else MessageType.default
        self.embeds = []
        self.components = []
        self.edited = False
        self.pings = set()
        self.nonce = None
        self.ephemeral = False
        self.loading = False
        self.from_interaction = False
        self.reactions = []  # The bot's, in order. A server's own emoji is "name:id".
        self.webhook = None
        self.avatar_url = None
        self.stickers = []
        self.voice_note_s = None
        self.forwarded = None  # The source, and its payload at the time.
        self.comes_with_replied = True  # Discord does not promise to fetch an old one.
        self.files_at = None

    def __repr__(self):
        return f"<Message from {self.author.name}: {self.content!r}>"

    @property
    def reply_to(self):
        return self.replied.id if self.replied else None

    @property
    def deleted(self):
        return self.id not in self.channel.messages

    @property
    def involves_bot(self):
        bot = self._discord.bot
        return self.author is bot or f"user:{bot.id}" in self.pings

    @property
    def buttons(self):
        return {each["label"]: each for row in self.components for each in row["components"]}

    async def edit(self, content):
        self.revise(content)
        await self._discord.gateway.delivered()

    def revise(self, content):
        self.content, self.edited = content, True
        self.channel.announce_to_readers("MESSAGE_UPDATE", self.event_payload)

    async def unfurl(self, title):
        """A link's preview arrives as an update of the whole message."""
        self.embeds = [{"type": "link", "title": title}]
        self.channel.announce_to_readers("MESSAGE_UPDATE", self.event_payload)
        await self._discord.gateway.delivered()

    async def delete(self):
        self.remove()
        await self._discord.gateway.delivered()

    def remove(self):
        if self.channel.messages.pop(self.id, None):
            where = self.channel.location()
            self.channel.announce_to_readers("MESSAGE_DELETE", where | {"id": str(self.id)})

    def event_payload(self, intents):
        payload = self.payload(intents.message_content) | self.channel.location()
        if server := self.channel.server:
            if not self.webhook:
                payload["member"] = server.member(self.author).partial_payload()
            for mention in payload["mentions"]:
                if member := server.members.get(int(mention["id"])):
                    mention["member"] = member.partial_payload()
        return payload

    def payload(self, content_access=True, *, nested=False):
        readable = content_access or self.involves_bot or self.channel.server is None
        users = self._discord.users.values()
        roles = self.channel.server.roles if self.channel.server else ()
        payload = {
            "id": str(self.id),
            "channel_id": str(self.channel.id),
            "type": self.kind.value,
            "author": self.author.payload(),
            "content": self.content if readable else "",
            "embeds": self.embeds if readable else [],
            "attachments": self._attachments() if readable else [],
            "mentions": [user.payload() for user in users if f"user:{user.id}" in self.pings],
            "mention_roles": [str(role) for role in roles if f"role:{role}" in self.pings],
            "mention_everyone": "everyone" in self.pings,
            "timestamp": timestamp_of(self.id),
            "edited_timestamp": timestamp_of(self.id) if self.edited else None,
            "components": self.components,
            "flags": MessageFlags(ephemeral=self.ephemeral, loading=self.loading).value,
            "sticker_items": [{"id": "1", "name": e, "format_type": 1} for e in self.stickers],
            "tts": False,
            "pinned": False,
        }
        if self.nonce is not None:
            payload["nonce"] = self.nonce
        if self.from_interaction:
            payload["webhook_id"] = payload["application_id"] = str(self._discord.application_id)
        if self.webhook:
            payload["webhook_id"] = str(self.webhook.id)
            payload["author"]["discriminator"] = "0000"
            if self.webhook.application_id:
                payload["application_id"] = str(self.webhook.application_id)
        if self.replied:
            reference = {"type": 0, "message_id": str(self.replied.id)}
            payload["message_reference"] = reference | self.channel.location()
        if self.forwarded:
            source, copy = self.forwarded
            reference = {"type": 1, "message_id": str(source.id)}
            payload["message_reference"] = reference | source.channel.location()
            payload["message_snapshots"] = [{"message": {key: copy[key] for key in SNAPSHOT}}]
        if self.replied and self.comes_with_replied and not nested:
            still_there = self.replied.id in self.channel.messages
            quoted = self.replied.payload(content_access, nested=True) if still_there else None
            payload["referenced_message"] = quoted
        return payload

    def _attachments(self):
        host = self.files_at or self._discord.url
        folder = f"{host}{CDN_PATH}/attachments/{self.channel.id}/{self.id}"
        spoken = {"duration_secs": self.voice_note_s, "waveform": ""} if self.voice_note_s else {}
        return [
            {
                "id": str(self.id + number),
                "filename": name,
                "size": len(data),
                "content_type": mimetypes.guess_type(name)[0],
                "url": f"{folder}/{quote(name)}",
                "proxy_url": f"{folder}/{quote(name)}",
            }
            | spoken
            for number, (name, data) in enumerate(self.files.items(), start=1)
        ]
