"""Deepgram's live transcription of one speaker, carried across dropped sockets."""

import asyncio
import math
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass

from deepgram import AsyncDeepgramClient, DeepgramClientEnvironment
from deepgram.core.api_error import ApiError
from deepgram.listen.v1 import client as listening
from deepgram.listen.v1.socket_client import AsyncV1SocketClient
from deepgram.listen.v1.types import ListenV1Results
from deepgram.types import ListenV1Response
from httpx import AsyncClient
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.speech import HEARING_RATE, SpeechError
from familiar_engine.domain.tasks import Tasks
from familiar_engine.providers.speech.deepgram_ledger import Ledger, Utterance, Word, span
from familiar_engine.providers.speech.service import CONNECT_S, Service, socket_options, tls_context

DEEPGRAM = Service(
    "Deepgram", ("DEEPGRAM_API_KEY",), "DEEPGRAM_BASE_URL", "DEEPGRAM_MODEL and DEEPGRAM_LANGUAGE"
)
FINALIZE_REPLY_S = 1.25
FINALIZE_LIMIT_S = 4.5
_RECORDING_LIMIT_S = 20
# Deepgram refuses a stream whose keyterms pass 500 tokens, and a token is at least a byte.
_KEYTERM_BYTES = 500
_RUN_UP = span(0.15)  # Its word timings are rough.
_MOST_TAKEN_BACK = span(1.5)


def _open_socket(url: str, extra_headers: dict[str, str]) -> connect:
    return connect(url, additional_headers=extra_headers, **socket_options(url))


# The SDK takes no TLS context, and would read the certificates on the loop for every socket.
vars(listening)["websockets_client_connect"] = _open_socket


@dataclass(frozen=True, slots=True)
class _Options:
    model: str
    language: str
    replay_s: float
    keep_alive_s: float
    most_attempts: float
    longest_wait_s: float


class DeepgramRecogniser:
    """Once it has raised an error that is not `passing`, it stays failed."""

    def __init__(
        self,
        secrets: Secrets,
        clock: Clock,
        on_interim: Callable[[str], None],
        keyterms: Sequence[str] = (),
    ) -> None:
        self._secrets = secrets
        self._clock = clock
        self._on_interim = on_interim
        self._keyterms = _fitting(keyterms)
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
            options = _read_options(self._secrets)
            self._ledger.replay_bytes = span(options.replay_s)
            client = await asyncio.to_thread(_client, self._secrets)
            await self._stay_connected(client, options)
        except Exception as error:
            self._fail(_explain(error))

    async def _stay_connected(self, client: AsyncDeepgramClient, options: _Options) -> None:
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

    async def _stream(self, client: AsyncDeepgramClient, options: _Options) -> None:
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
            keyterm=self._keyterms if options.model.startswith("nova-3") else None,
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
        # The reader meets the same close, and reports it.
        with suppress(ConnectionClosed):
            while True:
                match self._ledger.take_unsent():
                    case bytes() as audio:
                        await socket.send_media(audio)
                    case Utterance() as utterance:
                        utterance.flushed.set()
                        await socket.send_finalize()
                    case None:
                        await self._idle(socket, keep_alive_s)

    async def _idle(self, socket: AsyncV1SocketClient, keep_alive_s: float) -> None:
        self._has_news.clear()
        try:
            async with self._clock.timeout(keep_alive_s):
                await self._has_news.wait()
        except TimeoutError:
            await socket.send_keep_alive()
            self._attempts = 0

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


async def transcribe_file(secrets: Secrets, file: bytes, keyterms: Sequence[str]) -> str:
    """A whole recording at once. A live socket takes audio little faster than it is spoken."""
    options = _read_options(secrets)
    try:
        async with await asyncio.to_thread(lambda: AsyncClient(verify=tls_context())) as http:
            client = await asyncio.to_thread(_client, secrets, http)
            media = await asyncio.to_thread(lambda: client.listen.v1.media)
            heard = await media.transcribe_file(
                request=file,
                model=options.model,
                language=options.language,
                punctuate=True,
                mip_opt_out=True,
                keyterm=_fitting(keyterms) if options.model.startswith("nova-3") else None,
                request_options={"max_retries": 0, "timeout_in_seconds": _RECORDING_LIMIT_S},
            )
        assert isinstance(heard, ListenV1Response)  # The other kind answers a callback.
        best = [each.alternatives[0] for each in heard.results.channels if each.alternatives]
        return " ".join(each.transcript or "" for each in best).strip()
    except ApiError as error:
        raise DEEPGRAM.refusal(error.status_code or 500) from None
    except Exception as error:
        raise DEEPGRAM.explain(error) from None


def _client(secrets: Secrets, http: AsyncClient | None = None) -> AsyncDeepgramClient:
    usual = DeepgramClientEnvironment.PRODUCTION
    environment = DeepgramClientEnvironment(
        base=DEEPGRAM.address(secrets, "http") or usual.base,
        production=DEEPGRAM.address(secrets, "ws") or usual.production,
        agent=usual.agent,
        agent_rest=usual.agent_rest,
    )
    client = AsyncDeepgramClient(
        api_key=DEEPGRAM.key(secrets),
        environment=environment,
        httpx_client=http or AsyncClient(verify=tls_context()),
    )
    # The first use imports modules, which should happen in this thread too.
    _ = client.listen.v1
    return client


def _read_options(secrets: Secrets) -> _Options:
    return _Options(
        model=secrets.get("DEEPGRAM_MODEL") or "nova-3",
        language=secrets.get("DEEPGRAM_LANGUAGE") or "en",
        replay_s=_number(secrets, "DEEPGRAM_REPLAY_BUFFER_S", 5, 0, 600),
        keep_alive_s=_number(secrets, "DEEPGRAM_KEEPALIVE_INTERVAL_S", 3, 0.01, 10),
        most_attempts=_number(secrets, "DEEPGRAM_RECONNECT_MAX_ATTEMPTS", 5, 0, 1000, int),
        longest_wait_s=_number(secrets, "DEEPGRAM_RECONNECT_BACKOFF_CAP_S", 16, 0, 600),
    )


def _number(
    secrets: Secrets,
    name: str,
    default: int,
    low: float,
    high: float,
    kind: Callable[[str], float] = float,
) -> float:
    try:
        value = kind(secrets.get(name) or str(default))
    except ValueError:
        value = math.nan
    if not low <= value <= high:
        number = "a number" if kind is float else "a whole number"
        raise SpeechError(f"Deepgram needs {number} from {low} to {high} in {name}")
    return value


def _fitting(keyterms: Sequence[str]) -> list[str]:
    kept, size = [], 0
    for term in dict.fromkeys(filter(None, map(str.strip, keyterms))):
        size += len(term.encode(errors="replace")) + 1
        if size <= _KEYTERM_BYTES:
            kept.append(term)
    return kept


def _explain(error: Exception) -> SpeechError:
    code = error.rcvd.code if isinstance(error, ConnectionClosed) and error.rcvd else 0
    if code == 1008 or code >= 4000:
        return SpeechError(f"Deepgram ended the stream with code {code}; check {DEEPGRAM.choices}")
    return DEEPGRAM.explain(error)
