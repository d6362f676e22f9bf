"""The part of a hosted voice that is the same for every service."""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import ClassVar

from familiar_engine.config.secrets import Secrets
from familiar_engine.config.voice_settings import TtsSettings
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.speech import SPEAKING_RATE, SpeechError, WordMark
from familiar_engine.domain.tasks import Tasks
from familiar_engine.providers.speech.service import CONNECT_S, Service

STALL_S = 10.0
_CORE = re.compile(r"\w(?:.*\w)?")
# A service may report "five" for "5". A match far ahead would be another word.
_FARTHEST_SKIP = 60


def has_words(text: str) -> bool:
    """Services refuse a text with nothing to pronounce."""
    return any(map(str.isalnum, text))


class Piece:
    """One text, and what has been made of it and not yet taken. None marks the end."""

    def __init__(self, text: str, rest: asyncio.Future[str] | None = None) -> None:
        self.text = text
        self.rest = rest  # More of it, which is still being written.
        self.made: asyncio.Queue[bytes | WordMark | SpeechError | None] = asyncio.Queue()
        self.made_s = 0.0
        self._half_sample = b""
        self._marked_to = 0

    async def take_rest(self) -> str:
        """Waits for it, and joins it to the text."""
        rest = await asyncio.shield(self.rest) if self.rest else ""
        self.text, self.rest = self.text + rest, None
        return rest

    def add_audio(self, audio: bytes) -> None:
        audio = self._half_sample + audio
        whole = len(audio) - len(audio) % 2
        self._half_sample = audio[whole:]
        if whole:
            self.made_s += whole / 2 / SPEAKING_RATE
            self.made.put_nowait(audio[:whole])

    def add_word(self, word: str, start_s: float) -> None:
        """Marks the next place where the text has `word`, with any quote that opens it."""
        if not (core := _CORE.search(word)):
            return
        # Only letters that belong to spaced scripts can show that a match is inside a word.
        pattern = rf"[^\w\s]*(?<![a-z]){re.escape(core[0])}(?![a-z])[^\w\s]*"
        found = re.compile(pattern, re.IGNORECASE).search(self.text, self._marked_to)
        if found and found.start() - self._marked_to <= _FARTHEST_SKIP:
            self._marked_to = found.end()
            self.made.put_nowait(WordMark(found.start(), start_s))


class HostedVoice(ABC):
    service: ClassVar[Service]

    def __init__(self, settings: TtsSettings, secrets: Secrets, clock: Clock) -> None:
        self._settings = settings
        self._secrets = secrets
        self._clock = clock
        self._tasks = Tasks()
        self._connecting = asyncio.Lock()
        self._closing = False

    async def warm_up(self) -> None:
        await self._reach(self._warm)

    async def speak(
        self, text: str, rest: asyncio.Future[str] | None = None
    ) -> AsyncGenerator[bytes | WordMark, None]:
        if not has_words(text):
            return
        piece = Piece(text, rest)
        making = self._tasks.start(self._make(piece), f"{self.service.name} speech")
        try:
            while made := await self._next(piece):
                yield made
        finally:
            making.cancel()
            await asyncio.wait([making])

    async def close(self) -> None:
        self._closing = True
        try:
            await self._tasks.cancel()
            await self._disconnect()
        finally:
            self._closing = False

    async def _reach(self, step: Callable[[], Awaitable[None]]) -> None:
        try:
            async with self._clock.timeout(CONNECT_S), self._connecting:
                await step()
        except Exception as error:
            raise self._explain(error) from None

    async def _warm(self) -> None:
        await self._connect()

    async def _make(self, piece: Piece) -> None:
        outcome: SpeechError | None = SpeechError(f"{self.service.name}'s voice was closed")
        try:
            await self._reach(self._connect)
            await self._synthesize(piece)
            outcome = None
        except Exception as error:
            outcome = self._explain(error)
        finally:
            piece.made.put_nowait(outcome)

    async def _next(self, piece: Piece) -> bytes | WordMark | None:
        try:
            async with self._clock.timeout(STALL_S):
                made = await piece.made.get()
        except TimeoutError as error:
            if piece.rest and not piece.rest.done():  # It is the model that is slow.
                return await self._next(piece)
            self._let_go()
            raise self._explain(error) from None
        if isinstance(made, SpeechError):
            raise made from None
        return made

    def _explain(self, error: Exception) -> SpeechError:
        return self.service.explain(error)

    def _let_go(self) -> None:  # noqa: B027
        """The connection may be dead. A voice that would use it again lets go of it here."""

    @abstractmethod
    async def _connect(self) -> None:
        """Does nothing if it is connected."""

    @abstractmethod
    async def _synthesize(self, piece: Piece) -> None:
        """Returns when the piece is whole. Cancelling it stops the service's work."""

    @abstractmethod
    async def _disconnect(self) -> None: ...
