"""The REST routes under /channels."""

import re

from aiohttp import web
from discord import ChannelType

from .emoji import is_emoji
from .errors import ApiError, Refusal, check_length, invalid_form
from .messages import Message
from .pings import MESSAGE_DEFAULT
from .wire import json_response, no_content, read_draft

RESPONSE_HEADERS = web.RequestKey("response_headers", dict)
MOST_REACTIONS = 20


class ChannelRoutes:
    def __init__(self, discord):
        self._discord = discord

    def table(self):
        channel = r"/channels/{channel:\d+}"
        message = channel + r"/messages/{message:\d+}"
        return [
            ("GET", channel, self.get_channel),
            ("POST", channel + "/typing", self.start_typing),
            ("POST", channel + "/messages", self.create_message),
            ("GET", channel + "/messages", self.get_history),
            ("GET", message, self.get_message),
            ("PATCH", message, self.edit_message),
            ("DELETE", message, self.delete_message),
            ("PUT", message + "/reactions/{emoji}/@me", self.react),
            ("POST", channel + "/thread-members/@me", self.join_thread),
            ("PUT", channel + "/thread-members/@me", self.join_thread),
        ]

    async def get_channel(self, request):
        return json_response(self._channel(request).payload())

    async def start_typing(self, request):
        channel = self._channel(request)
        _check_writable(channel)
        channel.typing_count += 1
        return no_content()

    async def join_thread(self, request):
        self._channel(request).add_bot()
        return no_content()

    async def get_message(self, request):
        if not self._channel(request).permissions_of(self._discord.bot).read_message_history:
            raise ApiError(Refusal.MISSING_ACCESS)
        return json_response(self._message(request).payload(self._discord.message_content_enabled))

    async def get_history(self, request):
        """Newest first. With `after`, the page is the one that starts there."""
        channel, query = self._channel(request), request.query
        channel.history_reads += 1
        limit = int(query.get("limit", 50))
        if not 1 <= limit <= 100:
            raise invalid_form("limit", "NUMBER_TYPE_MAX", "int value should be from 1 to 100.")
        if not channel.permissions_of(self._discord.bot).read_message_history:
            return json_response([])
        ids = sorted(channel.messages)
        if "before" in query or "after" not in query:
            page = [each for each in ids if each < int(query.get("before", 2**64))][-limit:]
        else:
            page = [each for each in ids if each > int(query["after"])][:limit]
        readable = self._discord.message_content_enabled
        return json_response([channel.messages[each].payload(readable) for each in page[::-1]])

    async def edit_message(self, request):
        draft = await read_draft(request)
        message = self._message(request)
        if message.author is not self._discord.bot:
            raise ApiError(Refusal.NOT_THE_AUTHOR)
        draft.write_into(message, MESSAGE_DEFAULT)
        message.revise(message.content)
        return json_response(message.payload())

    async def delete_message(self, request):
        message, bot = self._message(request), self._discord.bot
        if message.author is not bot and not message.channel.permissions_of(bot).manage_messages:
            raise ApiError(Refusal.MISSING_PERMISSIONS)
        message.remove()
        return no_content()

    async def react(self, request):
        message = self._message(request)
        emoji = re.sub("^a?:", "", request.match_info["emoji"])  # discord.py leaves this on.
        may = message.channel.permissions_of(self._discord.bot)
        if not (may.add_reactions and may.read_message_history):
            raise ApiError(Refusal.MISSING_PERMISSIONS)
        if not is_emoji(emoji, self._discord.servers.values()):
            raise ApiError(Refusal.UNKNOWN_EMOJI)
        if emoji not in message.reactions:
            if len(message.reactions) == MOST_REACTIONS:
                raise ApiError(Refusal.TOO_MANY_REACTIONS)
            message.reactions.append(emoji)
        return no_content()

    async def create_message(self, request):
        draft = await read_draft(request)
        channel = self._channel(request)
        admitted = channel.rate_limit.admit(self._discord.rate_window_s)
        request[RESPONSE_HEADERS] = channel.rate_limit.headers()
        if not admitted:
            return self._slow_down(channel.rate_limit.reset_after_s)
        message = _already_sent(channel, draft) or self._send(channel, draft)
        return json_response(message.payload(self._discord.message_content_enabled))

    def _send(self, channel, draft):
        _check_writable(channel)
        may_attach = channel.permissions_of(self._discord.bot).attach_files
        if channel.sends_left == 0 or (draft.files and not may_attach):
            raise ApiError(Refusal.MISSING_PERMISSIONS if channel.server else Refusal.DMS_CLOSED)
        message = Message(channel, self._discord.bot, replied=self._replied(channel, draft))
        message.nonce = draft.fields.get("nonce")
        check_length("nonce", str(message.nonce or ""), most=25)
        draft.write_into(message, MESSAGE_DEFAULT)
        if channel.sends_left is not None:
            channel.sends_left -= 1
        channel.sent.append(message)
        channel.post(message)
        return message

    def _replied(self, channel, draft):
        reference = draft.fields.get("message_reference")
        if not reference:
            return None
        if not channel.permissions_of(self._discord.bot).read_message_history:
            raise ApiError(Refusal.REPLY_NEEDS_HISTORY)
        replied = channel.messages.get(int(reference["message_id"]))
        if replied is None and reference.get("fail_if_not_exists", True):
            code = "MESSAGE_REFERENCE_UNKNOWN_MESSAGE"
            raise invalid_form("message_reference", code, "Unknown message")
        return replied

    def _slow_down(self, wait_s):
        self._discord.rate_limited += 1
        body = {"message": "You are being rate limited.", "retry_after": wait_s, "global": False}
        response = json_response(body, status=429)
        response.headers["Retry-After"] = str(int(wait_s) + 1)
        response.headers["X-RateLimit-Scope"] = "user"
        # Without Via, discord.py takes a 429 for a Cloudflare ban and does not retry.
        response.headers["Via"] = "1.1 google"
        return response

    def _channel(self, request):
        return self._discord.channel_for_bot(request.match_info["channel"])

    def _message(self, request):
        message = self._channel(request).messages.get(int(request.match_info["message"]))
        if message is None:
            raise ApiError(Refusal.UNKNOWN_MESSAGE)
        return message


def _check_writable(channel):
    if channel.kind is ChannelType.forum:
        raise ApiError(Refusal.NOT_A_TEXT_CHANNEL)
    if not channel.writable:
        raise ApiError(Refusal.MISSING_PERMISSIONS)


def _already_sent(channel, draft):
    nonce = draft.fields.get("nonce")
    if nonce is None or not draft.fields.get("enforce_nonce"):
        return None
    return next((message for message in channel.sent if message.nonce == nonce), None)
