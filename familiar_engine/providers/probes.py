"""Questions for a provider that cost nothing: is this key good, and which models are there."""

import re
from typing import Any

import aiohttp

from familiar_engine.domain.errors import FamiliarError

_TIMEOUT = aiohttp.ClientTimeout(total=10)


async def check_openrouter_key(api_base: str, key: str) -> None:
    status, body = await _get(f"{api_base}/key", key)
    if status in (401, 403):
        raise FamiliarError("OpenRouter refused the key. Make one at openrouter.ai/keys.")
    if status != 200 or not isinstance(body.get("data"), dict):
        raise FamiliarError(f"{api_base} did not answer as OpenRouter does (HTTP {status}).")
    if body["data"].get("limit_remaining") == 0:
        raise FamiliarError("The key has reached its limit. Raise it at openrouter.ai/keys.")


def server_base(address: str) -> str:
    """`localhost:11434` and `http://localhost:11434/v1/` name the same server."""
    base = address.strip().rstrip("/")
    base = base if "://" in base else f"http://{base}"
    return f"{base}/v1" if re.fullmatch(r"\w+://[^/]*", base) else base


async def list_models(api_base: str, key: str | None) -> list[str]:
    status, body = await _get(f"{api_base}/models", key)
    if status != 200 or "data" not in body:
        raise FamiliarError(f"{api_base} did not list its models (HTTP {status}).")
    return [
        str(each["id"]) for each in body["data"] or [] if isinstance(each, dict) and "id" in each
    ]


async def _get(url: str, key: str | None) -> tuple[int, dict[str, Any]]:
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        async with (
            aiohttp.ClientSession(timeout=_TIMEOUT, trust_env=True) as session,
            session.get(url, headers=headers) as response,
        ):
            body = await response.json() if response.content_type == "application/json" else {}
            return response.status, body if isinstance(body, dict) else {}
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise FamiliarError(f"Nothing answers at {url}. Is the address right, and up?") from error
