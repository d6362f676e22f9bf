"""A model's words, made fit to keep and to compare."""

import unicodedata

import regex

from familiar_engine.config.ids import WINDOWS_DEVICE
from familiar_engine.domain.text import printable, well_formed
from familiar_engine.memory.recall.words import terms_in

_SLUG_CHARACTERS = 50  # At four bytes each, still within any file system's limit.
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*")


def one_line(text: str, most_characters: int) -> str:
    line = printable(" ".join(well_formed(text).split()))
    return line if len(line) <= most_characters else f"{line[: most_characters - 1].rstrip()}…"


def words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def content_words(*texts: str) -> set[str]:
    return {term for text in texts for term in terms_in(text)}


def topic_slug(name: str) -> str:
    """A file name on any system, or "" if the name has no letter or digit."""
    slug = "-".join(words(name))[:_SLUG_CHARACTERS].rstrip("-")
    return f"{slug}-topic" if WINDOWS_DEVICE.fullmatch(slug) else slug
