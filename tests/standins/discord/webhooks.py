"""Webhooks: the bot's own, and other people's, such as a proxy bot's or an integration's."""

import re

from discord import ChannelType
from yarl import URL

from .errors import ApiError, Refusal, check_length, invalid_form
from .messages import Message
from .people import User
from .pings import INTERACTION_DEFAULT, pings_in
from .wire import json_response, no_content, read_draft

MOST_IN_A_CHANNEL = 15
INCOMING = 1
FORBIDDEN_IN_A_NAME = re.compile(r"clyde|discord|```|^everyone$|^here$", re.IGNORECASE)


class Webhook:
    """`creator` is a bot, whose application then owns it, or a person."""

    def __init__(self, channel, name, creator):
        self.discord = channel.discord
        self.channel = channel
        self.name = name
        self.creator = creator
        self.id = self.discord.next_id()
        self.token = f"hook-{self.id}".ljust(68, "x")
        self.application_id = creator.id if creator.bot else None
        self.discord.webhooks[self.id] = self

    async def say(self, name, content, *, thread=None, **fields):
        """Posts as its owner would, and returns once a connected bot has received it."""
        message = self.compose(thread or self.channel, name)
        message.content = content
        vars(message).update(fields)
        message.pings = pings_in(message, INTERACTION_DEFAULT)
        message.channel.post(message)
        await self.discord.gateway.delivered()
        return message

    def delete(self):
        del self.discord.webhooks[self.id]

    def compose(self, channel, name):
        message = Message(channel, User(self.id, name or self.name, bot=True))
        message.webhook = self
        return message

    def payload(self):
        # An application's token is shown to that application alone.
        shown = self.application_id in (None, self.discord.application_id)
        return (
            self.channel.location()
            | {
                "id": str(self.id),
                "type": INCOMING,
                "name": self.name,
                "avatar": None,
                "user": self.creator.payload(),
                "application_id": self.application_id and str(self.application_id),
            }
            | ({"token": self.token} if shown else {})
        )


class WebhookRoutes:
    def __init__(self, discord):
        self._discord = discord

    def table(self):
        """The routes that need the bot's token."""
        of_channel = r"/channels/{channel:\d+}/webhooks"
        return [("GET", of_channel, self.list_them), ("POST", of_channel, self.create)]

    def open_table(self):
        """The routes that a webhook's own token opens."""
        webhook = r"/webhooks/{webhook:\d+}/{token:hook-\w+}"
        message = webhook + r"/messages/{message:\d+}"
        return [
            ("POST", webhook, self.execute),
            ("PATCH", message, self.edit_message),
            ("DELETE", message, self.delete_message),
        ]

    async def list_them(self, request):
        return json_response([each.payload() for each in self._managed(request).webhooks])

    async def create(self, request):
        name = (await request.json()).get("name") or ""
        channel = self._managed(request)
        _check_name("name", name)
        if len(channel.webhooks) >= MOST_IN_A_CHANNEL:
            raise ApiError(Refusal.TOO_MANY_WEBHOOKS)
        return json_response(Webhook(channel, name, self._discord.bot).payload())

    async def execute(self, request):
        draft = await read_draft(request)
        webhook, channel = self._opened(request)
        name, avatar_url = draft.fields.get("username"), draft.fields.get("avatar_url")
        if name is not None:
            _check_name("username", name)
        if avatar_url and URL(avatar_url).scheme not in ("http", "https"):
            raise invalid_form("avatar_url", "URL_TYPE_INVALID_URL", "Not a well formed URL.")
        if channel.kind is ChannelType.forum:
            raise ApiError(Refusal.FORUM_NEEDS_A_THREAD)
        message = webhook.compose(channel, name and name.strip())
        message.avatar_url = avatar_url
        draft.write_into(message, INTERACTION_DEFAULT)
        channel.sent.append(message)
        channel.post(message)
        waits = request.query.get("wait", "").lower() in ("1", "true")
        return json_response(message.payload()) if waits else no_content()

    async def edit_message(self, request):
        draft = await read_draft(request)
        message = self._message(request)
        draft.write_into(message, INTERACTION_DEFAULT)
        message.revise(message.content)
        return json_response(message.payload())

    async def delete_message(self, request):
        self._message(request).remove()
        return no_content()

    def _managed(self, request):
        channel = self._discord.channel_for_bot(request.match_info["channel"])
        if not hasattr(channel, "webhooks"):  # A thread uses its parent's.
            raise ApiError(Refusal.UNKNOWN_CHANNEL)
        if not channel.permissions_of(self._discord.bot).manage_webhooks:
            raise ApiError(Refusal.MISSING_PERMISSIONS)
        return channel

    def _opened(self, request):
        """The webhook, and the channel or thread that the request is about."""
        webhook = self._discord.webhooks.get(int(request.match_info["webhook"]))
        if webhook is None or webhook.channel.id not in self._discord.channels:
            raise ApiError(Refusal.UNKNOWN_WEBHOOK)
        if webhook.token != request.match_info["token"]:
            raise ApiError(Refusal.INVALID_WEBHOOK_TOKEN)
        channel = self._discord.channels.get(
            int(request.query.get("thread_id", webhook.channel.id))
        )
        if channel not in (webhook.channel, *webhook.channel.threads):
            raise ApiError(Refusal.UNKNOWN_CHANNEL)
        return webhook, channel

    def _message(self, request):
        webhook, channel = self._opened(request)
        message = channel.messages.get(int(request.match_info["message"]))
        if message is None or message.webhook is not webhook:
            raise ApiError(Refusal.UNKNOWN_MESSAGE)
        return message


def _check_name(field, name):
    check_length(field, name.strip(), least=1, most=80)
    if found := FORBIDDEN_IN_A_NAME.search(name.strip()):
        wording = f'Username cannot contain "{found[0].lower()}"'
        raise invalid_form(field, "USERNAME_INVALID_CONTAINS", wording)
