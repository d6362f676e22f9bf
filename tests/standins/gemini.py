"""Gemini's streamed generation, for its speech models."""

import base64
import json
import re
from contextlib import suppress

from aiohttp import web

from tests.standins.tones import ToneVoice

KEY = "AIza0123456789abcdef0123456789-marked-key"
PROMPTED_MODELS = ("gemini-2.5-flash-preview-tts", "gemini-3.1-flash-tts-preview")
VERBATIM_MODELS = ("gemini-3.8-flash-lite-tts", "gemini-3.8-flash-tts")


class GeminiStandIn(ToneVoice):
    """`texts` holds each transcript, tags included. `fail_next` also takes "blocked" and "mute".

    A verbatim model speaks all that it is given except tags in angle brackets. A prompted one
    leaves out its direction and tags in square brackets.
    """

    def __init__(self):
        super().__init__()
        self.streaming = 0
        self._peers = set()

    @property
    def environment(self):
        return {"GEMINI_API_KEY": KEY, "GEMINI_BASE_URL": self.url}

    def routes(self):
        return [
            web.post("/v1beta/models/{model}:streamGenerateContent", self._generate),
            web.get("/v1beta/models/{model}", self._describe),
        ]

    def _admit(self, request):
        self._peers.add(request.transport.get_extra_info("peername"))
        self.connections = len(self._peers)
        if request.headers.get("x-goog-api-key") != KEY:
            return _error(400, "API key not valid.", [{"reason": "API_KEY_INVALID"}])
        if request.match_info["model"] not in PROMPTED_MODELS + VERBATIM_MODELS:
            return _error(404, "No such model.")
        return None

    async def _describe(self, request):
        name = f"models/{request.match_info['model']}"
        return self._admit(request) or web.json_response({"name": name})

    async def _generate(self, request):
        if refusal := self._admit(request):
            return refusal
        body = await request.json()
        self.requests.append(body)
        (part,) = body["contents"][0]["parts"]
        prompted = request.match_info["model"] in PROMPTED_MODELS
        text = part["text"].split("transcript:\n", 1)[-1] if prompted else part["text"]
        self.texts.append(text)
        config = body.get("generationConfig", {})
        wants_speech = config.get("responseModalities") == ["AUDIO"] and "speechConfig" in config
        valid = wants_speech and not (prompted and "speechMetadata" in part)
        failure = self._take_failure() if valid else 400
        if isinstance(failure, int):
            return _error(failure, f"Could not say: {text}")
        spoken = re.sub(r"\[.*?\]" if prompted else "<.*?>", " ", text)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        self.streaming += 1
        try:
            with suppress(ConnectionResetError):
                await self._stream(request, response, spoken, failure)
        finally:
            self.streaming -= 1
        return response

    async def _stream(self, request, response, text, failure):
        async def send(**candidate):
            await response.write(f"data: {json.dumps({'candidates': [candidate]})}\n\n".encode())

        if failure not in ("blocked", "mute"):
            async for _, _, tone in self._perform(text, 24_000, request, failure):
                data = base64.b64encode(tone).decode()
                audio = {"mimeType": "audio/L16;codec=pcm;rate=24000", "data": data}
                await send(content={"role": "model", "parts": [{"inlineData": audio}]})
        await send(finishReason="PROHIBITED_CONTENT" if failure == "blocked" else "STOP")


def _error(status, message, details=()):
    error = {"code": status, "message": message, "details": details}
    return web.json_response({"error": error}, status=status)
