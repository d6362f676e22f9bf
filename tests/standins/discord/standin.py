"""The stand-in as a test sees it."""

import asyncio
import time
from contextlib import AsyncExitStack
from datetime import UTC, datetime

from aiohttp import web
from discord import ApplicationFlags

from .app import build_app
from .channels import DirectChannel
from .client import point_discord_py_at
from .errors import ApiError, Refusal, StillWaitingError
from .gateway import Close, Gateway
from .people import User
from .servers import Server
from .snowflakes import snowflakes
from .voice.server import VoiceServer

FIRST_ID_AT = datetime(2025, 6, 1, 12, tzinfo=UTC)


class DiscordStandIn:
    """Close every client before leaving the `async with`, which aims discord.py back at Discord.

    `clock` times interactions and stamps messages. `patience_s` bounds every wait for the bot.
    discord.py dates things by their ids, which count up from `first_id_at`.
    """

    def __init__(
        self,
        *,
        bot_name="Familiar",
        clock=time.monotonic,
        rate_window_s=5.0,
        patience_s=10.0,
        first_id_at=FIRST_ID_AT,
    ):
        self.clock = clock
        self.rate_window_s = rate_window_s
        self.patience_s = patience_s
        self.url = None
        self.token = "stand-in.bot.token"
        self._ids = snowflakes(first_id_at)
        self._changed = asyncio.Event()
        self._cleanup = AsyncExitStack()

        self.users = {}
        self.servers = {}
        self.channels = {}
        self.interactions = {}
        self.webhooks = {}
        self._dms = {}

        self.bot = self.add_user(bot_name, bot=True)
        self.application_id = self.bot.id
        self.owner = self.add_user("owner")
        self.team = []
        self.team_roles = {}  # User to "developer" or "read_only"; the rest are admins.
        self.message_content_enabled = True

        self.commands = {}
        self.command_syncs = 0
        self.identifies = 0
        self.resumes = 0
        self.intents = 0
        self.presences = []
        self.rate_limited = 0
        self.downloads = []
        self.slow_files = {}  # A file's name, and the event that it waits for.
        self.refusals = []
        self.faults = []
        self.gateway = Gateway(self)
        self.voice = VoiceServer(self)

    async def __aenter__(self):
        async with AsyncExitStack() as cleanup:
            runner = web.AppRunner(build_app(self), access_log=None, shutdown_timeout=1)
            await runner.setup()
            cleanup.push_async_callback(runner.cleanup)
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
            await self.voice.start(runner)
            cleanup.push_async_callback(self.voice.stop)
            cleanup.enter_context(point_discord_py_at(self.url))
            cleanup.push_async_callback(self.drop_connections, Close.GOING_AWAY)
            self._cleanup = cleanup.pop_all()
        return self

    async def __aexit__(self, *exception):
        await self._cleanup.aclose()
        if self.faults:
            raise ExceptionGroup("The Discord stand-in itself failed", self.faults)

    @property
    def application_flags(self):
        return ApplicationFlags(gateway_message_content_limited=self.message_content_enabled).value

    def next_id(self):
        return next(self._ids)

    def date_ids_from(self, moment):
        self._ids = snowflakes(moment)

    def add_user(self, name, *, display_name=None, bot=False, id=None):
        user = User(id or self.next_id(), name, display_name, bot)
        self.users[user.id] = user
        return user

    def add_server(self, name, *, owner=None):
        """By default a stranger owns it, so that nobody holds permissions by accident."""
        server = Server(self, name, owner or self.add_user("landlord"))
        self.servers[server.id] = server
        server.announce("GUILD_CREATE", server.payload())
        return server

    def dm(self, user, id=None):
        if user not in self._dms:
            self._dms[user] = DirectChannel(self, user, id)
        return self._dms[user]

    def channel_for_bot(self, channel_id):
        channel = self.channels.get(int(channel_id))
        if channel is None:
            raise ApiError(Refusal.UNKNOWN_CHANNEL)
        if not channel.visible:
            raise ApiError(Refusal.MISSING_ACCESS)
        return channel

    def advance_clock(self, seconds):
        earlier = self.clock
        self.clock = lambda: earlier() + seconds

    async def wait_until_ready(self):
        """Returns when a client has identified or resumed, and has read its servers."""
        await self.until(lambda: self.gateway.ready, "the bot to connect")
        await self.gateway.delivered()

    async def wait_for_commands(self):
        await self.until(lambda: self.commands, "the bot to register its commands")

    async def delivered(self):
        """Returns when the bot has read every event so far, such as those of the add_* calls."""
        await self.gateway.delivered()

    async def drop_connections(self, code=4000):
        await self.gateway.drop_connections(code)

    async def until(self, condition, awaited="a condition"):
        """Tests the condition again after each request or gateway frame from the bot."""
        try:
            async with asyncio.timeout(self.patience_s):
                while not condition():
                    await self._changed.wait()
        except TimeoutError:
            refusals = "".join(f"\nRefused {refusal}" for refusal in self.refusals[-5:])
            complaint = f"Waited {self.patience_s} s for {awaited}{refusals}"
            raise StillWaitingError(complaint) from None

    def notify(self):
        self._changed.set()
        self._changed = asyncio.Event()
