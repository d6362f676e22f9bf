"""Deepgram's live transcription of one speaker, carried across dropped sockets."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress

from deepgram import AsyncDeepgramClient
from deepgram.listen.v1.socket_client import AsyncV1SocketClient
from deepgram.listen.v1.types import ListenV1Results
from websockets.exceptions import ConnectionClosed

from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.speech import HEARING_RATE, SpeechError
from familiar_engine.domain.tasks import Tasks
from familiar_engine.providers.speech.deepgram.client import (
    DEEPGRAM,
    Options,
    new_client,
    read_options,
)
from familiar_engine.providers.speech.deepgram.ledger import Ledger, Utterance, Word, span
from familiar_engine.providers.speech.service import CONNECT_S

FINALIZE_REPLY_S = 1.25
FINALIZE_LIMIT_S = 4.5
_RUN_UP = span(0.15)  # Its word timings are rough.
_MOST_TAKEN_BACK = span(1.5)
_SILENCE = bytes(span(0.01))


class DeepgramRecogniser:
    """Once it has raised an error that is not `passing`, it stays failed."""

    def __init__(
        self,
        secrets: Secrets,
        clock: Clock,
        on_interim: Callable[[str], None],
        names: Sequence[str] = (),
    ) -> None:
        self._secrets = secrets
        self._clock = clock
        self._on_interim = on_interim
        self._names = names
        self._ledger = Ledger()
        self._finalized = Utterance()
        self._has_news = asyncio.Event()
        self._failure: SpeechError | None = None
        self._attempts = 0
        self._drops = 0
        self._tasks = Tasks()
        self._tasks.start(self._run(), "Deepgram stream")

    def feed(self, audio: bytes) -> None:
        if not self._failure:
            self._ledger.add(audio)
            self._has_news.set()

    async def finalize(self) -> str:
        self._raise_failure()
        utterance = self._finalized = self._ledger.end_utterance()
        self._has_news.set()
        try:
            async with self._clock.timeout(FINALIZE_LIMIT_S):
                await self._wait_for(utterance)
        except TimeoutError:
            raise DEEPGRAM.trouble("cannot be reached") from None
        finally:
            utterance.abandoned = True
        self._raise_failure()
        return utterance.text

    def take_back(self, audio: bytes) -> tuple[str, bytes]:
        """Hears again the last word of the `audio` just finalized, which may have been cut.

        Returns the words that stand, and the audio taken back.
        """
        utterance = self._finalized
        words = [*utterance.words, *utterance.guesses]
        length = min(utterance.end - words[-1].start, len(audio)) if words else len(audio)
        if self._failure or not 0 < length <= _MOST_TAKEN_BACK:
            return utterance.text, b""
        self._ledger.add_run_up(audio[-length - _RUN_UP : -length])
        self.feed(audio[-length:])
        return " ".join(word.text for word in words[:-1]), audio[-length:]

    async def close(self) -> None:
        self._fail(SpeechError("Deepgram's stream was closed"))
        await self._tasks.cancel()

    async def _wait_for(self, utterance: Utterance) -> None:
        while not utterance.finished.is_set():
            await utterance.flushed.wait()
            drops = self._drops
            with suppress(TimeoutError):
                async with self._clock.timeout(FINALIZE_REPLY_S):
                    await utterance.finished.wait()
            # Silence from a live socket means that there is no more to come.
            if drops == self._drops:
                return

    def _raise_failure(self) -> None:
        if self._failure:
            raise SpeechError(str(self._failure))

    def _fail(self, failure: SpeechError) -> None:
        self._failure = self._failure or failure
        for utterance in self._ledger.ended:
            utterance.flushed.set()
            utterance.finished.set()

    async def _run(self) -> None:
        try:
            options = read_options(self._secrets)
            self._ledger.replay_bytes = span(options.replay_s)
            client = await asyncio.to_thread(new_client, self._secrets)
            await self._stay_connected(client, options)
        except Exception as error:
            self._fail(_explain(error))

    async def _stay_connected(self, client: AsyncDeepgramClient, options: Options) -> None:
        while True:
            try:
                await self._stream(client, options)
            except Exception as error:
                if not _explain(error).passing or self._attempts >= options.most_attempts:
                    raise
            self._drops += 1
            self._ledger.rewind()
            wait_s = min(2**self._attempts // 2, options.longest_wait_s)
            self._attempts += 1
            await self._clock.sleep(wait_s)

    async def _stream(self, client: AsyncDeepgramClient, options: Options) -> None:
        """Always ends by raising."""
        opener = client.listen.v1.connect(
            model=options.model,
            language=options.language,
            encoding="linear16",
            sample_rate=HEARING_RATE,
            channels=1,
            punctuate="true",
            interim_results="true",
            endpointing=300,
            mip_opt_out="true",
            keyterm=options.keyterms(self._names),
        )
        async with AsyncExitStack() as stack:
            async with self._clock.timeout(CONNECT_S):
                socket = await stack.enter_async_context(opener)
            origin = self._ledger.rewind()
            sending = Tasks()
            stack.push_async_callback(sending.cancel)
            sending.start(self._send(socket, options.keep_alive_s), "Deepgram audio")
            async for message in socket:
                if isinstance(message, ListenV1Results):
                    self._record(message, origin)
        raise DEEPGRAM.trouble("dropped the connection")

    async def _send(self, socket: AsyncV1SocketClient, keep_alive_s: float) -> None:
        has_sent_audio = False
        # The reader meets the same close, and reports it.
        with suppress(ConnectionClosed):
            while True:
                match self._ledger.take_unsent():
                    case bytes() as audio:
                        await socket.send_media(audio)
                        has_sent_audio = True
                    case Utterance() as utterance:
                        utterance.flushed.set()
                        await socket.send_finalize()
                    case None if await self._stays_idle(keep_alive_s):
                        await socket.send_keep_alive()
                        self._attempts = 0
                        # Keep-alives hold a socket open only once it has carried some audio.
                        if not has_sent_audio:
                            self.feed(_SILENCE)

    async def _stays_idle(self, seconds: float) -> bool:
        self._has_news.clear()
        with suppress(TimeoutError):
            async with self._clock.timeout(seconds):
                await self._has_news.wait()
                return False
        return True

    def _record(self, result: ListenV1Results, origin: int) -> None:
        words = [
            Word(
                word.punctuated_word or word.word,
                origin + span(word.start),
                origin + span(word.end),
            )
            for best in result.channel.alternatives[:1]
            for word in best.words
        ]
        before = self._ledger.current.text
        end = origin + span(result.start + result.duration)
        final = bool(result.is_final)
        self._ledger.record(words, end, final=final, flushed=bool(result.from_finalize))
        # Connecting proves little: a socket that opens and drops at once must not loop for ever.
        if final:
            self._attempts = 0
        if self._ledger.current.text != before:
            self._on_interim(self._ledger.current.text)


def _explain(error: Exception) -> SpeechError:
    code = error.rcvd.code if isinstance(error, ConnectionClosed) and error.rcvd else 0
    if code == 1008 or code >= 4000:
        return SpeechError(f"Deepgram ended the stream with code {code}; check {DEEPGRAM.choices}")
    return DEEPGRAM.explain(error)
