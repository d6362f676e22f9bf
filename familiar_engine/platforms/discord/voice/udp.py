"""The socket that audio travels on."""

import asyncio
import socket
import struct
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from familiar_engine.platforms.discord.voice.endings import LineLostError

_DISCOVERY = struct.Struct(">HHI64sH")
_ASK, _ANSWER = 1, 2
_DISCOVERY_TRIES = 8
_DISCOVERY_WAIT_S = 1.0
_LARGEST_DATAGRAM = 4096
_RECEIVE_BUFFER_BYTES = 1 << 20
_DATAGRAMS_PER_TURN = 64
# More than three people talking at once.
_CROWD_DATAGRAMS, _CROWD_WINDOW_S = 35, 0.2
_CROWD_POLL_S = 0.04


class Udp:
    def __init__(self) -> None:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._arrivals_s: deque[float] = deque(maxlen=_CROWD_DATAGRAMS)
        # Room for everyone's audio while the event loop is held up.
        with suppress(OSError):
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)

    async def connect(self, host: str, port: int, ssrc: int) -> tuple[str, int]:
        """Returns our address as the server sees it."""
        await asyncio.get_running_loop().sock_connect(self._socket, (host, port))
        for _ in range(_DISCOVERY_TRIES):
            self.send(_DISCOVERY.pack(_ASK, _DISCOVERY.size - 4, ssrc, b"", 0))
            with suppress(TimeoutError):
                async with asyncio.timeout(_DISCOVERY_WAIT_S):
                    return await self._discovered()
        raise LineLostError("no audio reaches the voice server; a firewall may be blocking UDP")

    def send(self, datagram: bytes) -> bool:
        """Safe on any thread. A full buffer or a network blip is one more lost packet."""
        try:
            self._socket.send(datagram)
        except OSError:
            return False
        return True

    async def listen(self, on_datagram: Callable[[bytes], None]) -> None:
        """A datagram transport would read one packet per turn of a busy loop, and fall behind."""
        loop = asyncio.get_running_loop()
        if not isinstance(loop, asyncio.SelectorEventLoop):  # Windows cannot watch a socket.
            while True:
                on_datagram(await self._receive())
                self._drain(on_datagram)
        while True:
            await self._read_as_they_come(on_datagram)
            # In a crowd, waking for each datagram would cost more than all that is done with it.
            while self._is_crowded():
                await asyncio.sleep(_CROWD_POLL_S)
                self._drain(on_datagram)

    def close(self) -> None:
        self._socket.close()

    async def _read_as_they_come(self, on_datagram: Callable[[bytes], None]) -> None:
        # Watching it throughout costs much less than registering it for each packet.
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._socket, readable.set)
        try:
            while not self._is_crowded():
                await readable.wait()
                readable.clear()
                self._drain(on_datagram)
        finally:
            loop.remove_reader(self._socket)

    def _is_crowded(self) -> bool:
        recent = self._arrivals_s
        return len(recent) == recent.maxlen and time.monotonic() - recent[0] < _CROWD_WINDOW_S

    def _drain(self, on_datagram: Callable[[bytes], None]) -> None:
        for _ in range(_DATAGRAMS_PER_TURN):
            try:
                datagram = self._socket.recv(_LARGEST_DATAGRAM)
            except (BlockingIOError, ConnectionError):
                return
            self._arrivals_s.append(time.monotonic())
            on_datagram(datagram)

    async def _discovered(self) -> tuple[str, int]:
        while True:
            reply = await self._receive()
            if len(reply) == _DISCOVERY.size and int.from_bytes(reply[:2]) == _ANSWER:
                *_, address, port = _DISCOVERY.unpack(reply)
                return address.partition(b"\0")[0].decode(), port

    async def _receive(self) -> bytes:
        while True:
            # This is how the system reports that an earlier send bounced.
            with suppress(ConnectionError):
                return await asyncio.get_running_loop().sock_recv(self._socket, _LARGEST_DATAGRAM)
