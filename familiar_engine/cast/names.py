"""What an entity may be called."""

import unicodedata
from collections.abc import Iterable

from familiar_engine.domain.errors import NotAllowedError
from familiar_engine.domain.text import printable, well_formed

LONGEST_NAME = 80  # Discord's limit for a webhook.


def checked_name(typed: str, familiars_names: Iterable[str]) -> str:
    name = " ".join(well_formed(typed).split())
    if not 0 < len(name) <= LONGEST_NAME or ":" in name or printable(name) != name:
        raise NotAllowedError(f"A name has 1 to {LONGEST_NAME} characters, and no colon.")
    if any(look_alike(name, each) for each in familiars_names if each):
        raise NotAllowedError("That is the familiar's own name. Choose another.")
    return name


def look_alike(one: str, other: str) -> bool:
    return _as_it_looks(one) == _as_it_looks(other)


def _as_it_looks(name: str) -> str:
    """Less what cannot be seen, and with wide or styled letters as plain ones."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return " ".join("".join(each for each in plain if each.isprintable()).split())
