"""Cartesia's voices, over one socket that stays open between pieces."""

import asyncio
import logging
import uuid
from contextlib import suppress
from typing import cast

from cartesia import AsyncCartesia
from cartesia.lib._tts import AsyncTTSResourceConnection, AsyncTTSResourceConnectionManager
from cartesia.types import GenerationRequestParam, WebsocketResponse
from cartesia.types.websocket_connection_options import WebsocketConnectionOptions
from websockets.exceptions import ConnectionClosed

from familiar_engine.config.secrets import Secrets
from familiar_engine.config.voice_settings import TtsSettings
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.tasks import Tasks
from familiar_engine.providers.speech.choice import KEY_NAMES
from familiar_engine.providers.speech.hosted_voice import HostedVoice, Piece, has_words
from familiar_engine.providers.speech.service import Service, socket_options

CARTESIA = Service(
    "Cartesia",
    KEY_NAMES["cartesia"],
    "CARTESIA_BASE_URL",
    "tts.cartesia_voice_id and tts.cartesia_model",
)

# A context expires a second after its last audio, which cannot come before its request.
CONTEXT_LASTS_S = 0.9

# At DEBUG it logs every message, words included.
logging.getLogger("cartesia.lib._tts").setLevel(logging.INFO)


class _Socket:
    """Sorts replies by piece. The SDK's own sorting waits for ever once the socket drops."""

    def __init__(self, connection: AsyncTTSResourceConnection, tasks: Tasks) -> None:
        self.connection = connection
        self.inboxes: dict[str, asyncio.Queue[WebsocketResponse | None]] = {}
        self.is_open = True
        self.reading = tasks.start(self._read(), "Cartesia socket")

    async def cancel(self, context_id: str) -> None:
        with suppress(ConnectionClosed):
            await self.connection.send({"context_id": context_id, "cancel": True})

    async def _read(self) -> None:
        try:
            with suppress(ConnectionClosed, ValueError):
                async for reply in self.connection:
                    # An error that names no piece concerns them all.
                    for context_id, inbox in self.inboxes.items():
                        if getattr(reply, "context_id", None) in (context_id, None):
                            inbox.put_nowait(reply)
        finally:
            self.is_open = False
            for inbox in self.inboxes.values():
                inbox.put_nowait(None)
            await self.connection.close()


class CartesiaVoice(HostedVoice):
    service = CARTESIA

    def __init__(self, settings: TtsSettings, secrets: Secrets, clock: Clock) -> None:
        super().__init__(settings, secrets, clock)
        self._client: AsyncCartesia | None = None
        self._socket: _Socket | None = None

    async def _connect(self) -> None:
        if not (self._socket and self._socket.is_open):
            opener = await asyncio.to_thread(self._opener)
            self._socket = _Socket(await opener.enter(), self._tasks)

    def _opener(self) -> AsyncTTSResourceConnectionManager:
        key = CARTESIA.key(self._secrets)
        address = CARTESIA.address(self._secrets, "ws") or "wss://api.cartesia.ai"
        self._client = self._client or AsyncCartesia()
        client = self._client.with_options(api_key=key, websocket_base_url=address)
        options = cast(WebsocketConnectionOptions, socket_options(address))
        return client.tts.websocket_connect(websocket_connection_options=options)

    async def _synthesize(self, piece: Piece) -> None:
        await self._say(piece, 0)
        if piece.rest:  # It is too late for that context.
            start = len(piece.text)
            if has_words(await piece.take_rest()):
                await self._reach(self._connect)
                await self._say(piece, start)

    async def _say(self, piece: Piece, start: int) -> None:
        # Cartesia closes an idle socket, and its close can cross with a request.
        if not await self._attempt(piece, start):
            self._let_go()
            await self.warm_up()
            if not await self._attempt(piece, start):
                raise CARTESIA.trouble("dropped the connection")

    async def _attempt(self, piece: Piece, start: int) -> bool:
        """One context, for the text from `start`. False if the socket closed without a reply."""
        socket = self._socket
        assert socket
        context_id, start_s = str(uuid.uuid4()), piece.made_s
        inbox = socket.inboxes[context_id] = asyncio.Queue()
        finishing = None
        try:
            await self._request(socket, context_id, piece.text[start:], goes_on=bool(piece.rest))
            if piece.rest:
                finishing = self._tasks.start(self._finish(socket, context_id, piece), "Cartesia")
            if not (reply := await inbox.get()):
                return False
            while reply.type != "done":
                _take(reply, piece, start_s)
                if not (reply := await inbox.get()):
                    raise CARTESIA.trouble("dropped the connection")
            return True
        except ConnectionClosed:
            return False
        except asyncio.CancelledError:
            self._tasks.start(socket.cancel(context_id), "Cartesia cancellation")
            raise
        finally:
            del socket.inboxes[context_id]
            if finishing:
                finishing.cancel()

    async def _finish(self, socket: _Socket, context_id: str, piece: Piece) -> None:
        """Ends the context with the rest of the piece, or without it if that is late."""
        rest = ""
        with suppress(TimeoutError):
            async with self._clock.timeout(CONTEXT_LASTS_S):
                rest = await piece.take_rest()
        with suppress(ConnectionClosed):
            await self._request(socket, context_id, rest, goes_on=False)

    async def _request(self, socket: _Socket, context_id: str, text: str, goes_on: bool) -> None:
        request: GenerationRequestParam = {
            "context_id": context_id,
            "model_id": self._settings.cartesia_model,
            "voice": self._settings.cartesia_voice_id,
            "transcript": text,
            "continue": goes_on,
            "output_format": {"container": "raw", "encoding": "pcm_s16le", "sample_rate": 48_000},
            "add_timestamps": True,
            "max_buffer_delay_ms": 0,
        }
        await socket.connection.send(request)

    def _let_go(self) -> None:
        if self._socket:
            self._socket.is_open = False
            self._socket.reading.cancel()

    async def _disconnect(self) -> None:
        if socket := self._socket:
            self._socket = None
            await socket.connection.close()
        if client := self._client:
            self._client = None
            await client.close()


def _take(reply: WebsocketResponse, piece: Piece, context_start_s: float) -> None:
    if reply.type == "chunk":
        piece.add_audio(reply.audio or b"")
    elif reply.type == "timestamps" and (timed := reply.word_timestamps):
        for word, start_s in zip(timed.words, timed.start, strict=False):
            piece.add_word(word, context_start_s + start_s)
    elif reply.type == "error":
        raise CARTESIA.refusal(reply.status_code or 500)
