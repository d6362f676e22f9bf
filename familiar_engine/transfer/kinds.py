"""Tells what a path holds: by its content on the way in, and by its name on the way out."""

import re
from enum import Enum, auto
from pathlib import Path

from familiar_engine.config.files import cannot_be
from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.domain.errors import FileError
from familiar_engine.transfer.json_lines import MAX_LINE_CHARACTERS, encoding_of
from familiar_engine.transfer.volute.source import FILES, MindFolder

_LOG_KEY = re.compile(r"""["']\s*(channel|author|time|text)\s*["']\s*:""", re.IGNORECASE)
_CARD_KEY = re.compile(r'"(spec|entries|first_mes|mes_example|personality|char_name)"\s*:')


class Kind(Enum):
    CHAT_LOG = auto()
    FOLDER = auto()
    MIND = auto()
    # Or a lorebook, or else a file that only a closer look can say what is wrong with.
    CARD = auto()


_SUFFIXES = {
    **dict.fromkeys((".jsonl", ".ndjson"), Kind.CHAT_LOG),
    **dict.fromkeys((".png", ".json", ".charx"), Kind.CARD),
}


def kind_in(path: Path) -> Kind:
    with cannot_be("read", path):
        if path.is_dir():
            folder = FamiliarFolder(path)
            parts = (folder.settings, folder.character, folder.history, folder.memory)
            # A mind's home has a memory/ too.
            if MindFolder.within(path) and not folder.settings.exists():
                return Kind.MIND
            if any(part.exists() for part in parts):
                return Kind.FOLDER
            names = ", ".join(part.name for part in parts)
            raise FileError(path, "", f"is not a familiar's folder: it has none of {names}")
        if path.exists() and not path.is_file():
            raise FileError(path, "", "is not an ordinary file; save it to one first")
        if path.name in FILES and path.name != "config.json":
            raise FileError(path, "", "is one of a mind's files; import the folder that holds it")
        with path.open("rb") as file:
            start = file.read(MAX_LINE_CHARACTERS)
    text = start.decode(encoding_of(start), "replace")
    line = text.lstrip().partition("\n")[0]
    if line.startswith("{") and _LOG_KEY.search(line) and not _CARD_KEY.search(line):
        return Kind.CHAT_LOG
    # Only where the content leaves it open does the name decide whose complaint to make.
    is_named_a_log = _SUFFIXES.get(path.suffix.lower()) is Kind.CHAT_LOG
    could_be_a_card = "\0" in text or _CARD_KEY.search(text)
    return Kind.CHAT_LOG if is_named_a_log and not could_be_a_card else Kind.CARD


def kind_named(path: Path) -> Kind:
    if kind := _SUFFIXES.get(path.suffix.lower()):
        return kind
    fix = "end the name in .png, .json or .charx for a card, or in .jsonl for the history"
    raise FileError(path, "", fix)
