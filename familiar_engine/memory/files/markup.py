"""Reads Markdown as blocks that join back into the same bytes, and writes learned lines."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from urllib.parse import quote, unquote

from familiar_engine.domain.chat import Room
from familiar_engine.domain.memory import Memory
from familiar_engine.domain.text import printable

BOM = "\ufeff"
NUMBER = re.compile(r"<!--\s*([0-9]{1,18})\s*-->")
BULLET = re.compile(r"\s*[-*+](?:\s+|$)")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_HEADING = re.compile(r"[ \t]{0,3}(#{1,6})(?:\s|$)")
_ROOM = r"[0-9]{1,19}(?:/[\w%.~]+)?"
_ROOMS = re.compile(rf"<!--\s*rooms((?:\s+{_ROOM})+|\s+none)\s*-->\s*$", re.IGNORECASE)
_STAMP = re.compile(r"\s*<!--\s*learned\s+to\s+([0-9]{1,18})\s+of\s+(\w+)[^<>]*-->\s*$", re.I)
# What is left of a learned heading or a stamp that has lost some part.
_REMNANT = re.compile(
    r"<!?-*\s*(?:rooms\b|learned\s+to\s+[0-9])|\brooms\s+[0-9][\w/ ]{0,400}-+>"
    r"|^\W{0,9}learned in (?:[#@♪]|forum:|a call in|channel [0-9]|(?:the microphone|console)\s*$)",
    re.IGNORECASE,
)
# Whatever could end a comment, start one, or start a block once an editor has wrapped the line.
_SPECIAL = re.compile(r"\\|(?<=<)!|(?<=-)>|(?<!\S)(?:[-*+]|#(?=#*(?!\S)))(?![^\s#])")
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")
_MOST_LABELS = 3


class Kind(Enum):
    TEXT = auto()
    HEADING = auto()
    LEARNED_HEADING = auto()
    STAMP = auto()
    MANGLED = auto()


@dataclass(frozen=True, eq=False)
class Block:
    """A heading, a list item or a paragraph. `raw` includes the blank lines after it."""

    raw: str
    line: int
    kind: Kind = Kind.TEXT
    level: int = 0

    @cached_property
    def number(self) -> int | None:
        return int(found[1]) if (found := NUMBER.search(self.raw)) else None

    @property
    def is_item(self) -> bool:
        return bool(BULLET.match(self.raw))

    @cached_property
    def text(self) -> str:
        """Its words on one line, without its bullet, number or escapes."""
        start = (_HEADING if self.level else BULLET).match(self.raw)
        text = NUMBER.sub(" ", self.raw[start.end() if start else 0 :])
        return flat(_ESCAPED.sub(r"\1", text))

    @property
    def rooms(self) -> frozenset[Room]:
        found = _ROOMS.search(self.raw)
        assert found
        rooms = (each.partition("/") for each in found[1].split() if each[0].isdigit())
        return frozenset(Room(int(place), unquote(thread)) for place, _, thread in rooms)

    @property
    def stamp(self) -> tuple[int, str]:
        """The last memory that the file was given, and the key of the history that gave it."""
        found = _STAMP.match(self.raw)
        assert found
        return int(found[1]), found[2].lower()


def parse(text: str) -> list[Block]:
    """`text` has no byte-order mark."""
    starts: list[tuple[int, int, list[str]]] = []
    is_closed = True
    for number, whole_line in enumerate(_LINE.findall(text), 1):
        for line in _unjoined(whole_line):
            heading = _HEADING.match(line)
            is_blank = line.isspace()
            if not starts or (
                not is_blank and (is_closed or heading or BULLET.match(line) or _opens_stamp(line))
            ):
                starts.append((number, len(heading[1]) if heading else 0, []))
            starts[-1][2].append(line)
            is_closed = is_blank or bool(heading) or line.rstrip().endswith("-->")
    return [_block("".join(lines), number, level) for number, level, lines in starts]


def _unjoined(line: str) -> list[str]:
    """An editor that fills paragraphs puts several list items on a line."""
    return re.split(r"(?<=-->)(?=[ \t]+[-*+]\s)", line) if "-->" in line else [line]


def _opens_stamp(line: str) -> bool:
    return line.startswith("<!-- Learned to")


def _block(raw: str, line: int, level: int) -> Block:
    kind = Kind.HEADING if level else Kind.TEXT
    if "<" in raw or ">" in raw or "earned in" in raw[:20].lower():
        if level and _ROOMS.search(raw) and raw.count("<!--") == 1:
            kind = Kind.LEARNED_HEADING
        elif _STAMP.match(raw):
            kind = Kind.STAMP
        elif _REMNANT.search(raw) and not (BULLET.match(raw) and NUMBER.search(raw)):
            kind = Kind.MANGLED
    return Block(raw, line, kind, level)


def flat(text: str) -> str:
    """The form in which a memory and its line are compared."""
    return unicodedata.normalize("NFC", printable(" ".join(text.split())))


def escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", flat(text))


def words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", flat(text).casefold())) or flat(text)


def digest(text: str) -> str:
    return hashlib.blake2s(words(text).encode(errors="replace"), digest_size=8).hexdigest()


def heading_for(rooms: frozenset[Room], label: Callable[[Room], str]) -> str:
    ordered = sorted(rooms)
    names = ", ".join(escape(label(room)[:100]) for room in ordered[:_MOST_LABELS])
    if len(ordered) > _MOST_LABELS:
        names += f" and {len(ordered) - _MOST_LABELS} more"
    ids = " ".join(
        f"{place}/{quote(thread, safe='').replace('-', '%2D')}" if thread else str(place)
        for place, thread in ordered
    )
    return f"## Learned in {names or 'no room'} <!-- rooms {ids or 'none'} -->"


def learned_part(memories: Iterable[Memory], key: str, label: Callable[[Room], str]) -> list[str]:
    """Its lines. `memories` come oldest first, and there is at least one."""
    sections: dict[frozenset[Room], list[str]] = {}
    for memory in memories:
        sections.setdefault(memory.rooms, []).append(
            f"- {escape(memory.text)} <!-- {memory.id} -->"
        )
    lines = [f"<!-- Learned to {memory.id} of {key}. Edit freely, but keep these marks. -->"]
    for rooms, items in sections.items():
        lines += ["", heading_for(rooms, label), "", *items]
    return lines
