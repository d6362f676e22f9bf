"""An export's signature lies beside it, in FILE.sig, so that the file suits any other program."""

import base64
import hashlib
import json
from datetime import UTC, datetime
from pathlib import Path

from familiar_engine.config.files import cannot_be, read_text, write_atomically
from familiar_engine.config.identity import Identity, PublicKey
from familiar_engine.domain.errors import FileError


def sign_file(identity: Identity, path: Path) -> str:
    """Returns a line for the operator."""
    at = datetime.now(UTC).isoformat(timespec="seconds")
    fields = {
        "public_key": identity.public.pem,
        "signed_at": at,
        "signature": base64.b64encode(identity.sign(_statement(path, at))).decode(),
    }
    write_atomically(_beside(path), f"{json.dumps(fields, indent=2)}\n")
    return f"Signed in {_beside(path).name}, by the key {identity.public.fingerprint}."


def check_signature(path: Path) -> list[str]:
    """A line on who signed it, if anyone did. Raises FileError if it has changed since."""
    signature_file = _beside(path)
    if not (text := read_text(signature_file)):
        return []
    way_out = f"To import it all the same, delete {signature_file.name}"
    try:
        fields = json.loads(text)
        key, at = PublicKey.parse(fields["public_key"]), fields["signed_at"]
        is_sound = key.signed(_statement(path, at), base64.b64decode(fields["signature"]))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise FileError(signature_file, "", f"is damaged, or is no signature. {way_out}") from None
    if not is_sound:
        raise FileError(path, "", f"does not match its signature, so it was changed. {way_out}")
    return [f"It is unchanged since it was signed by the key {key.fingerprint}."]


def _beside(path: Path) -> Path:
    return path.with_name(f"{path.name}.sig")


def _statement(path: Path, at: str) -> bytes:
    with cannot_be("read", path), path.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()}\n{at}".encode()
