"""The only module that imports litellm. That takes seconds, so `litellm_loader` does it."""

import asyncio
import json
import logging
import warnings
from collections.abc import AsyncGenerator, Iterable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

import httpx
import litellm
from litellm.litellm_core_utils.logging_worker import GLOBAL_LOGGING_WORKER
from litellm.llms.custom_httpx.async_client_cleanup import close_litellm_async_clients
from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler, get_async_httpx_client
from litellm.types.utils import LlmProviders

from familiar_engine.config.model_names import EMBEDDED, ENDPOINT, OPENROUTER, ModelName
from familiar_engine.config.model_settings import SlotSettings
from familiar_engine.domain.calls import PromptMessage, Slot, ToolCall, Usage, estimate_tokens
from familiar_engine.domain.text import well_formed
from familiar_engine.providers.particulars import particulars
from familiar_engine.providers.reasoning import Reasoning, to_send_back
from familiar_engine.providers.requests import Request
from familiar_engine.providers.targets import Target

litellm.suppress_debug_info = True
litellm.disable_hf_tokenizer_download = True
litellm.disable_token_counter = True  # It would tokenize whole prompts on the loop.
# Before the first word it would price an answer that has not come, for a header that nobody reads.
vars(litellm.utils)["update_response_metadata"] = lambda *_, **__: None
# Its loggers write to the terminal, and quote prompts. Failures reach us as exceptions.
logging.getLogger("LiteLLM").disabled = True
# A call that is cancelled while litellm prepares it leaves one behind, which would reach the log.
warnings.filterwarnings("ignore", r"coroutine '\w+\.a\w*completion\w*' was never awaited")

# hosted_vllm is litellm's plain OpenAI-style client: it assumes nothing from a model's name.
_CLIENTS = {EMBEDDED: "hosted_vllm", ENDPOINT: "hosted_vllm", "ollama": "ollama_chat"}
_NO_LIMIT_S = 3600  # The caller times each silence itself.


async def stream(
    target: Target,
    slot: SlotSettings,
    request: Request,
    client: AsyncHTTPHandler | None = None,
) -> AsyncGenerator[str | ToolCall | Usage, None]:
    """Pieces of text ("" while the model thinks), any usage, and at the end whole tool calls."""
    response = await _send(target, slot, request, client)
    calls: dict[int, ToolCall] = {}
    reasoning, written = Reasoning(), ""
    try:
        async for chunk in response:
            if chunk.choices:
                reasoning.gather(chunk.choices[0].delta)
                _gather_calls(calls, chunk.choices[0].delta.tool_calls or ())
                written += (text := chunk.choices[0].delta.content or "")
                yield text
            if usage := getattr(chunk, "usage", None):
                yield _usage(_or_estimated(usage, request, written), target.model)
            if response.sent_stream_usage:
                break  # All that is left is a record for its loggers, and we use none.
    finally:
        await response.aclose()  # Otherwise the provider goes on generating, and billing.
    for index, call in enumerate(calls.values()):
        yield call if index else replace(call, reasoning=reasoning.sealed(target.model))


async def connect(target: Target) -> None:
    """Leaves a socket open for the next call. The request carries no key and no text."""
    if (client := _shared_client(target)) and target.api_base:
        with suppress(httpx.HTTPError, OSError):
            await client.client.options(f"{target.api_base}/chat/completions", timeout=5)


async def close() -> None:
    """Closes litellm's sockets and tasks. The next call opens new ones."""
    await GLOBAL_LOGGING_WORKER.stop(discard_pending=True)
    await close_litellm_async_clients()
    litellm.in_memory_llm_clients_cache.flush_cache()


def warm_up() -> None:
    """One call that never leaves the process, to load what a first real call would wait for."""
    chunk = {
        "id": "0",
        "created": 0,
        "model": "up",
        "choices": [{"index": 0, "delta": {"content": "."}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2, "cost": 0},
    }
    answer = httpx.Response(200, text=f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n")
    target = Target(ModelName.parse("warm/up"), "http://warm-up.invalid", "none")
    slot = SlotSettings(
        model="warm/up", temperature=1, max_tokens=1, thinking="off", fallback_model=""
    )

    async def call() -> None:
        # This loads the certificate authorities, which are then cached.
        await AsyncHTTPHandler().close()
        client = AsyncHTTPHandler(transport=httpx.MockTransport(lambda _: answer))
        request = Request(Slot.MAIN_PROSE, [PromptMessage("user", ".")])
        async for _ in stream(target, slot, request, client):
            pass
        await close()

    asyncio.run(call())


async def _send(
    target: Target, slot: SlotSettings, request: Request, client: AsyncHTTPHandler | None
) -> Any:
    return await litellm.acompletion(
        model=_litellm_name(target.model),
        messages=[_on_the_wire(each, target.model) for each in request.messages],
        api_base=target.api_base,
        # Given None, litellm would look for some key of its own choosing.
        api_key=target.api_key or ("none" if target.model.provider == ENDPOINT else None),
        stream=True,
        stream_options={"include_usage": True},
        timeout=_NO_LIMIT_S,
        max_retries=0,
        drop_params=True,
        client=client or _shared_client(target),
        **particulars(target.model, slot, request.overrides.safety),
        **_tools(request),
    )


def _on_the_wire(message: PromptMessage, model: ModelName) -> dict[str, Any]:
    sent: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.pictures:
        pictures = [{"type": "image_url", "image_url": {"url": url}} for url in message.pictures]
        sent["content"] = [{"type": "text", "text": message.content}, *pictures]
    if message.tool_calls:
        sent |= to_send_back(message.tool_calls[0].reasoning, model)
        sent["content"] = message.content or None
        sent["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": _as_json(call.arguments)},
            }
            for call in message.tool_calls
        ]
    return sent | ({"tool_call_id": message.result_of} if message.result_of else {})


def _as_json(arguments: str) -> str:
    """Providers refuse to be shown their own malformed arguments."""
    try:
        return arguments if isinstance(json.loads(arguments), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"


def _tools(request: Request) -> dict[str, Any]:
    tools = [
        {
            "type": "function",
            "function": {
                "name": tool.name,
                "description": tool.description,
                "parameters": deepcopy(tool.json_schema),  # litellm edits it for some providers.
            },
        }
        for tool in request.tools
    ]
    choice = {} if request.may_call_tools else {"tool_choice": "none"}
    return {"tools": tools, **choice} if tools else {}


def _gather_calls(calls: dict[int, ToolCall], deltas: Iterable[Any]) -> None:
    for delta in deltas:
        so_far = calls.get(delta.index) or ToolCall(f"call{len(calls):05}", "", "")
        arguments = so_far.arguments + well_formed(delta.function.arguments or "")
        name = delta.function.name or so_far.name
        calls[delta.index] = ToolCall(delta.id or so_far.id, name, arguments)


def _shared_client(target: Target) -> AsyncHTTPHandler | None:
    """Other providers' calls go through clients of their own, which litellm keeps to itself."""
    if target.model.provider not in (OPENROUTER, ENDPOINT):
        return None
    return get_async_httpx_client(LlmProviders.OPENROUTER)


def _litellm_name(model: ModelName) -> str:
    client = _CLIENTS.get(model.provider, model.provider)
    name = f"{client}/{model.short if model.provider == EMBEDDED else model.name}"
    if client == "ollama_chat":
        # Unless it knows the model, litellm asks Ollama about it and blocks the loop meanwhile.
        free = {"input_cost_per_token": 0, "output_cost_per_token": 0}
        litellm.model_cost.setdefault(name, {"litellm_provider": client, "mode": "chat", **free})
    return name


def _or_estimated(usage: Any, request: Request, written: str) -> Any:
    """litellm gives noughts where a provider counts nothing, and those would be priced as free."""
    usage.prompt_tokens = usage.prompt_tokens or request.estimated_tokens
    usage.completion_tokens = usage.completion_tokens or estimate_tokens(written)
    return usage


def _usage(usage: Any, model: ModelName) -> Usage:
    cached = getattr(usage.prompt_tokens_details, "cached_tokens", None)
    return Usage(usage.prompt_tokens, cached, usage.completion_tokens, _cost_usd(usage, model))


def _cost_usd(usage: Any, model: ModelName) -> float | None:
    if isinstance(reported := getattr(usage, "cost", None), int | float):
        return reported
    if model.provider == EMBEDDED:
        return 0
    name = _litellm_name(model)
    listed = litellm.model_cost.get(name) or litellm.model_cost.get(model.name, {})
    if model.provider == ENDPOINT or "input_cost_per_token" not in listed:
        return None
    try:
        return sum(litellm.cost_per_token(model=name, usage_object=usage))
    except Exception:  # What it raises for a model that it cannot price.
        return None
