"""Patterns for channels and senders, in which * stands for anything and case does not count."""

from fnmatch import fnmatchcase
from functools import lru_cache

from familiar_engine.domain.chat import Author, Place


def names_place(pattern: str, place: Place) -> bool:
    """A thread goes by its own id or by its channel, since anyone can give one any title."""
    pattern = _plain(pattern)
    if pattern.isdecimal():
        return pattern in (str(place.id), str(place.parent_id))
    if place.server_id is None:
        return pattern == "*" or (pattern == "console" and place.id == 0)
    name = place.parent_name if place.parent_id else place.name
    server, _, channel = pattern.rpartition("/")
    in_server = server in ("", str(place.server_id)) or _fits(server, place.server_name)
    return in_server and pattern != "console" and _fits(channel, name)


def names_sender(pattern: str, author: Author) -> bool:
    """Never by display name, which anyone can take."""
    pattern = _plain(pattern)
    return pattern == author.user_id if pattern.isdecimal() else _fits(pattern, author.username)


@lru_cache(maxsize=1024)
def _plain(text: str) -> str:
    parts = text.casefold().strip().removeprefix("discord:").split("/")
    return "/".join("-".join(part.strip().lstrip("#@").split()) for part in parts)


def _fits(pattern: str, name: str) -> bool:
    return fnmatchcase(_plain(name), pattern.replace("[", "[[]").replace("?", "[?]"))
