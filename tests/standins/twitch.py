"""Twitch's tokens, and EventSub over a WebSocket."""

import asyncio
from itertools import count

from aiohttp import web

TOKEN = "tw1tchmarkedtoken0123456789abc"
CLIENT_ID = "cl1ent0123456789abcdefghijklmn"
STREAMER_ID = "4411"
POLL_S = 7
LINK = "https://www.twitch.tv/activate?device-code=ABCDEFGH"
KEEPALIVE_S = 10
AT = "2025-06-01T12:00:00.123456789Z"
# Each type's version, and the scope that it needs.
TYPES = {
    "channel.follow": ("2", "moderator:read:followers"),
    "channel.subscribe": ("1", "channel:read:subscriptions"),
    "channel.subscription.message": ("1", "channel:read:subscriptions"),
    "channel.subscription.gift": ("1", "channel:read:subscriptions"),
    "channel.cheer": ("1", "bits:read"),
    "channel.ad_break.begin": ("1", "channel:read:ads"),
    "channel.channel_points_custom_reward_redemption.add": ("1", "channel:read:redemptions"),
}


class TwitchStandIn:
    """One streamer. Subscriptions die with their socket, unless it was told to move."""

    def __init__(self):
        self.token = TOKEN
        self.scopes = {scope for _, scope in TYPES.values()}
        self.refresh_token = None
        self.client_secret = None  # A confidential application has one.
        self.consent = None  # True or False, once the streamer has answered.
        self.polls = 0
        self.token_takes_s = 0
        self.forbidden = set()
        self.is_down = False
        self.validations = 0
        self.sessions = 0
        self.subscriptions = {}
        self.while_moving = []  # Frames for the old socket, just before the new one's welcome.
        self._socket = None
        self._ids = map(str, count(1))

    @property
    def environment(self):
        return {"TWITCH_ACCESS_TOKEN": TOKEN, "TWITCH_BASE_URL": self.url}

    async def __aenter__(self):
        app = web.Application()
        app.router.add_get("/oauth2/validate", self._validate)
        app.router.add_post("/oauth2/device", self._give_code)
        app.router.add_post("/oauth2/token", self._give_token)
        app.router.add_post("/helix/eventsub/subscriptions", self._subscribe)
        app.router.add_get("/ws", self._serve)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *exception):
        await self._runner.cleanup()

    def notification(self, kind, who="Ada", **event):
        viewer = {"user_id": who and "7", "user_login": who and who.lower(), "user_name": who}
        event = viewer | {"broadcaster_user_id": STREAMER_ID} | event
        subscription = self.subscriptions[f"channel.{kind}"]
        return self._frame("notification", subscription=subscription, event=event)

    async def happen(self, kind, who="Ada", **event):
        """Returns the frame, which `send` can repeat."""
        await self.send(frame := self.notification(kind, who, **event))
        return frame

    async def send(self, frame):
        await self._socket.send_json(frame)

    async def keep_alive(self):
        await self.send(self._frame("session_keepalive"))

    async def ask_to_move(self):
        """Returns the old socket, which the client is to close."""
        old, url = self._socket, f"{self.url.replace('http', 'ws')}/ws?moving=1"
        session = self._session("reconnecting", None, url)
        await self.send(self._frame("session_reconnect", session=session))
        return old

    async def drop(self):
        await self._socket.close(code=4000)

    async def revoke(self, kind):
        subscription = self.subscriptions.pop(f"channel.{kind}")
        subscription["status"] = "authorization_revoked"
        await self.send(self._frame("revocation", subscription=subscription))

    def expire_token(self):
        self.token = "expired"

    async def _give_code(self, request):
        form = await request.post()
        if form["client_id"] != CLIENT_ID:
            return _declined("invalid client")
        self.scopes, self.consent = set(form["scopes"].split()), None
        code = {"device_code": "c0de", "user_code": "ABCDEFGH", "verification_uri": LINK}
        return web.json_response(code | {"expires_in": 1800, "interval": POLL_S})

    async def _give_token(self, request):
        """A code and a refresh token each work once."""
        form = await request.post()
        self.polls += "device_code" in form
        if self.is_down:
            return web.Response(status=503, text="upstream unavailable")
        if form["client_id"] != CLIENT_ID:
            return _declined("invalid client")
        if form["grant_type"] == "urn:ietf:params:oauth:grant-type:device_code":
            if self.consent is None:
                return _declined("authorization_pending")
            if not self.consent or form["device_code"] != "c0de":
                return _declined("invalid device code")
            self.consent = False
        elif form.get("client_secret") != self.client_secret:
            return _declined("missing client secret")
        elif (form["grant_type"], form["refresh_token"]) != ("refresh_token", self.refresh_token):
            return _declined("Invalid refresh token")
        self.token, self.refresh_token = (f"{TOKEN}{next(self._ids)}" for _ in range(2))
        await asyncio.sleep(self.token_takes_s)
        pair = {"access_token": self.token, "refresh_token": self.refresh_token}
        return web.json_response(pair | {"expires_in": 14400, "token_type": "bearer"})

    async def _validate(self, request):
        self.validations += 1
        if self.is_down:
            return web.Response(status=503, text="upstream unavailable")
        if request.headers.get("Authorization") != f"OAuth {self.token}":
            return web.json_response({"status": 401, "message": "invalid access token"}, status=401)
        account = {"client_id": CLIENT_ID, "login": "ferryman", "user_id": STREAMER_ID}
        return web.json_response(account | {"scopes": sorted(self.scopes), "expires_in": 3600})

    async def _subscribe(self, request):
        asked, headers = await request.json(), request.headers
        kind, (version, scope) = asked["type"], TYPES[asked["type"]]
        people = ["broadcaster_user_id", *["moderator_user_id"] * (kind == "channel.follow")]
        if (headers["Authorization"], headers["Client-ID"]) != (f"Bearer {self.token}", CLIENT_ID):
            return _refusal(401, "Unauthorized", "Invalid OAuth token")
        if asked["version"] != version or asked["condition"] != dict.fromkeys(people, STREAMER_ID):
            return _refusal(400, "Bad Request", "invalid subscription type, version or condition")
        if asked["transport"] != {"method": "websocket", "session_id": str(self.sessions)}:
            return _refusal(400, "Bad Request", "websocket transport session does not exist")
        if scope not in self.scopes or kind in self.forbidden:
            return _refusal(403, "Forbidden", "subscription missing proper authorization")
        if kind in self.subscriptions:
            return _refusal(409, "Conflict", "subscription already exists")
        made = {"id": next(self._ids), "status": "enabled", "cost": 0, "created_at": AT}
        self.subscriptions[kind] = asked | made
        return web.json_response({"data": [self.subscriptions[kind]]}, status=202)

    async def _serve(self, request):
        socket = web.WebSocketResponse(timeout=0.1)
        await socket.prepare(request)
        if "moving" in request.query:
            for frame in self.while_moving:
                await self.send(frame)
        else:
            self.sessions += 1
            self.subscriptions = {}
        self._socket = socket
        session = self._session("connected", KEEPALIVE_S, None)
        await self.send(self._frame("session_welcome", session=session))
        async for _ in socket:
            await socket.close(code=4001)  # A client may send nothing.
        if self._socket is socket:
            self.subscriptions = {}
        return socket

    def _session(self, status, keepalive_s, reconnect_url):
        return {
            "id": str(self.sessions),
            "status": status,
            "keepalive_timeout_seconds": keepalive_s,
            "reconnect_url": reconnect_url,
            "connected_at": AT,
        }

    def _frame(self, kind, **payload):
        metadata = {"message_id": next(self._ids), "message_type": kind, "message_timestamp": AT}
        return {"metadata": metadata, "payload": payload}


def _declined(message):
    return web.json_response({"status": 400, "message": message}, status=400)


def _refusal(status, error, message):
    return web.json_response({"error": error, "status": status, "message": message}, status=status)
