"""One thing that the familiar says aloud: from a model's stream to audio, piece by piece."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.interpreter import no_full_collection
from familiar_engine.domain.ports import Clock
from familiar_engine.providers.speech.speaking import Speaking
from familiar_engine.voice.pieces import Opening, Pieces
from familiar_engine.voice.playback import Playback

Writer = Callable[[Callable[[str], None]], Awaitable[object]]
# Speech is paid for by the letter, so little is made that an interruption would waste.
_MOST_AHEAD_S = 10


class Speech:
    """It is silent while anyone is `holding` it. `moments_s` has when each stage was reached."""

    def __init__(self, name: str, speaking: Speaking, clock: Clock, voice_name: str = "") -> None:
        self.playback = Playback(self._note_first_frame)
        self.holding: set[str] = set()
        self.moments_s: dict[str, float] = {}
        self.ended = asyncio.Event()
        self.dropped_because = ""
        self.on_audible: Callable[[], None] = lambda: None
        self._name = name
        self._voice_name = voice_name
        self._speaking = speaking
        self._clock = clock
        self._loop = asyncio.get_running_loop()
        self._pieces = Pieces(name)
        self._written = 0
        self._queue: asyncio.Queue[str | None] = asyncio.Queue()
        self._dropped = asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []

    def hold(self, holder: str) -> None:
        self.holding.add(holder)
        self.playback.pause()

    def release(self, holder: str) -> None:
        self.holding.discard(holder)
        if not self.holding and not self.dropped_because:
            self.playback.resume()

    def drop(self, reason: str) -> None:
        self.dropped_because = self.dropped_because or reason
        self.playback.pause()
        self._dropped.set()

    def begin(self, write: Writer) -> None:
        """Starts making its audio, if it has not already. Nothing is heard until a line reads."""
        if not self._tasks:
            writing = asyncio.create_task(self._write(write))
            self._tasks = [asyncio.create_task(self._say(writing)), writing]

    async def run(self, write: Writer) -> None:
        """Until all is heard, or it is dropped. After a failure, what is ready is still said."""
        self.begin(write)
        dropping = asyncio.create_task(self._dropped.wait())
        try:
            with no_full_collection():
                await asyncio.wait([self._tasks[0], dropping], return_when=asyncio.FIRST_COMPLETED)
        finally:
            dropping.cancel()
            outcomes = await self.stop()
        for outcome in outcomes:
            if isinstance(outcome, Exception) and not self.dropped_because:
                raise outcome

    async def stop(self) -> list[BaseException | None]:
        self.playback.pause()
        tasks, self._tasks = self._tasks, []
        for task in tasks:
            task.cancel()
        return await asyncio.gather(*tasks, return_exceptions=True)

    async def _write(self, write: Writer) -> None:
        try:
            await write(self._take)
            self._enqueue(self._pieces.finish())
        finally:
            self._queue.put_nowait(None)

    def _take(self, text: str) -> None:
        if text:
            self._reached("first token")
            self._enqueue(self._pieces.feed(text[self._written :]))
        else:
            self._reached("context")
            self._enqueue(self._pieces.abandon())
            speaking = self._speaking
            opens_early = speaking.can_continue and not self._voice_name
            self._pieces = Pieces(self._name, speaking.takes_audio_tags, opens_early)
        self._written = len(text)

    def _enqueue(self, pieces: list[str]) -> None:
        for piece in pieces:
            self._reached("first clause")
            self._queue.put_nowait(piece)

    async def _say(self, writing: asyncio.Task[None]) -> None:
        failure = None
        try:
            while (piece := await self._queue.get()) is not None:
                while self.playback.seconds_ahead > _MOST_AHEAD_S:
                    await self._clock.sleep(1)
                await self._synthesise(piece)
        except FamiliarError as error:
            writing.cancel()
            self.playback.forget_unsaid()
            failure = error
        self.playback.complete()
        await self.playback.finished.wait()
        if failure:
            raise failure

    async def _synthesise(self, piece: str) -> None:
        self.playback.begin_piece(piece)
        # An opening is followed by the rest of its clause, in one breath.
        rest = asyncio.create_task(self._next_piece()) if isinstance(piece, Opening) else None
        speaking, name = self._speaking, self._voice_name
        sounds = speaking.speak_as(name, piece) if name else speaking.speak(piece, rest)
        try:
            async with aclosing(sounds):
                async for sound in sounds:
                    self._reached("sound ready")
                    self.playback.add(sound)
        finally:
            if rest:
                rest.cancel()

    async def _next_piece(self) -> str:
        piece = await self._queue.get()
        if piece is None:
            self._queue.put_nowait(None)
        self.playback.extend_piece(piece or "")
        return piece or ""

    def _reached(self, stage: str) -> None:
        self.moments_s.setdefault(stage, self._clock.monotonic())

    def _note_first_frame(self) -> None:
        self._reached("first audio")
        self._loop.call_soon_threadsafe(self.on_audible)


def reciting(text: str) -> Writer:
    async def write(on_text: Callable[[str], None]) -> None:
        on_text("")
        on_text(text)

    return write
