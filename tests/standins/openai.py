"""An OpenAI-style chat endpoint with OpenRouter's additions, and scripted ways to fail."""

import asyncio
import json
import re
import time
from collections import deque
from dataclasses import dataclass, field

from aiohttp import web

from tests.standins.server import LoopbackServer

KEY = "sk-or-v1-0123456789abcdef-marked-key"
SIDE_MODEL = "mistralai/mistral-small-2603"
ROLES = {"system", "user", "assistant", "tool"}
THOUGHT = {"type": "reasoning.text", "index": 0, "text": "Let me roll.", "signature": "c2ln"}
SEAL = {"type": "reasoning.encrypted", "index": 1, "data": "c2VhbA=="}


@dataclass
class Say:
    """Streams `text` a word at a time. With `hold`, it waits for that after some words."""

    text: str
    hold: asyncio.Event | None = None
    held_after: int = 2
    finish_reason: str = "stop"
    calls: tuple = ()


def calling(name, saying="", **arguments):
    return Say(saying, finish_reason="tool_calls", calls=((name, json.dumps(arguments)),))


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
    port: int = 0

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def text(self):
        return "\n".join(_words_of(message) for message in self.messages)

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]

    @property
    def results(self):
        return [message["content"] for message in self.messages if message["role"] == "tool"]

    @property
    def pictures(self):
        return [
            part["image_url"]["url"]
            for message in self.messages
            for part in _parts_of(message)
            if part["type"] == "image_url"
        ]


def _parts_of(message):
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _words_of(message):
    return "".join(part.get("text", "") for part in _parts_of(message))


class OpenAIStandIn(LoopbackServer):
    """OpenRouter, which wants KEY, is at `openrouter_base`; a keyless server is at `local_base`."""

    def __init__(self):
        self.requests = []
        # The side slots' default model keeps apart, so that a test of replies need not count it.
        self.side_requests = []
        self.side = lambda request: request.messages[-1]["content"]
        self.takes_tools = True
        self.takes_pictures = True
        self.reasons_first = False
        self.counts_tokens = True
        self.paths = []
        self.default = Say("The lamp is lit.")
        self.models = ["llama3:8b", "qwen3:4b"]
        self.first_token_s = 0
        self.token_s = 0
        self.in_flight = 0
        self.most_in_flight = 0
        self._script = deque()

    def script(self, *steps):
        """What the next requests get, in order. A string is said, and a function is asked."""
        self._script.extend(Say(step) if isinstance(step, str) else step for step in steps)

    @property
    def openrouter_base(self):
        return f"{self.url}/api/v1"

    @property
    def local_base(self):
        return f"{self.url}/v1"

    def application(self):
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
        return app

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
        received_at, port = time.perf_counter(), request.transport.get_extra_info("peername")[1]
        body = await request.json()
        received = Request(body, dict(request.headers), received_at, port)
        is_side = body.get("model") == SIDE_MODEL
        (self.side_requests if is_side else self.requests).append(received)
        is_openrouter = request.path.startswith("/api/")
        if refusal := (is_openrouter and _check_key(request)) or _check_body(body):
            return refusal
        if received.tools and not self.takes_tools:
            return _error(404, "No endpoints found that support tool use.")
        if received.pictures and not self.takes_pictures:
            return _error(404, "No endpoints found that support image input")
        callers = [each for each in received.messages if each.get("tool_calls")]
        if self.reasons_first and any(
            e.get("reasoning_details") != [THOUGHT, SEAL] for e in callers
        ):
            return _error(400, "Function call is missing a thought_signature")
        step = self.side if is_side else self._script.popleft() if self._script else self.default
        step = step(received) if callable(step) else step
        step = Say(step) if isinstance(step, str) else step
        if isinstance(step, Refuse):
            return _error(step.status, step.message, step.headers)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            if isinstance(step, Hang):
                await asyncio.Event().wait()
            await asyncio.sleep(self.first_token_s)
            if not self.counts_tokens:
                body = body | {"stream_options": {}}
            return await _stream(
                request, body, step, is_openrouter, self.token_s, self.reasons_first
            )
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
    unanswered = set()
    for each in body["messages"]:
        if each["role"] not in ROLES or not (each.get("content") or each.get("tool_calls")):
            return _error(400, "every message needs a known role and some content")
        if (each.get("tool_call_id") not in unanswered) if each["role"] == "tool" else unanswered:
            return _error(400, "each call must be followed by its own result")
        unanswered -= {each.get("tool_call_id")}
        unanswered |= {call["id"] for call in each.get("tool_calls", [])}
    return None


async def _stream(request, body, step, is_openrouter, token_s, reasons_first=False):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)

    async def send(**fields):
        chunk = {"id": "gen-1", "object": "chat.completion.chunk", "created": 1, **fields}
        await response.write(f"data: {json.dumps({'model': body['model'], **chunk})}\n\n".encode())

    def choice(delta, finish_reason=None):
        return [{"index": 0, "delta": delta, "finish_reason": finish_reason}]

    if is_openrouter:
        await response.write(b": OPENROUTER PROCESSING\n\n")
    if reasons_first:
        fragments = [THOUGHT | {"text": text, "signature": None} for text in ("Let me", " roll.")]
        for fragment in (*fragments, THOUGHT | {"text": ""}, SEAL):
            await send(choices=choice({"content": "", "reasoning_details": [fragment]}))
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
    for index, (name, arguments) in enumerate(step.calls):
        opening = {"id": f"call_{time.perf_counter_ns()}", "type": "function"}
        deltas = [opening | {"function": {"name": name, "arguments": ""}}]
        deltas += [{"function": {"arguments": part}} for part in re.findall(".{1,16}", arguments)]
        for delta in deltas:
            await send(choices=choice({"tool_calls": [{"index": index, **delta}]}))
    await send(choices=choice({}, step.finish_reason))
    if body.get("stream_options", {}).get("include_usage"):
        prompt_tokens = sum(len(_words_of(each)) for each in body["messages"]) // 4
        usage = {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": len(words),
            "total_tokens": prompt_tokens + len(words),
        }
        await send(choices=[], usage=usage | ({"cost": 0.0012} if is_openrouter else {}))
    await response.write(b"data: [DONE]\n\n")
    return response
