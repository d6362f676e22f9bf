"""The REST routes under /channels."""

from aiohttp import web
from discord import ChannelType

from .errors import ApiError, Refusal, check_length, invalid_form
from .messages import Message
from .pings import MESSAGE_DEFAULT
from .wire import json_response, no_content, read_draft

RESPONSE_HEADERS = web.RequestKey("response_headers", dict)


class ChannelRoutes:
    def __init__(self, discord):
        self._discord = discord

    def table(self):
        channel = r"/channels/{channel:\d+}"
        return [
            ("GET", channel, self.get_channel),
            ("POST", channel + "/typing", self.start_typing),
            ("POST", channel + "/messages", self.create_message),
            ("GET", channel + r"/messages/{message:\d+}", self.get_message),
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
        message = self._channel(request).messages.get(int(request.match_info["message"]))
        if message is None:
            raise ApiError(Refusal.UNKNOWN_MESSAGE)
        return json_response(message.payload(self._discord.message_content_enabled))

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
        channel = self._discord.channels.get(int(request.match_info["channel"]))
        if channel is None:
            raise ApiError(Refusal.UNKNOWN_CHANNEL)
        if not channel.visible:
            raise ApiError(Refusal.MISSING_ACCESS)
        return channel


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
