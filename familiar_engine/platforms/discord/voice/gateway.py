"""The voice server's WebSocket, version 8."""

import asyncio
import json
import time
from contextlib import suppress
from enum import IntEnum
from typing import Any

from aiohttp import ClientWebSocketResponse, WSMsgType

from familiar_engine.platforms.discord.voice.endings import LineLostError, ending_for

VERSION = 8
_LONGEST_HEARTBEAT_S = 5.0
_MOST_UNANSWERED_HEARTBEATS = 4


class Op(IntEnum):
    IDENTIFY = 0
    SELECT_PROTOCOL = 1
    READY = 2
    HEARTBEAT = 3
    SESSION_DESCRIPTION = 4
    SPEAKING = 5
    HEARTBEAT_ACK = 6
    HELLO = 8
    CLIENTS_CONNECT = 11
    CLIENT_DISCONNECT = 13
    PREPARE_TRANSITION = 21
    EXECUTE_TRANSITION = 22
    TRANSITION_READY = 23
    PREPARE_EPOCH = 24
    EXTERNAL_SENDER = 25
    KEY_PACKAGE = 26
    PROPOSALS = 27
    COMMIT_WELCOME = 28
    ANNOUNCE_COMMIT = 29
    WELCOME = 30
    INVALID_COMMIT_WELCOME = 31


class Gateway:
    """`write` and `beat` each run for as long as the connection does."""

    def __init__(self) -> None:
        self._outbox: asyncio.Queue[str | bytes] = asyncio.Queue()
        self._greeted = asyncio.Event()
        self._heartbeat_s = _LONGEST_HEARTBEAT_S
        self._unanswered = 0
        self._last_sequence = -1

    def send(self, op: Op, data: dict[str, Any] | bytes) -> None:
        self._outbox.put_nowait(
            bytes([op]) + data if isinstance(data, bytes) else json.dumps({"op": op, "d": data})
        )

    async def receive(self, socket: ClientWebSocketResponse) -> tuple[int, Any]:
        """The next opcode, with its JSON data or its binary body."""
        message = await socket.receive()
        if message.type is WSMsgType.BINARY:
            self._last_sequence = int.from_bytes(message.data[:2])
            return message.data[2], message.data[3:]
        if message.type is not WSMsgType.TEXT:
            raise ending_for(message.data if message.type is WSMsgType.CLOSE else socket.close_code)
        frame = message.json()
        self._last_sequence = frame.get("seq", self._last_sequence)
        if frame["op"] == Op.HELLO:
            self._heartbeat_s = min(frame["d"]["heartbeat_interval"] / 1000, _LONGEST_HEARTBEAT_S)
            self._greeted.set()
        elif frame["op"] == Op.HEARTBEAT_ACK:
            self._unanswered = 0
        return frame["op"], frame.get("d")

    async def write(self, socket: ClientWebSocketResponse) -> None:
        while True:
            frame = await self._outbox.get()
            # If the socket has closed, the reader is about to learn why, and the reason matters.
            with suppress(ConnectionError):
                await (
                    socket.send_str(frame) if isinstance(frame, str) else socket.send_bytes(frame)
                )

    async def beat(self) -> None:
        await self._greeted.wait()
        while self._unanswered < _MOST_UNANSWERED_HEARTBEATS:
            self._unanswered += 1
            self.send(Op.HEARTBEAT, {"t": int(time.time() * 1000), "seq_ack": self._last_sequence})
            await asyncio.sleep(self._heartbeat_s)
        raise LineLostError("the voice server stopped answering")
