"""Gemini's voices, which stream 24 kHz audio and give no word timings."""

import asyncio
import importlib
import re
from contextlib import suppress

import httpx
import numpy as np
import soxr
from google import genai
from google.genai import errors, types

from familiar_engine.config.secrets import Secrets
from familiar_engine.config.voice_settings import TtsSettings
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.speech import SPEAKING_RATE, SpeechError, WordMark
from familiar_engine.providers.speech.choice import KEY_NAMES
from familiar_engine.providers.speech.gemini_direction import AUDIO_TAG, directed
from familiar_engine.providers.speech.hosted_voice import HostedVoice, Piece, has_words
from familiar_engine.providers.speech.service import Service, tls_context

GEMINI = Service(
    "Gemini",
    KEY_NAMES["gemini"],
    "GEMINI_BASE_URL",
    "tts.gemini_voice and tts.gemini_model",
)
_ADDRESS = "https://generativelanguage.googleapis.com"
_RATE = 24_000
_IDLE_SOCKET_S = 120


class _Upsampler:
    def __init__(self) -> None:
        self.length_s = 0.0
        self._stream = soxr.ResampleStream(_RATE, SPEAKING_RATE, 1, dtype="int16")
        self._half_sample = b""

    def convert(self, audio: bytes, *, last: bool = False) -> bytes:
        audio = self._half_sample + audio
        samples = np.frombuffer(audio, np.int16, len(audio) // 2)
        self._half_sample = audio[samples.nbytes :]
        self.length_s += len(samples) / _RATE
        return bytes(self._stream.resample_chunk(samples, last=last).tobytes())


class GeminiVoice(HostedVoice):
    service = GEMINI

    def __init__(self, settings: TtsSettings, secrets: Secrets, clock: Clock) -> None:
        super().__init__(settings, secrets, clock)
        self._client: genai.Client | None = None
        self._http: httpx.AsyncClient | None = None

    async def _connect(self) -> None:
        if not self._client:
            self._client, self._http = await asyncio.to_thread(_clients, self._secrets)

    async def _warm(self) -> None:
        await self._connect()
        assert self._client
        # A free request, which leaves a connection open.
        await self._client.aio.models.get(model=self._settings.gemini_model)

    async def _synthesize(self, piece: Piece) -> None:
        assert self._client
        part = directed(piece.text, self._settings)
        if not part.text:
            return
        replies = await self._client.aio.models.generate_content_stream(
            model=self._settings.gemini_model,
            contents=types.Content(role="user", parts=[part]),
            config=_request_config(self._settings.gemini_voice),
        )
        upsampler = _Upsampler()
        async for reply in replies:
            piece.add_audio(upsampler.convert(_audio_in(reply)))
        if not upsampler.length_s:
            raise SpeechError("Gemini answered with no audio; try again", passing=True)
        piece.add_audio(upsampler.convert(b"", last=True))
        for mark in _spread_evenly(piece.text, upsampler.length_s):
            piece.made.put_nowait(mark)

    def _explain(self, error: Exception) -> SpeechError:
        if not isinstance(error, errors.APIError):
            return super()._explain(error)
        # Google reports a bad key as a bad request.
        return GEMINI.refusal(401 if "API_KEY_" in str(error.details) else error.code or 500)

    async def _disconnect(self) -> None:
        client, http = self._client, self._http
        self._client = self._http = None
        if client and http:
            client.close()
            await http.aclose()


def _clients(secrets: Secrets) -> tuple[genai.Client, httpx.AsyncClient]:
    key = GEMINI.key(secrets)
    address = GEMINI.address(secrets, "http") or _ADDRESS
    # Left to choose, the SDK takes aiohttp, and then sleeps for up to ten seconds and retries.
    http = httpx.AsyncClient(
        verify=tls_context(), limits=httpx.Limits(keepalive_expiry=_IDLE_SOCKET_S)
    )
    # Preview models are served only by v1beta.
    options = types.HttpOptions(
        base_url=address,
        api_version="v1beta",
        httpx_async_client=http,
        client_args={"verify": tls_context()},
        async_client_args={"verify": tls_context(), "ssl": tls_context()},
    )
    _do_lazy_work()
    return genai.Client(vertexai=False, api_key=key, http_options=options), http


def _do_lazy_work() -> None:
    """The SDK would build its schemas, and httpx import its backend, on the loop at first use."""
    with suppress(ImportError):
        importlib.import_module("anyio._backends._asyncio")
    for schema in (
        types._GenerateContentParameters,
        types.GenerateContentConfig,
        types.GenerateContentResponse,
        types.Content,
        types.Part,
        types.Model,
    ):
        schema.model_rebuild()


def _request_config(voice: str) -> types.GenerateContentConfig:
    # The id of a voice that was designed or copied is no prebuilt name.
    chosen = (
        types.VoiceConfig(voice=voice)
        if voice.startswith(("voice_", "voicekey_"))
        else types.VoiceConfig(prebuilt_voice_config=types.PrebuiltVoiceConfig(voice_name=voice))
    )
    return types.GenerateContentConfig(
        response_modalities=["AUDIO"],
        speech_config=types.SpeechConfig(voice_config=chosen),
        automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
    )


def _audio_in(reply: types.GenerateContentResponse) -> bytes:
    reason = reply.candidates[0].finish_reason if reply.candidates else None
    blocked = reply.prompt_feedback and reply.prompt_feedback.block_reason
    if blocked or reason not in (None, types.FinishReason.STOP):
        raise SpeechError("Gemini would not say that; try other words", passing=True)
    return b"".join(part.inline_data.data or b"" for part in reply.parts or () if part.inline_data)


def _spread_evenly(text: str, length_s: float) -> list[WordMark]:
    spoken = AUDIO_TAG.sub(lambda tag: " " * len(tag[0]), text)
    words = [word for word in re.finditer(r"\S+", spoken) if has_words(word[0])]
    return [WordMark(word.start(), length_s * n / len(words)) for n, word in enumerate(words)]
