"""The sockets that every voice channel shares."""

import asyncio
import ssl
import struct
from functools import cache
from itertools import count

import trustme
from aiohttp import web

from ..connection import Connection
from ..gateway import Op
from .line import HEARTBEAT, HEARTBEAT_ACK, HELLO, IDENTIFY, Line

HOST = "127.0.0.1"
DISCOVERY = struct.Struct(">HHI64sH")
NOT_AUTHENTICATED, AUTHENTICATION_FAILED, SESSION_INVALID, DAVE_REQUIRED = 4003, 4004, 4006, 4017


@cache
def authority():
    return trustme.CA()


@cache
def server_context():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority().issue_cert(HOST).configure_cert(context)
    return context


class VoiceServer(asyncio.DatagramProtocol):
    def __init__(self, discord):
        self._discord = discord
        self._ssrcs = count(1000, 10)
        self._connections = set()
        self._udp = None
        self.endpoint = None
        # The next connection is asked for quick heartbeats, and none of them is answered.
        self.neglects_next = False
        self._neglected = None
        discord.gateway.handlers[Op.VOICE_STATE_UPDATE] = self._change_voice_state

    def next_ssrc(self):
        return next(self._ssrcs)

    async def start(self, runner):
        await web.TCPSite(runner, HOST, 0, ssl_context=server_context()).start()
        self.endpoint = f"{HOST}:{runner.addresses[-1][1]}"
        loop = asyncio.get_running_loop()
        self._udp, _ = await loop.create_datagram_endpoint(lambda: self, local_addr=(HOST, 0))

    async def stop(self):
        self._udp.close()
        for connection in list(self._connections):
            connection.close()
            await connection.ended.wait()

    def end_session(self, session):
        for hall in self._halls():
            if hall.bot_session_id == session.id:
                hall.unseat_bot()

    async def serve_authority(self, request):
        return web.Response(body=authority().cert_pem.bytes())

    async def serve(self, request):
        connection = Connection()
        self._connections.add(connection)
        interval_ms = 13_750
        if self.neglects_next:
            self.neglects_next, self._neglected, interval_ms = False, connection, 20
        connection.send({"op": HELLO, "d": {"heartbeat_interval": interval_ms}})
        try:
            await connection.serve(request, self._receive)
        finally:
            self._connections.remove(connection)
            if line := self._line_on(connection):
                line.hall.hang_up(SESSION_INVALID)
        return connection.socket

    def datagram_received(self, datagram, address):
        for line in self._lines():
            if len(datagram) == DISCOVERY.size and datagram[:2] == b"\0\1":
                if DISCOVERY.unpack(datagram)[2] == line.ssrc:
                    line.address = address
                    host, port = address
                    self._udp.sendto(DISCOVERY.pack(2, 70, line.ssrc, host.encode(), port), address)
            elif line.key and line.address == address:
                line.receive_datagram(datagram)
        self._discord.notify()

    def _halls(self):
        return [hall for each in self._discord.servers.values() for hall in each.voice_channels]

    def _lines(self):
        return [hall.line for hall in self._halls() if hall.line]

    def _line_on(self, connection):
        return next((line for line in self._lines() if line.connection is connection), None)

    def _change_voice_state(self, session, data):
        halls = self._discord.servers[int(data["guild_id"])].voice_channels
        target = next((hall for hall in halls if str(hall.id) == str(data["channel_id"])), None)
        # Discord answers neither a join that it refuses nor one that changes nothing.
        if target and (not target.admits_bot() or target.bot_session_id == session.id):
            return
        for hall in halls:
            hall.unseat_bot()
        if target:
            target.seat_bot(session.id)

    def _receive(self, connection, frame):
        op, data = (frame[0], frame[1:]) if isinstance(frame, bytes) else (frame["op"], frame["d"])
        if op == HEARTBEAT:
            if connection is not self._neglected:
                connection.send({"op": HEARTBEAT_ACK, "d": {"t": data["t"]}})
        elif line := self._line_on(connection):
            line.receive(op, data)
        elif op == IDENTIFY:
            self._identify(connection, data)
        else:
            connection.close(NOT_AUTHENTICATED)
        self._discord.notify()

    def _identify(self, connection, data):
        hall = next((hall for hall in self._halls() if hall.token == data["token"]), None)
        if not hall or data["user_id"] != str(self._discord.bot.id):
            connection.close(AUTHENTICATION_FAILED)
        elif (data["session_id"], data["server_id"]) != (hall.bot_session_id, str(hall.server.id)):
            connection.close(SESSION_INVALID)
        elif hall.refuse_with:
            connection.close(hall.refuse_with)
        elif hall.dave and not data.get("max_dave_protocol_version"):
            connection.close(DAVE_REQUIRED)
        else:
            hall.hang_up(SESSION_INVALID)
            hall.line = Line(hall, connection, self._udp, self.next_ssrc())
