"""The gateway: logging in, resuming, and events for those who asked for them."""

import asyncio
from enum import IntEnum

from discord import Intents

from .client import gateway_url
from .connection import Connection
from .errors import StillWaitingError


class Op(IntEnum):
    DISPATCH = 0
    HEARTBEAT = 1
    IDENTIFY = 2
    PRESENCE_UPDATE = 3
    VOICE_STATE_UPDATE = 4
    RESUME = 6
    INVALID_SESSION = 9
    HELLO = 10
    HEARTBEAT_ACK = 11


class Close(IntEnum):
    NORMAL = 1000
    GOING_AWAY = 1001
    UNKNOWN_OPCODE = 4001
    NOT_AUTHENTICATED = 4003
    AUTHENTICATION_FAILED = 4004
    ALREADY_AUTHENTICATED = 4005
    INVALID_SEQUENCE = 4007
    SESSION_TIMED_OUT = 4009
    DISALLOWED_INTENTS = 4014


class Session:
    """Outlives its connection, and keeps its events so that a client can resume."""

    def __init__(self, session_id, intents, connection):
        self.id = session_id
        self.intents = intents
        self.connection = connection
        self.frames = []
        self.sequence = 0

    def dispatch(self, event, payload):
        self.sequence += 1
        frame = {"op": Op.DISPATCH, "t": event, "s": self.sequence, "d": payload}
        self.frames.append(frame)
        if not self.connection.closing:
            self.connection.send(frame)


class Gateway:
    def __init__(self, discord):
        self._discord = discord
        self._connections = set()
        self._sessions = {}
        self.heartbeat_interval_ms = 41_250
        # What a logged-in client may send. The voice server adds op 4.
        self.handlers = {
            Op.PRESENCE_UPDATE: lambda session, data: discord.presences.append(data),
        }

    @property
    def ready(self):
        return any(not session.connection.closing for session in self._sessions.values())

    def dispatch(self, event, payload, *, intent=None):
        """The payload may be a function of a client's intents."""
        for session in self._sessions.values():
            if intent is None or getattr(session.intents, intent):
                session.dispatch(event, payload(session.intents) if callable(payload) else payload)

    async def delivered(self):
        """Returns when every connected client has read the events dispatched so far."""
        try:
            async with asyncio.timeout(self._discord.patience_s):
                for session in list(self._sessions.values()):
                    await session.connection.delivered()
        except TimeoutError:
            raise StillWaitingError("The bot is connected but has stopped reading") from None

    async def drop_connections(self, code):
        if code in (Close.INVALID_SEQUENCE, Close.SESSION_TIMED_OUT):
            self._sessions.clear()
        connections = list(self._connections)
        for connection in connections:
            connection.close(code)
        for connection in connections:
            await connection.ended.wait()

    def fall_silent(self):
        """The connections stay open, but nothing more comes through them."""
        for connection in self._connections:
            connection.is_silent = True

    def forget_events(self):
        for session in self._sessions.values():
            session.frames.clear()

    async def serve(self, request):
        connection = Connection()
        self._connections.add(connection)
        connection.send({"op": Op.HELLO, "d": {"heartbeat_interval": self.heartbeat_interval_ms}})
        try:
            await connection.serve(request, self._receive)
        finally:
            self._connections.remove(connection)
            session = self._session_on(connection)
            if session and connection.client_close_code in (Close.NORMAL, Close.GOING_AWAY):
                del self._sessions[session.id]
                self._discord.voice.end_session(session)
        return connection.socket

    def _session_on(self, connection):
        sessions = self._sessions.values()
        return next((session for session in sessions if session.connection is connection), None)

    def _receive(self, connection, frame):
        op, data, session = frame.get("op"), frame.get("d"), self._session_on(connection)
        if op == Op.HEARTBEAT:
            connection.send({"op": Op.HEARTBEAT_ACK})
        elif op in (Op.IDENTIFY, Op.RESUME) and session:
            connection.close(Close.ALREADY_AUTHENTICATED)
        elif op == Op.IDENTIFY:
            self._identify(connection, data)
        elif op == Op.RESUME:
            self._resume(connection, data)
        elif session is None:
            connection.close(Close.NOT_AUTHENTICATED)
        elif op in self.handlers:
            self.handlers[op](session, data)
        else:
            connection.close(Close.UNKNOWN_OPCODE)
        self._discord.notify()

    def _identify(self, connection, data):
        discord = self._discord
        discord.identifies += 1
        discord.intents = data["intents"]
        intents = Intents(data["intents"])
        content_refused = intents.message_content and not discord.message_content_enabled
        if data["token"] != discord.token:
            connection.close(Close.AUTHENTICATION_FAILED)
        # The portal's other two switches are always off.
        elif content_refused or intents.members or intents.presences:
            connection.close(Close.DISALLOWED_INTENTS)
        else:
            self._welcome(Session(f"{discord.identifies:032x}", intents, connection))

    def _welcome(self, session):
        discord = self._discord
        self._sessions[session.id] = session
        ready = {
            "v": 10,
            "user": discord.bot.payload(),
            "session_id": session.id,
            "resume_gateway_url": str(gateway_url(discord.url)),
            "application": {"id": str(discord.application_id), "flags": discord.application_flags},
            "guilds": [
                {"id": str(server_id), "unavailable": True} for server_id in discord.servers
            ],
        }
        session.dispatch("READY", ready)
        if session.intents.guilds:
            for server in discord.servers.values():
                session.dispatch("GUILD_CREATE", server.payload() | {"unavailable": False})

    def _resume(self, connection, data):
        session = self._sessions.get(data["session_id"])
        if data["token"] != self._discord.token:
            connection.close(Close.AUTHENTICATION_FAILED)
        elif session is None:
            connection.send({"op": Op.INVALID_SESSION, "d": False})
        else:
            self._discord.resumes += 1
            session.connection.close()
            session.connection = connection
            for frame in session.frames:
                if frame["s"] > (data["seq"] or 0):
                    connection.send(frame)
            session.dispatch("RESUMED", {})
