"""An OpenAI-style chat endpoint with OpenRouter's additions, and scripted ways to fail."""

import asyncio
import json
import re
import time
from collections import deque
from dataclasses import dataclass, field

from aiohttp import web

KEY = "sk-or-v1-0123456789abcdef-marked-key"
SIDE_MODEL = "mistralai/mistral-small-2603"
ROLES = {"system", "user", "assistant"}


@dataclass
class Say:
    """Streams `text` a word at a time. With `hold`, it waits for that after some words."""

    text: str
    hold: asyncio.Event | None = None
    held_after: int = 2
    finish_reason: str = "stop"


@dataclass
class Refuse:
    status: int
    message: str = "refused"
    headers: dict = field(default_factory=dict)


@dataclass
class CutShort:
    """Streams `text`, then ends with no finish: by "reset", by a clean "close", or an "error"."""

    text: str
    how: str = "reset"


@dataclass
class Hang:
    """Accepts the request and never answers."""


@dataclass
class Request:
    body: dict
    headers: dict
    received_at: float

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def text(self):
        return "\n".join(message["content"] for message in self.messages)


class OpenAIStandIn:
    """OpenRouter, which wants KEY, is at `openrouter_base`; a keyless server is at `local_base`."""

    def __init__(self):
        self.requests = []
        # The side slots' default model keeps apart, so that a test of replies need not count it.
        self.side_requests = []
        self.side = lambda request: request.messages[-1]["content"]
        self.paths = []
        self.default = Say("The lamp is lit.")
        self.models = ["llama3:8b", "qwen3:4b"]
        self.first_token_s = 0
        self.token_s = 0
        self.in_flight = 0
        self.most_in_flight = 0
        self._script = deque()

    def script(self, *steps):
        """What the next requests get, in order. A plain string is said."""
        self._script.extend(Say(step) if isinstance(step, str) else step for step in steps)

    async def __aenter__(self):
        @web.middleware
        async def note_path(request, handler):
            self.paths.append(request.path)
            return await handler(request)

        app = web.Application(middlewares=[note_path], client_max_size=32 * 1024 * 1024)
        app.router.add_post("/api/chat", self._ollama_chat)
        app.router.add_post("/api/v1/chat/completions", self._chat)
        app.router.add_get("/api/v1/key", self._key)
        app.router.add_post("/v1/chat/completions", self._chat)
        app.router.add_get("/v1/models", self._list_models)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.openrouter_base = f"{self.url}/api/v1"
        self.local_base = f"{self.url}/v1"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _key(self, request):
        return _check_key(request) or web.json_response({"data": {"limit_remaining": None}})

    async def _list_models(self, _):
        return web.json_response({"object": "list", "data": [{"id": id} for id in self.models]})

    async def _ollama_chat(self, request):
        """Ollama's own protocol, which is lines of JSON."""
        body = await request.json()
        self.requests.append(Request(body, dict(request.headers), time.perf_counter()))
        lines = [
            {"message": {"role": "assistant", "content": self.default.text}, "done": False},
            {"message": {"role": "assistant", "content": ""}, "done": True, "done_reason": "stop"},
        ]
        text = "".join(json.dumps({"model": body["model"], **line}) + "\n" for line in lines)
        return web.Response(text=text, content_type="application/x-ndjson")

    async def _chat(self, request):
        received_at = time.perf_counter()
        body = await request.json()
        received = Request(body, dict(request.headers), received_at)
        is_side = body.get("model") == SIDE_MODEL
        (self.side_requests if is_side else self.requests).append(received)
        is_openrouter = request.path.startswith("/api/")
        if refusal := (is_openrouter and _check_key(request)) or _check_body(body):
            return refusal
        if is_side:
            step = self.side(received)
            step = Say(step) if isinstance(step, str) else step
        else:
            step = self._script.popleft() if self._script else self.default
        if isinstance(step, Refuse):
            return _error(step.status, step.message, step.headers)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            if isinstance(step, Hang):
                await asyncio.Event().wait()
            await asyncio.sleep(self.first_token_s)
            return await _stream(request, body, step, is_openrouter, self.token_s)
        finally:
            self.in_flight -= 1


def _error(status, message, headers=None):
    error = {"error": {"code": status, "message": message}}
    return web.json_response(error, status=status, headers=headers)


def _check_key(request):
    offered = request.headers.get("Authorization", "").removeprefix("Bearer ")
    # Some providers repeat the key that they refuse, so this one does.
    return None if offered == KEY else _error(401, f"Incorrect API key provided: {offered}")


def _check_body(body):
    if not body.get("model") or not body.get("messages") or not body.get("stream"):
        return _error(400, "model, messages and stream are required")
    if not 0 <= body.get("temperature", 1) <= 2:
        return _error(400, "temperature must be from 0 to 2")
    if any(each["role"] not in ROLES or not each["content"] for each in body["messages"]):
        return _error(400, "every message needs a known role and some content")
    return None


async def _stream(request, body, step, is_openrouter, token_s):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)

    async def send(**fields):
        chunk = {"id": "gen-1", "object": "chat.completion.chunk", "created": 1, **fields}
        await response.write(f"data: {json.dumps({'model': body['model'], **chunk})}\n\n".encode())

    def choice(delta, finish_reason=None):
        return [{"index": 0, "delta": delta, "finish_reason": finish_reason}]

    if is_openrouter:
        await response.write(b": OPENROUTER PROCESSING\n\n")
    words = re.findall(r"\s*\S+", step.text)
    for index, word in enumerate(words):
        if isinstance(step, Say) and step.hold and index == step.held_after:
            await step.hold.wait()
        await send(choices=choice({"role": "assistant", "content": word}))
        await asyncio.sleep(token_s)
    if isinstance(step, CutShort):
        if step.how == "reset":
            request.transport.close()
        elif step.how == "error":
            failure = {"code": 502, "message": "Provider disconnected"}
            await send(error=failure, choices=choice({"content": ""}, "error"))
        return response
    await send(choices=choice({}, step.finish_reason))
    if body.get("stream_options", {}).get("include_usage"):
        prompt_tokens = sum(len(each["content"]) for each in body["messages"]) // 4
        usage = {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": len(words),
            "total_tokens": prompt_tokens + len(words),
        }
        await send(choices=[], usage=usage | ({"cost": 0.0012} if is_openrouter else {}))
    await response.write(b"data: [DONE]\n\n")
    return response
