"""Catches a misspelt name in `.env`, which may also hold names that mean nothing here."""

import re
from collections.abc import Collection
from difflib import get_close_matches

_SERVICES = {
    "OPENROUTER": ("API_KEY", "API_BASE"),
    "DEEPGRAM": (
        *("API_KEY", "BASE_URL", "MODEL", "LANGUAGE", "KEEPALIVE_INTERVAL_S", "REPLAY_BUFFER_S"),
        *("RECONNECT_BACKOFF_CAP_S", "RECONNECT_MAX_ATTEMPTS"),
    ),
    "AZURE_SPEECH": ("KEY", "REGION", "ENDPOINT"),
    "CARTESIA": ("API_KEY", "BASE_URL"),
    "GEMINI": ("API_KEY", "API_BASE", "BASE_URL"),
    "GOOGLE": ("API_KEY",),
    "OPENAI": ("API_KEY", "API_BASE", "BASE_URL"),
    "ANTHROPIC": ("API_KEY", "API_BASE", "BASE_URL"),
    "TWITCH": ("CLIENT_ID", "CLIENT_SECRET", "ACCESS_TOKEN", "REFRESH_TOKEN", "BASE_URL"),
    "DISCORD": ("BOT",),
    "FAMILIAR": ("ID",),
}
_NAMES = [f"{service}_{part}" for service, parts in _SERVICES.items() for part in parts]
_ELSEWHERE = ("FAMILIAR_DATA", "FAMILIAR_CACHE")
_DISCORD_TOKEN = re.compile(r"(DISCORD_(BOT_)?|BOT_)(TOKEN|KEY)")
_ANY_PROVIDER = re.compile(r"\w+_(API_KEY|API_BASE|BASE_URL)")


def mistake_in(name: str, present: Collection[str]) -> str:
    """What to do about it, or "" if nothing seems wrong."""
    if name in _ELSEWHERE:
        return "is not read from this file; set it in the environment"
    if _DISCORD_TOKEN.fullmatch(name):
        nearest = ["DISCORD_BOT"]
    elif name in _NAMES or name.startswith("DISCORD_BOT_"):
        return ""
    else:
        cutoff = 0.9 if _ANY_PROVIDER.fullmatch(name) else 0.82
        nearest = get_close_matches(name, _NAMES, 1, cutoff)
    is_wanted = nearest and nearest[0] not in present
    return f"is not a name that is read; did you mean {nearest[0]}?" if is_wanted else ""
