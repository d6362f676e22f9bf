"""What is kept of an imported card and book, so that an export loses none of their fields."""

import json
from pathlib import Path

from familiar_engine.cards.json_text import Json
from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.domain.errors import FileError

CARD_FILE = "card.json"
ORIGINAL = "original"
ORIGINAL_BOOK = ".original.json"


def as_json(value: Json, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)


def kept_card(folder: FamiliarFolder) -> Json:
    """The card as V3 has it, without its book. Empty if there is none."""
    return _read(folder.card / CARD_FILE)


def kept_file(folder: FamiliarFolder) -> Path | None:
    return next(folder.card.glob(f"{ORIGINAL}.*"), None)


def kept_book(folder: FamiliarFolder, book_folder: str) -> Json:
    return _read(folder.lorebooks / book_folder / ORIGINAL_BOOK)


def _read(path: Path) -> Json:
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError):
        raise FileError(path, "", "cannot be read; restore it, or delete it") from None
