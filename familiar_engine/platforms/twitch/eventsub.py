"""One EventSub session. Importing this imports twitchAPI, which is slow.

twitchAPI checks the token, subscribes, drops repeats and parses events. Its own socket runs in a
thread that never returns if Twitch is out of reach, and gives up in silence, so this reads one.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import aiohttp
from twitchAPI import helper
from twitchAPI.eventsub.websocket import EventSubWebsocket, Session
from twitchAPI.oauth import validate_token
from twitchAPI.twitch import Twitch
from twitchAPI.type import EventSubSubscriptionError, TwitchBackendException

from familiar_engine.domain.ports import Clock
from familiar_engine.platforms.twitch.errors import LostError, RefusedError
from familiar_engine.platforms.twitch.tokens import PATIENCE, Tokens
from familiar_engine.platforms.twitch.topics import FOLLOWS, Topic

_CLOSING = aiohttp.ClientWSTimeout(ws_close=1)
_WELCOME_S = 20
_LATE_S = 5
_LAST_FRAMES_S = 0.1
_VALIDATION_S = 3600  # Twitch demands it of every application.
_REPEATS_KNOWN = 1000


@dataclass(frozen=True, slots=True)
class Feed:
    """`on_ready` is given the account's name, and what it will not hear of."""

    tokens: Tokens
    topics: Sequence[Topic]
    on_ready: Callable[[str, str], None]
    on_event: Callable[[str, Any], None]


async def follow(feed: Feed, clock: Clock) -> None:
    """Always ends by raising: RefusedError if another try is of no use, and else LostError."""
    try:
        async with aiohttp.ClientSession(timeout=PATIENCE) as http:
            await _EventSub(feed, http, clock).follow()
    except (aiohttp.ClientError, OSError, ValueError, TwitchBackendException) as error:
        raise LostError from error


class _EventSub(EventSubWebsocket):
    def __init__(self, feed: Feed, http: aiohttp.ClientSession, clock: Clock) -> None:
        base = feed.tokens.base_url
        twitch = Twitch(
            "",
            base_url=f"{base}/helix/" if base else helper.TWITCH_API_BASE_URL,
            auth_base_url=f"{base}/oauth2/" if base else helper.TWITCH_AUTH_BASE_URL,
            session_timeout=PATIENCE,
        )
        super().__init__(
            twitch,
            connection_url=f"{base}/ws" if base else None,
            callback_loop=asyncio.get_running_loop(),
            message_deduplication_history_length=_REPEATS_KNOWN,
        )
        self._feed = feed
        self._http = http
        self._clock = clock
        self._validated_s = 0.0

    async def follow(self) -> None:
        account = await self._validate()
        socket, session = await self._open(self.connection_url)
        try:
            self.active_session = session
            self._feed.on_ready(account["login"], await self._subscribe_all(account))
            while True:
                frame = await self._next(socket, session.keepalive_timeout_seconds + _LATE_S)
                await self._take(frame)
                if frame["metadata"]["message_type"] == "session_reconnect":
                    old = socket
                    socket, session = await self._open(frame["payload"]["session"]["reconnect_url"])
                    await self._leave(old)
                if self._clock.monotonic() - self._validated_s >= _VALIDATION_S:
                    await self._validate()
        finally:
            await socket.close()

    async def _validate(self) -> dict[str, Any]:
        """Subscriptions outlast the token that made them, so a renewal costs no event."""
        tokens, address = self._feed.tokens, self._twitch.auth_base_url
        account = await validate_token(tokens.current, self._http, address)
        if account.get("status") == 401:
            await tokens.renew()
            account = await validate_token(tokens.current, self._http, address)
        if "client_id" not in account:
            raise LostError
        if not account.get("user_id"):
            raise RefusedError("That token is an application's. Use one that the streamer granted.")
        self._twitch.app_id, self._validated_s = account["client_id"], self._clock.monotonic()
        return account

    async def _subscribe_all(self, account: dict[str, Any]) -> str:
        """Goes on with whatever it may have, and says what it may not."""
        topics, granted = self._feed.topics, {s.value for s in account["scopes"] or () if s}
        outcomes = await asyncio.gather(
            *(self._subscribe_to(each, account["user_id"], granted) for each in topics),
            return_exceptions=True,
        )
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome
        trouble = " ".join(str(each) for each in outcomes if each)
        if all(outcomes):
            raise RefusedError(trouble)
        return trouble

    async def _subscribe_to(self, topic: Topic, user_id: str, granted: set[str]) -> str:
        if topic.scope not in granted:
            return f"For {topic.name}, sign in again: the token lacks {topic.scope}."
        # Followers are read as a moderator, which a streamer is of their own channel.
        ids = [user_id, user_id] if topic is FOLLOWS else [user_id]
        try:
            for listener in topic.listeners:
                await getattr(self, listener)(*ids, self._pass_on)
        except EventSubSubscriptionError as error:
            return f"Twitch refuses {topic.name}: {str(error).rstrip('.')}."
        return ""

    async def _api_post_request(self, session: Any, url: str, data: Any = None) -> Any:
        """twitchAPI's own would try to refresh the token, and take an outage for a refusal."""
        token = self._feed.tokens.current
        headers = {"Client-ID": self._twitch.app_id, "Authorization": f"Bearer {token}"}
        response = await session.post(url, headers=headers, json=data)
        # After a 401, the next try finds out what became of the token.
        if response.status in (401, 429) or response.status >= 500:
            raise LostError
        return response

    async def _pass_on(self, notification: Any) -> None:
        self._feed.on_event(notification.subscription.type, notification.event)

    async def _take(self, frame: dict[str, Any]) -> None:
        match frame["metadata"]["message_type"]:
            case "notification":
                await self._handle_notification(frame)
            case "revocation":
                raise LostError  # Starting again finds out why, and what is left.

    async def _open(self, url: str) -> tuple[aiohttp.ClientWebSocketResponse, Session]:
        socket = await self._http.ws_connect(url, timeout=_CLOSING)
        welcome = await self._next(socket, _WELCOME_S)
        return socket, Session.from_twitch(welcome["payload"]["session"])

    async def _leave(self, old: aiohttp.ClientWebSocketResponse) -> None:
        """Events came on the old socket until the new one was welcomed."""
        with suppress(TimeoutError):
            while (last := await old.receive(_LAST_FRAMES_S)).type is aiohttp.WSMsgType.TEXT:
                await self._take(last.json())
        await old.close()

    async def _next(self, socket: aiohttp.ClientWebSocketResponse, within_s: float) -> Any:
        async with self._clock.timeout(within_s):
            message = await socket.receive()
        if message.type is not aiohttp.WSMsgType.TEXT:
            raise LostError
        return message.json()
