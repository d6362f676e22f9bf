"""The one spelling of a model."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

OPENROUTER = "openrouter"
EMBEDDED = "local"
ENDPOINT = "endpoint"

SPELLINGS = "vendor/model, provider:model, http://host/path:model or local:NAME"
_WELL_KNOWN = (EMBEDDED, OPENROUTER, "anthropic", "gemini", "google", "mistral", "ollama", "openai")
_ENDPOINT = re.compile(
    r"(?P<url>https?://(?:\[[\da-f:]+\]|[\w.-]+)(?::\d+)?+(?:/[^\s:]*)?):(?P<name>\S+)", re.I
)
_PROVIDER = re.compile(r"(?P<provider>[a-z][\w-]*):(?!//)\s*(?P<name>\S.*)", re.I)
_OPENROUTER = re.compile(r"[^\s/:]+/\S+")


@dataclass(frozen=True, slots=True)
class ModelName:
    spelling: str
    provider: str
    name: str
    url: str = ""

    @classmethod
    @lru_cache(64)
    def parse(cls, spelling: str) -> "ModelName":
        if found := _ENDPOINT.fullmatch(spelling):
            return cls(spelling, ENDPOINT, found["name"], found["url"].rstrip("/"))
        if spelling.lower().startswith(("http:", "https:")):
            raise ValueError(
                "write the address, a colon and the model, as in "
                "http://localhost:11434/v1:llama3 (a key belongs in .env, not here)"
            )
        if found := _PROVIDER.fullmatch(spelling):
            provider = found["provider"].lower()
            near = get_close_matches(provider, _WELL_KNOWN, 1, 0.8)
            if near and not provider.startswith(near[0]):
                raise ValueError(f"{provider} is not a provider; did you mean {near[0]}?")
            return cls(spelling, "gemini" if provider == "google" else provider, found["name"])
        if _OPENROUTER.fullmatch(spelling):
            return cls(spelling, OPENROUTER, spelling)
        raise ValueError(f"write it as {SPELLINGS}")

    @property
    def short(self) -> str:
        return re.split(r"[/\\]", self.name)[-1]
