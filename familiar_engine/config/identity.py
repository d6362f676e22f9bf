"""A familiar's Ed25519 key pair, kept as the PEM files that OpenSSL reads and writes."""

import base64
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey

from familiar_engine.config.files import read_text, write_atomically
from familiar_engine.domain.errors import FileError

PRIVATE_FILE = "identity/private.pem"
PUBLIC_FILE = "identity/public.pem"
# What stands before the key's 32 bytes, by RFC 8410.
_HEADERS = {
    "PRIVATE": bytes.fromhex("302e020100300506032b657004220420"),
    "PUBLIC": bytes.fromhex("302a300506032b6570032100"),
}
_KEY_BYTES = 32


@dataclass(frozen=True, slots=True)
class PublicKey:
    raw: bytes

    @classmethod
    def parse(cls, pem: str) -> "PublicKey":
        """Raises ValueError."""
        return cls(_from_pem("PUBLIC", pem))

    @property
    def pem(self) -> str:
        return _as_pem("PUBLIC", self.raw)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.pem.encode()).hexdigest()

    def signed(self, content: bytes, signature: bytes) -> bool:
        try:
            VerifyKey(self.raw).verify(content, signature)
        except CryptoError:
            return False
        return True


class Identity:
    """Constructing one reads the keys in a familiar's folder, and makes any that is missing."""

    def __init__(self, folder: Path) -> None:
        private, public = folder / PRIVATE_FILE, folder / PUBLIC_FILE
        try:
            if not private.exists():
                _generate(private)
            if private.stat().st_mode & 0o077:  # Archives and copies often lose a file's mode.
                private.chmod(0o600)
            self._key = SigningKey(_from_pem("PRIVATE", read_text(private)))
        except OSError as error:
            raise FileError(private, "", f"cannot be used ({error.strerror})") from error
        except ValueError:
            fix = "is not an Ed25519 private key; restore it, or delete it to get a new identity"
            raise FileError(private, "", fix) from None
        self.public = PublicKey(bytes(self._key.verify_key))
        if read_text(public) != self.public.pem:
            write_atomically(public, self.public.pem)

    def sign(self, content: bytes) -> bytes:
        return self._key.sign(content).signature


def _generate(private: Path) -> None:
    private.parent.mkdir(mode=0o700, exist_ok=True)
    with FileLock(private.with_name(".lock")):  # An export may run beside the panel.
        if not private.exists():
            write_atomically(private, _as_pem("PRIVATE", os.urandom(_KEY_BYTES)), private=True)


def _as_pem(kind: str, key: bytes) -> str:
    body = base64.b64encode(_HEADERS[kind] + key).decode()
    return f"-----BEGIN {kind} KEY-----\n{body}\n-----END {kind} KEY-----\n"


def _from_pem(kind: str, pem: str) -> bytes:
    body = pem.partition(f"-----BEGIN {kind} KEY-----")[2].partition("-----END")[0]
    der = base64.b64decode(body)
    if der[:-_KEY_BYTES] != _HEADERS[kind]:
        raise ValueError(f"not an Ed25519 {kind.lower()} key")
    return der[-_KEY_BYTES:]
