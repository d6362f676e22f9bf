"""One WebSocket, written to without waiting and always in order."""

import asyncio
import json
from collections import deque
from contextlib import suppress

from aiohttp import WSMsgType, web

NORMAL_CLOSURE = 1000


class Connection:
    def __init__(self):
        self.socket = web.WebSocketResponse(autoping=False, timeout=1)
        self.closing = False
        self.is_silent = False
        self.client_close_code = None
        self.ended = asyncio.Event()
        self._close_code = NORMAL_CLOSURE
        self._outbox = asyncio.Queue()
        self._pongs_due = deque()

    def send(self, frame):
        if not self.is_silent:
            self._outbox.put_nowait(frame if isinstance(frame, bytes) else json.dumps(frame))

    def close(self, code=NORMAL_CLOSURE):
        """Hangs up once everything sent so far has been written."""
        if not self.closing:
            self.closing, self._close_code = True, code
            self._outbox.put_nowait(None)

    async def delivered(self):
        """Returns when the client has read everything sent so far, or has gone."""
        if self.closing or self.is_silent:
            return
        # A client reads frames in order, so its pong vouches for all that came before.
        pong = asyncio.Event()
        self._pongs_due.append(pong)
        self._outbox.put_nowait(WSMsgType.PING)
        await pong.wait()

    async def serve(self, request, on_frame):
        try:
            await self.socket.prepare(request)
            async with asyncio.TaskGroup() as tasks:
                reader = tasks.create_task(self._read(on_frame))
                await self._write()
                # With a read pending, aiohttp skips the closing handshake and the code is lost.
                reader.cancel()
            await self.socket.close(code=self._close_code)
        finally:
            self.closing = True
            for pong in self._pongs_due:
                pong.set()
            self.ended.set()

    async def _write(self):
        with suppress(ConnectionError):
            while (item := await self._outbox.get()) is not None:
                if item is WSMsgType.PING:
                    await self.socket.ping()
                elif isinstance(item, bytes):
                    await self.socket.send_bytes(item)
                else:
                    await self.socket.send_str(item)

    async def _read(self, on_frame):
        while not self.closing:
            message = await self.socket.receive()
            if message.type is WSMsgType.TEXT:
                on_frame(self, message.json())
            elif message.type is WSMsgType.BINARY:
                on_frame(self, message.data)
            elif message.type is WSMsgType.PONG:
                self._pongs_due.popleft().set()
            else:
                if message.type is WSMsgType.CLOSE:
                    self.client_close_code = message.data
                self.close()
