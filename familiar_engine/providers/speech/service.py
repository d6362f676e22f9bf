"""What the hosted speech services share: keys, addresses, sockets and words for failure."""

import logging
import ssl
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx
from websockets.exceptions import ConnectionClosed, InvalidStatus

from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.speech import SpeechError

CONNECT_S = 8.0

# At DEBUG a socket logs its headers and frames, which hold the key and the words.
_socket_log = logging.getLogger(f"{__name__}.socket")
_socket_log.setLevel(logging.CRITICAL)


@dataclass(frozen=True, slots=True)
class Service:
    """`choices` names the settings to suspect when it refuses a request."""

    name: str
    key_names: tuple[str, ...]
    address_name: str
    choices: str

    def key(self, secrets: Secrets) -> str:
        key = secrets.get(*self.key_names)
        if not key:
            raise SpeechError(f"{self.name} has no key; set {' or '.join(self.key_names)}")
        if not (key.isascii() and key.isprintable()):
            raise self.refusal(401)
        return key

    def address(self, secrets: Secrets, scheme: str = "") -> str | None:
        """The operator's own address, if there is one, perhaps respelled for "http" or "ws"."""
        address = secrets.get(self.address_name)
        if not address:
            return None
        try:
            parts = urlsplit(address)
            usable = parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or parts.scheme not in ("http", "https", "ws", "wss"):
            raise SpeechError(f"{self.name} needs an https:// address in {self.address_name}")
        secure = "s" if parts.scheme in ("https", "wss") else ""
        return parts._replace(scheme=scheme + secure).geturl().rstrip("/") if scheme else address

    def refusal(self, status: int) -> SpeechError:
        if status in (401, 403):
            return SpeechError(f"{self.name} refused the key; check {' or '.join(self.key_names)}")
        if status == 402:
            return SpeechError(f"{self.name} has no credit left; add some")
        if status == 429:
            return SpeechError(f"{self.name} is limiting requests; check your plan", passing=True)
        if status >= 500 or status == 408:
            return SpeechError(f"{self.name} failed with HTTP {status}; try later", passing=True)
        return SpeechError(f"{self.name} refused the request; check {self.choices}")

    def trouble(self, what: str) -> SpeechError:
        return SpeechError(f"{self.name} {what}; check the network", passing=True)

    def explain(self, error: Exception) -> SpeechError:
        """Never quotes the error, since services repeat keys and text in theirs."""
        match error:
            case SpeechError():
                return error
            case InvalidStatus():
                return self.refusal(error.response.status_code)
            case TimeoutError():
                return self.trouble("did not answer in time")
            case ConnectionClosed() | httpx.ReadError() | httpx.RemoteProtocolError():
                return self.trouble("dropped the connection")
            case OSError() | httpx.TransportError():
                return self.trouble("cannot be reached")
        return self.trouble(f"failed with {type(error).__name__}")


@cache
def tls_context() -> ssl.SSLContext:
    """The first call reads certificates from disk, so make it in a thread."""
    context = ssl.create_default_context()
    # Some builds of Python find no certificates of the system's.
    return context if context.get_ca_certs() else httpx.create_ssl_context()


def socket_options(address: str) -> dict[str, Any]:
    return {
        "ssl": tls_context() if address.startswith("wss:") else None,
        "logger": _socket_log,
        "compression": None,
        "open_timeout": None,
        "close_timeout": 1,
        "max_size": 2**24,
    }
