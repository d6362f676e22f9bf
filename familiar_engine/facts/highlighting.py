"""The parts of a line, for an editor to colour."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from familiar_engine.facts.directives import DIRECTIVES, remark_start
from familiar_engine.facts.expressions.own_facts import KEY
from familiar_engine.facts.expressions.syntax import NAME, NUMBER
from familiar_engine.facts.macros import find_macros, is_expression
from familiar_engine.facts.reading import BARE_LOCK, WORD

_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?"""
    r"|(?:(?<=[(,])|(?<=, )|(?<=\$if ))/(?:[^/\\]|\\.)++/[a-z]*)"
    rf"|(?P<number>{NUMBER})|(?P<function>(?>{NAME})(?=\())|(?P<name>{NAME})"
    r"|(?P<operator>\?\?|\?\.(?![0-9])|\S)"
)
_SPACE = re.compile(r"\s*")
_TAKE_TOKENS = ("context", "safety", "stream", "strip")


class Style(StrEnum):
    COMMENT = "comment"
    DIRECTIVE = "directive"
    ARGUMENT = "argument"
    KEY = "key"
    MACRO = "macro"
    NAME = "name"
    FUNCTION = "function"
    STRING = "string"
    NUMBER = "number"
    OPERATOR = "operator"


class Span(NamedTuple):
    """`line[start:end]`, in characters."""

    start: int
    end: int
    style: Style


def highlight(line: str) -> list[Span]:
    """In order and never overlapping. Works on a half-typed line, and needs no parser."""
    if line.startswith("$#"):
        return [Span(0, len(line), Style.COMMENT)]
    return [span for span in _spans(line) if span.start < span.end]


def _spans(line: str) -> Iterator[Span]:
    at, is_conditional = _after_space(line, 0), False
    while (word := WORD.match(line, at)) and word[1].lower() in (*DIRECTIVES, "if", "locked"):
        yield Span(at, word.end(1), Style.DIRECTIVE)
        name, at = word[1].lower(), word.end()
        if name == "if":
            condition = list(_condition(line, at))
            yield from condition
            at, is_conditional = _after_space(line, condition[-1].end if condition else at), True
        elif name != "locked" or BARE_LOCK.fullmatch(line, at):
            yield from _argument(line, at, name)
            return
    if not is_conditional and (key := KEY.match(line, at)):
        yield Span(*key.span(1), Style.KEY)
    yield from _macros(line, at)


def _after_space(line: str, at: int) -> int:
    return space.end() if (space := _SPACE.match(line, at)) else at


def _tokens(line: str, start: int, end: int) -> Iterator[Span]:
    for token in _TOKEN.finditer(line, start, end):
        yield Span(*token.span(), Style(token.lastgroup or ""))


def _condition(line: str, at: int) -> Iterator[Span]:
    """As far as the first colon that answers no question mark."""
    questions = 0
    for span in _tokens(line, at, len(line)):
        yield span
        questions += {"?": 1, ":": -1}.get(line[span.start : span.end], 0)
        if questions < 0:
            return


def _argument(line: str, at: int, directive: str) -> Iterator[Span]:
    remark = at + remark_start(line[at:])
    if directive in _TAKE_TOKENS:
        yield from _tokens(line, at, remark)
    else:
        yield Span(at, len(line[:remark].rstrip()), Style.ARGUMENT)
    yield Span(remark, len(line), Style.COMMENT)


def _macros(line: str, at: int) -> Iterator[Span]:
    for first, last in find_macros(line[at:]):
        start, end = at + first, at + last
        if is_expression(line[start + 2 : end - 2]):
            yield Span(start, start + 2, Style.MACRO)
            yield from _tokens(line, start + 2, end - 2)
            start = end - 2
        yield Span(start, end, Style.MACRO)
