"""Cuts the operator's text into pieces that can be recalled one at a time."""

import re
from collections.abc import Iterable, Iterator

from familiar_engine.config.files import normalise
from familiar_engine.domain.calls import BYTES_PER_TOKEN
from familiar_engine.domain.memory import Passage
from familiar_engine.memory.files.markup import Block, digest
from familiar_engine.memory.people import Described

_MOST_BYTES = 300 * BYTES_PER_TOKEN
_LONGEST_HEADING = 120
# Where a text may be cut, best first. The last cuts anywhere.
_BREAKS = [re.compile(each) for each in (r"(?<=\n)", r"(?<=[.!?] )|(?<=[。！？])", r"(?<= )", "")]


def read_notes(
    subject: str, blocks: Iterable[Block], given_title: str = ""
) -> tuple[tuple[Passage, ...], Described]:
    """`given_title` is the digest of a title that the familiar chose, and so may have learned."""
    is_person = subject.startswith("people/")
    title, aliases = "", []
    headings: dict[int, str] = {}
    sections: list[tuple[str, list[str]]] = [("", [])]
    for block in blocks:
        is_given = bool(given_title) and digest(block.text) == given_title
        if block.level:
            text = block.text[:_LONGEST_HEADING]
            headings = {level: each for level, each in headings.items() if level < block.level}
            if is_person and block.level == 1 and not title:
                title = "" if is_given else text
            elif not is_given:
                headings[block.level] = text
            sections.append((" › ".join(filter(None, headings.values())), []))
        elif is_person and block.is_item and _lists_aliases(headings):
            aliases.append(block.text[:_LONGEST_HEADING])
        elif not is_given:
            sections[-1][1].append(normalise(block.raw))
    passages = tuple(
        Passage(subject, f"{context}\n{text}" if context else text)
        for context, paragraphs in sections
        for text in _packed(paragraphs)
    )
    return passages, Described(title, tuple(aliases))


def _lists_aliases(headings: dict[int, str]) -> bool:
    return any(each.casefold().rstrip(":# ") == "aliases" for each in headings.values())


def _packed(paragraphs: Iterable[str]) -> list[str]:
    texts, size = [""], 0
    for piece in _pieces(paragraphs, 0):
        length = len(piece.encode())
        if size + length > _MOST_BYTES:
            texts.append("")
            size = 0
        texts[-1] += piece
        size += length
    return [text for each in texts if (text := each.strip())]


def _pieces(texts: Iterable[str], depth: int) -> Iterator[str]:
    for text in texts:
        if len(text.encode()) <= _MOST_BYTES:
            yield text
        else:
            yield from _pieces(_BREAKS[depth].split(text), depth + 1)
