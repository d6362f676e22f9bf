"""How Deepgram is reached, and what it is asked for."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from deepgram import AsyncDeepgramClient, DeepgramClientEnvironment
from deepgram.listen.v1 import client as listening
from httpx import AsyncClient
from websockets.asyncio.client import connect

from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.speech import SpeechError
from familiar_engine.providers.speech.choice import KEY_NAMES
from familiar_engine.providers.speech.service import Service, socket_options, tls_context

DEEPGRAM = Service(
    "Deepgram", KEY_NAMES["deepgram"], "DEEPGRAM_BASE_URL", "DEEPGRAM_MODEL and DEEPGRAM_LANGUAGE"
)
# Deepgram refuses a stream whose keyterms pass 500 tokens, and a token is at least a byte.
_KEYTERM_BYTES = 500


def _open_socket(url: str, extra_headers: dict[str, str]) -> connect:
    return connect(url, additional_headers=extra_headers, **socket_options(url))


# The SDK takes no TLS context, and would read the certificates on the loop for every socket.
vars(listening)["websockets_client_connect"] = _open_socket


@dataclass(frozen=True, slots=True)
class Options:
    model: str
    language: str
    replay_s: float
    keep_alive_s: float
    most_attempts: float
    longest_wait_s: float

    def keyterms(self, names: Sequence[str]) -> list[str] | None:
        """As many of the names as Deepgram takes. Older models refuse any."""
        if not self.model.startswith("nova-3"):
            return None
        kept, size = [], 0
        for term in dict.fromkeys(filter(None, map(str.strip, names))):
            size += len(term.encode(errors="replace")) + 1
            if size <= _KEYTERM_BYTES:
                kept.append(term)
        return kept


def new_client(secrets: Secrets, http: AsyncClient | None = None) -> AsyncDeepgramClient:
    usual = DeepgramClientEnvironment.PRODUCTION
    environment = DeepgramClientEnvironment(
        base=DEEPGRAM.address(secrets, "http") or usual.base,
        production=DEEPGRAM.address(secrets, "ws") or usual.production,
        agent=usual.agent,
        agent_rest=usual.agent_rest,
    )
    client = AsyncDeepgramClient(
        api_key=DEEPGRAM.key(secrets),
        environment=environment,
        httpx_client=http or AsyncClient(verify=tls_context()),
    )
    # The first use imports modules, which should happen in this thread too.
    _ = client.listen.v1
    return client


def read_options(secrets: Secrets) -> Options:
    return Options(
        model=secrets.get("DEEPGRAM_MODEL") or "nova-3",
        language=secrets.get("DEEPGRAM_LANGUAGE") or "en",
        replay_s=_number(secrets, "DEEPGRAM_REPLAY_BUFFER_S", 5, 0, 600),
        keep_alive_s=_number(secrets, "DEEPGRAM_KEEPALIVE_INTERVAL_S", 3, 0.01, 10),
        most_attempts=_number(secrets, "DEEPGRAM_RECONNECT_MAX_ATTEMPTS", 5, 0, 1000, int),
        longest_wait_s=_number(secrets, "DEEPGRAM_RECONNECT_BACKOFF_CAP_S", 16, 0, 600),
    )


def _number(
    secrets: Secrets,
    name: str,
    default: int,
    low: float,
    high: float,
    kind: Callable[[str], float] = float,
) -> float:
    try:
        value = kind(secrets.get(name) or str(default))
    except ValueError:
        value = math.nan
    if not low <= value <= high:
        number = "a number" if kind is float else "a whole number"
        raise SpeechError(f"Deepgram needs {number} from {low} to {high} in {name}")
    return value
