"""One line of a chat log, on its way in."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import tzinfo
from functools import lru_cache
from typing import Any

from familiar_engine.config.times import parse_time
from familiar_engine.domain.chat import CONSOLE, MAX_ID, SPOKEN, Author, Mode, Place
from familiar_engine.domain.chat import PlaceKind as Kind
from familiar_engine.domain.readers import OPEN
from familiar_engine.domain.text import well_formed
from familiar_engine.domain.unplatformed import person_called, place_numbered
from familiar_engine.store.transfer_in import Entry

MAX_TEXT_CHARACTERS = 100_000
MAX_NAME_CHARACTERS = 200

_WHOLE_NUMBER = re.compile(r"(\d{1,19})|(\d{1,15})\.0+", re.ASCII)
MODES = {mode.value: mode for mode in Mode}
_KINDS = {kind.value: kind for kind in Kind if kind is not Kind.CONSOLE}
_SETTING_KEYS = (
    *("channel", "server", "restricted", "channel_kind", "channel_name", "server_name"),
    *("parent", "parent_name", "spoken", "route_thread", "mode"),
    *("author", "own", "author_platform", "author_id", "username"),
)
_RARE_KEYS = ("position", "more_ids", "answers")

Line = dict[str, Any]


class LineReader:
    """Raises ValueError, with the cause. No message quotes a line's text."""

    def __init__(self, own_name: str, zone: tzinfo, redact: Callable[[str], str]) -> None:
        self._own_name = own_name.casefold()
        self._zone = zone
        self._redact = redact
        # Who speaks where repeats from line to line, and is most of the work.
        self._known_setting = lru_cache(maxsize=20_000)(self._setting)

    def entry(self, line: Line) -> Entry:
        if not isinstance(text := line.get("text"), str):
            raise _needs("text", text)
        if len(text) > MAX_TEXT_CHARACTERS:
            raise ValueError(f"text is over the limit of {MAX_TEXT_CHARACTERS:,} characters")
        time = self._required(line, "time")
        try:
            at = parse_time(time, self._zone)
        except ValueError as error:
            raise ValueError(f"time {time!r} {error}") from None
        values = tuple(map(line.get, _SETTING_KEYS))
        try:
            place, author, thread, mode = self._known_setting(values)
        except TypeError:  # A list cannot be looked up. Reading it says what is wrong.
            place, author, thread, mode = self._setting(values)
        entry = Entry(
            self._required(line, "id"), place, author, self._clean(text), at, thread, mode
        )
        if line.keys().isdisjoint(_RARE_KEYS):
            return entry
        position = self._word(line, "position")
        return entry._replace(
            position=int(position) if position.isdecimal() else None,
            more_ids=self._ids(line, "more_ids") or (),
            answers=self._ids(line, "answers"),
        )

    def _setting(self, values: tuple[object, ...]) -> tuple[Place, Author | None, str, Mode | None]:
        line = dict(zip(_SETTING_KEYS, values, strict=True))
        thread = SPOKEN if _flag(line, "spoken") else self._word(line, "route_thread")
        return self._place(line), self._author(line), thread, MODES.get(str(line["mode"]))

    def _author(self, line: Line) -> Author | None:
        name = self._required(line, "author")
        if platform := self._word(line, "author_platform"):
            user_id, username = self._required(line, "author_id"), self._word(line, "username")
            return Author(platform.lower(), user_id, username or name, name if username else "")
        if _flag(line, "own") or name.casefold() == self._own_name:
            return None
        return person_called(name)

    def _place(self, line: Line) -> Place:
        channel_id = self._number(line, "channel")
        if channel_id is None:
            raise _needs("channel", None)
        place = place_numbered(channel_id, self._number(line, "server"))
        if place is CONSOLE:
            return place
        kind = _KINDS.get(self._word(line, "channel_kind").lower(), place.kind)
        is_private = _flag(line, "restricted") or kind in (Kind.DM, Kind.PRIVATE_THREAD)
        return replace(
            place,
            kind=kind,
            name=self._word(line, "channel_name") or place.name,
            server_name=self._word(line, "server_name") or place.server_name,
            parent_id=self._number(line, "parent"),
            parent_name=self._word(line, "parent_name"),
            readers=None if is_private else place.readers,
        )

    def _number(self, line: Line, key: str) -> int | None:
        if not (word := self._word(line, key)):
            return None
        match = _WHOLE_NUMBER.fullmatch(word)
        if not match or (number := int(match[1] or match[2])) > MAX_ID:
            raise ValueError(f"{key} {word!r} is not an id; use a whole number, written in full")
        return number

    def _ids(self, line: Line, key: str) -> tuple[str, ...] | None:
        if not isinstance(ids := line.get(key), list):
            return None
        return tuple(self._required({key: each}, key) for each in ids)

    def _required(self, line: Line, key: str) -> str:
        if not (word := self._word(line, key)):
            raise _needs(key, None)
        return word

    def _word(self, line: Line, key: str) -> str:
        if (value := line.get(key)) is None:
            return ""
        if not isinstance(value, str):
            raise _needs(key, value)
        if len(value := value.strip()) > MAX_NAME_CHARACTERS:
            raise ValueError(f"{key} is over the limit of {MAX_NAME_CHARACTERS} characters")
        return self._clean(value)

    def _clean(self, text: str) -> str:
        text = text.replace("\0", "")  # SQLite would search only what stands before one.
        return self._redact(text if text.isascii() else well_formed(text))


def is_open(place: Place) -> bool:
    """Whether everyone in its server can read it."""
    readers = place.kind is not Kind.PRIVATE_THREAD and place.readers
    return bool(readers and readers.include(OPEN))


def _flag(line: Line, key: str) -> bool:
    value = line.get(key)
    if value is None or isinstance(value, bool):
        return bool(value)
    word = str(value).strip().lower()
    if word not in ("true", "yes", "1", "false", "no", "0", ""):
        raise ValueError(f"{key} must be true or false")
    return word in ("true", "yes", "1")


def _needs(key: str, found: object) -> ValueError:
    if found is None:
        return ValueError(f"has no {key}; each line needs id, channel, author, time and text")
    return ValueError(f"{key} must be text or a number")
