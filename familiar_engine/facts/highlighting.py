"""The parts of a line, for an editor to colour."""

from enum import StrEnum
from typing import NamedTuple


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
    raise NotImplementedError
