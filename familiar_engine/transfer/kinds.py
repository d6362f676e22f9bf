"""Tells what a path holds: by its content on the way in, and by its name on the way out."""

from enum import Enum, auto
from pathlib import Path

from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.domain.errors import FileError
from familiar_engine.transfer.json_lines import encoding_of

_GLIMPSE_BYTES = 4096


class Kind(Enum):
    CHAT_LOG = auto()
    FOLDER = auto()


def kind_in(path: Path) -> Kind:
    try:
        if path.is_dir():
            folder = FamiliarFolder(path)
            parts = (folder.settings, folder.character, folder.history, folder.memory)
            if any(part.exists() for part in parts):
                return Kind.FOLDER
            names = ", ".join(part.name for part in parts)
            raise FileError(path, "", f"is not a familiar's folder: it has none of {names}")
        if path.exists() and not path.is_file():
            raise FileError(path, "", "is not an ordinary file; save the log to one first")
        with path.open("rb") as file:
            start = file.read(_GLIMPSE_BYTES)
    except OSError as error:
        raise FileError(path, "", f"cannot be read ({error.strerror})") from error
    if start.decode(encoding_of(start), "replace").lstrip()[:1] in ("{", ""):
        return Kind.CHAT_LOG
    fix = "is not a chat log, which has one JSON object, {...}, on each line"
    raise FileError(path, "line 1", fix)


def kind_named(path: Path) -> Kind:
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        return Kind.CHAT_LOG
    raise FileError(path, "", "give a chat log a name that ends in .jsonl, or - to print it")
