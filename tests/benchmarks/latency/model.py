"""A chat model that takes 350 ms, and then writes 60 tokens a second: a word or a mark each."""

import asyncio
import json
import math
import re
import time
from itertools import takewhile

from aiohttp import web

from tests.benchmarks.latency.script import MISHEARD_REPLY, words_of
from tests.standins.openai import SIDE_MODEL, OpenAIStandIn

FIRST_TOKEN_S, TOKEN_S = 0.35, 1 / 60
_SIDE_REPLY = "Nothing of note."


class Model(OpenAIStandIn):
    """Gives a scene's reply only to a prompt that has the line's last word: guessing gains nothing.

    Its pace does not depend on the prompt's length.
    """

    def __init__(self, timeline):
        super().__init__()
        self.prompt = ""
        self._timeline = timeline
        self.expect(None, math.inf)

    def expect(self, scene, last_word_at):
        self._scene, self._last_word_at = scene, last_word_at

    async def _chat(self, request):
        received_at = time.perf_counter()
        body = await request.json()
        name = "side model" if body["model"] == SIDE_MODEL else "model"
        reply, detail = (_SIDE_REPLY, "") if name != "model" else self._choose(body["messages"])
        self._timeline.note(f"{name} request", detail)
        try:
            return await self._write(request, body, reply, received_at + FIRST_TOKEN_S)
        except (asyncio.CancelledError, ConnectionError):
            self._timeline.note(f"{name} cancelled")
            raise

    def _choose(self, messages):
        self.prompt = "\n".join(map(_text, messages))
        unanswered = [*takewhile(lambda each: each["role"] != "assistant", reversed(messages))]
        heard = words_of(" ".join(_text(each) for each in unanswered[::-1]))
        if time.perf_counter() < self._last_word_at:
            return MISHEARD_REPLY, "without the last word"
        said = words_of(self._scene.text)
        if said[-1] not in heard:
            return MISHEARD_REPLY, "without the last word"
        is_whole = _without_fillers(said) in _without_fillers(heard)
        return self._scene.reply, "with every word" if is_whole else "with a word wrong"

    async def _write(self, request, body, reply, due):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})

        async def send(delta=None, finish_reason=None, **fields):
            choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
            chunk = {"id": "gen-1", "object": "chat.completion.chunk", "created": 1}
            chunk |= {"model": body["model"], "choices": [] if delta is None else [choice]}
            await response.write(f"data: {json.dumps(chunk | fields)}\n\n".encode())

        await response.prepare(request)
        tokens = re.findall(r"\s*[\w']+|\S", reply)
        for index, token in enumerate(tokens):
            await asyncio.sleep(due + index * TOKEN_S - time.perf_counter())
            await send({"role": "assistant", "content": token})
        await send({}, "stop")
        if body.get("stream_options", {}).get("include_usage"):
            read = sum(len(_text(each)) for each in body["messages"]) // 4
            counts = {"prompt_tokens": read, "completion_tokens": len(tokens)}
            await send(usage=counts | {"total_tokens": read + len(tokens), "cost": 0.0001})
        await response.write(b"data: [DONE]\n\n")
        return response


def _without_fillers(words):
    return "".join(f" {word} " for word in words if word not in ("um", "uh"))


def _text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else " ".join(p.get("text", "") for p in content)
