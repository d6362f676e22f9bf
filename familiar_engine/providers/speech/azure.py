"""Azure's voices. Its SDK is native code that blocks, and calls back from threads of its own."""

import asyncio
import html
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import azure.cognitiveservices.speech as sdk

from familiar_engine.config.secrets import Secrets
from familiar_engine.config.voice_settings import TtsSettings
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.speech import SpeechError
from familiar_engine.providers.speech.choice import KEY_NAMES
from familiar_engine.providers.speech.hosted_voice import HostedVoice, Piece
from familiar_engine.providers.speech.service import CONNECT_S, Service

AZURE = Service(
    "Azure",
    KEY_NAMES["azure"],
    "AZURE_SPEECH_ENDPOINT",
    "tts.azure_voice and AZURE_SPEECH_REGION",
)
_TICKS_PER_S = 10_000_000
_NOT_IN_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_LOCALE = re.compile(r"[a-z]{2,3}-[A-Z]{2}(?=-)")


class _Synthesizer:
    """One connection. A thread of its own makes every call to the SDK, in the order asked."""

    def __init__(self, secrets: Secrets) -> None:
        self.piece: Piece | None = None
        self._loop = asyncio.get_running_loop()
        self._thread = ThreadPoolExecutor(1, "azure-speech")
        self._ended = asyncio.Event()
        self._finished_id = ""
        self._native: Any = None
        self._connection: Any = None
        self._speaking: Any = None
        self.opened = self._call(self._open, secrets)

    async def say(self, ssml: str, piece: Piece) -> None:
        self.piece = piece
        self._ended.clear()
        await self._call(self._start, ssml)
        await self._ended.wait()
        self._finished_id = await self._call(self._finish)
        self.piece = None

    def retire(self) -> asyncio.Future[None]:
        self.piece = None
        released = self._call(self._release)
        self._thread.shutdown(wait=False)
        return asyncio.shield(released)

    def _call(self, work: Callable[..., Any], *arguments: object) -> asyncio.Future[Any]:
        return self._loop.run_in_executor(self._thread, work, *arguments)

    def _open(self, secrets: Secrets) -> None:
        self._native = sdk.SpeechSynthesizer(_config(secrets), audio_config=None)
        self._native.synthesizing.connect(self._on_audio)
        self._native.synthesis_word_boundary.connect(self._on_word)
        self._native.synthesis_completed.connect(self._on_end)
        self._native.synthesis_canceled.connect(self._on_end)
        self._connection = sdk.Connection.from_speech_synthesizer(self._native)
        # This only begins connecting. A failure shows when the first piece is spoken.
        self._connection.open(True)

    def _start(self, ssml: str) -> None:
        self._speaking = self._native.speak_ssml_async(ssml)

    def _finish(self) -> str:
        speaking, self._speaking = self._speaking, None
        result = speaking.get()
        if result.reason != sdk.ResultReason.SynthesizingAudioCompleted:
            raise _failure(result.cancellation_details.error_code)
        return str(result.result_id)

    def _release(self) -> None:
        with suppress(RuntimeError):
            if self._speaking:
                self._native.stop_speaking()
                self._speaking.get()
            if self._connection:
                self._connection.close()
        # Their destructors wait for native threads, so they must run here and not on the loop.
        self._speaking = self._connection = self._native = None

    def _on_audio(self, event: Any) -> None:
        self._post(self._take_audio, event.result.audio_data)

    def _on_word(self, event: Any) -> None:
        if event.boundary_type == sdk.SpeechSynthesisBoundaryType.Word:
            self._post(self._take_word, event.result_id, event.text, event.audio_offset)

    def _on_end(self, _: object) -> None:
        self._post(self._ended.set)

    def _post(self, take: Callable[..., None], *arguments: object) -> None:
        # The loop may have closed.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(take, *arguments)

    def _take_audio(self, audio: bytes) -> None:
        if self.piece:
            self.piece.add_audio(audio)

    def _take_word(self, result_id: str, word: str, ticks: int) -> None:
        # Words come on another thread than audio, so one could trail its piece's end.
        if self.piece and result_id != self._finished_id:
            self.piece.add_word(html.unescape(word), ticks / _TICKS_PER_S)


class AzureVoice(HostedVoice):
    service = AZURE

    def __init__(self, settings: TtsSettings, secrets: Secrets, clock: Clock) -> None:
        super().__init__(settings, secrets, clock)
        self._synthesizer: _Synthesizer | None = None
        self._releases: set[asyncio.Future[None]] = set()

    async def _connect(self) -> None:
        self._synthesizer = self._synthesizer or _Synthesizer(self._secrets)
        try:
            await asyncio.shield(self._synthesizer.opened)
        except Exception:
            self._retire()
            raise

    async def _synthesize(self, piece: Piece) -> None:
        assert self._synthesizer
        try:
            await self._synthesizer.say(_ssml(piece.text, self._settings.azure_voice), piece)
        except asyncio.CancelledError:
            # Stopping closes the socket. A new synthesizer also cannot hear the old one's events.
            self._retire()
            if not self._closing:
                self._tasks.start(self._connect_again(), "Azure connection")
            raise
        except Exception:
            self._retire()
            raise

    async def _connect_again(self) -> None:
        # The next piece meets the same failure, and reports it.
        with suppress(SpeechError):
            await self.warm_up()

    def _retire(self) -> None:
        if synthesizer := self._synthesizer:
            self._synthesizer = None
            released = synthesizer.retire()
            self._releases.add(released)
            released.add_done_callback(self._releases.discard)

    async def _disconnect(self) -> None:
        self._retire()
        if self._releases:
            with suppress(TimeoutError):
                async with self._clock.timeout(CONNECT_S):
                    await asyncio.wait(self._releases)


def _config(secrets: Secrets) -> Any:
    key = AZURE.key(secrets)
    # The portal shows "East US" for the region eastus.
    region = (secrets.get("AZURE_SPEECH_REGION") or "").replace(" ", "").lower()
    # The portal gives an https address, from which the SDK finds its socket by itself.
    if endpoint := AZURE.address(secrets):
        config = sdk.SpeechConfig(subscription=key, endpoint=endpoint)
    elif re.fullmatch("[a-z0-9]+", region):
        config = sdk.SpeechConfig(subscription=key, region=region)
    else:
        raise SpeechError("Azure needs its key's region, such as eastus, in AZURE_SPEECH_REGION")
    config.set_speech_synthesis_output_format(sdk.SpeechSynthesisOutputFormat.Raw48Khz16BitMonoPcm)
    config.set_property_by_name("SPEECH-TelemetryDataEnabled", "false")
    config.set_property_by_name("SpeechSynthesis_MaxRetryTimes", "0")
    return config


def _ssml(text: str, voice: str) -> str:
    locale = found[0] if (found := _LOCALE.match(voice)) else "en-US"
    ssml = (
        f'<speak version="1.0" xmlns="http://www.w3.org/2001/10/synthesis" xml:lang="{locale}">'
        f"<voice name={quoteattr(voice)}>{escape(text)}</voice></speak>"
    )
    return _NOT_IN_XML.sub(" ", ssml)


def _failure(code: Any) -> SpeechError:
    match code.name:
        case "AuthenticationFailure" | "Forbidden":
            return SpeechError("Azure refused the key; check AZURE_SPEECH_KEY and its region")
        case "BadRequest":
            return AZURE.refusal(400)
        case "TooManyRequests":
            return AZURE.refusal(429)
        case "ConnectionFailure":
            return AZURE.trouble("cannot be reached or dropped the connection")
        case "ServiceTimeout":
            return AZURE.explain(TimeoutError())
    return SpeechError("Azure's service failed; try later", passing=True)
