"""Cartesia's speech socket."""

import asyncio
import base64
import json
from collections import defaultdict
from functools import partial

from aiohttp import web

from tests.standins.tones import ToneVoice

KEY = "sk_car_0123456789abcdef-marked-key"


class CartesiaStandIn(ToneVoice):
    """As at Cartesia, a cancellation does not stop a piece that has begun."""

    def __init__(self):
        super().__init__()
        self.cancelled = []
        self.finished = []
        self._turns = defaultdict(asyncio.Lock)
        self._spoken_s = defaultdict(float)
        self._expired = set()

    def expire_contexts(self):
        """As happens a second after a context's last audio. More input for one is refused."""
        self._expired |= self._turns.keys()

    @property
    def environment(self):
        return {"CARTESIA_API_KEY": KEY, "CARTESIA_BASE_URL": self.url}

    def routes(self):
        return [web.get("/tts/websocket", self._accept)]

    async def _accept(self, request):
        offered = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if request.headers.get("X-API-Key", offered) != KEY:
            return web.Response(status=401, text=f"Invalid API key: {offered}")
        if "Cartesia-Version" not in request.headers:
            return web.Response(status=400, text="Cartesia-Version is required")
        return await self._serve_socket(request, partial(self._converse, request))

    async def _converse(self, request, socket, start):
        async for message in socket:
            body = json.loads(message.data)
            if body.get("cancel"):
                self.cancelled.append(body["context_id"])
            else:
                self.requests.append(body)
                self.texts.append(body.get("transcript"))
                start(self._generate(request, socket, body))

    async def _generate(self, request, socket, body):
        """The inputs of one context are spoken in order, and timed from the start of the first."""
        async with self._turns[body.get("context_id")]:
            await self._generate_one(request, socket, body)

    async def _generate_one(self, request, socket, body):
        async def reply(kind, status_code=206, **fields):
            done = kind in ("done", "error")
            head = {"type": kind, "context_id": body.get("context_id"), "done": done}
            await socket.send_json({**head, "status_code": status_code, **fields})

        is_over = body.get("context_id") in self._expired
        failure = self._take_failure() if _is_valid(body) and not is_over else 400
        text = body.get("transcript")
        if isinstance(failure, int):
            await reply("error", failure, title="Failed", message=f"Could not say: {text}")
            return
        rate = body["output_format"]["sample_rate"]
        before_s = self._spoken_s[body["context_id"]]
        self._spoken_s[body["context_id"]] += len(text.split()) * self.seconds_per_word
        async for word, start_s, tone in self._perform(text, rate, request, failure):
            await reply("chunk", data=base64.b64encode(tone).decode(), step_time=1.0)
            if body.get("add_timestamps"):
                start_s += before_s
                end_s = start_s + self.seconds_per_word
                timed = {"words": [word], "start": [start_s], "end": [end_s]}
                await reply("timestamps", word_timestamps=timed)
        # A context that is to be continued stays open.
        if not body.get("continue"):
            self._expired.add(body["context_id"])
            await reply("done", 200)
            self.finished.append(body["context_id"])


def _is_valid(body):
    form = body.get("output_format", {})
    return (
        all(body.get(name) for name in ("context_id", "voice"))
        and "transcript" in body
        and body.get("model_id", "").startswith("sonic")
        and (form.get("container"), form.get("encoding")) == ("raw", "pcm_s16le")
        and form.get("sample_rate") in (8000, 16000, 22050, 24000, 44100, 48000)
    )
