"""Reads JSON Lines as people save them, one bounded line at a time."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from familiar_engine.domain.errors import FileError

MAX_LINE_CHARACTERS = 1024 * 1024
MAX_DEPTH = 32

_STRING_OR_BRACKET = re.compile(r'"(?:\\.|[^\\"])*+"?|[\[\]{}]')
_NOT_DECODED = re.compile("[\udc80-\udcff]")
# Numbers stay as they were written, so that it makes no difference whether they are in quotes.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)


def encoding_of(start: bytes) -> str:
    is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return "utf-16" if is_wide else "utf-8-sig"


def read_objects(
    path: Path, on_progress: Callable[[int, int], None]
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and object, with keys in lower case. Progress is in bytes."""
    number = 0
    try:
        size = path.stat().st_size
        with path.open("rb") as raw:
            text = io.TextIOWrapper(raw, encoding_of(raw.peek(2)), errors="surrogateescape")
            while line := text.readline(MAX_LINE_CHARACTERS + 1):
                number += 1
                if number % 2000 == 0:
                    on_progress(raw.tell(), size)
                if len(line) > MAX_LINE_CHARACTERS:
                    raise ValueError(f"is over the limit of {MAX_LINE_CHARACTERS:,} characters")
                # Files that were joined together have a byte-order mark at each seam.
                if line := line.lstrip("\ufeff").strip():
                    yield number, _parse(line)
    except OSError as error:
        raise FileError(path, "", f"cannot be read ({error.strerror})") from error
    except UnicodeError:
        raise FileError(path, "", "is not UTF-8; save the file as UTF-8") from None
    except ValueError as error:
        raise FileError(path, f"line {number}", str(error)) from None


def _parse(line: str) -> dict[str, Any]:
    if not line.isascii() and _NOT_DECODED.search(line):
        raise ValueError("is not UTF-8; save the file as UTF-8")
    if line.count("[") + line.count("{") > MAX_DEPTH:
        _check_nesting(line)
    try:
        value = _DECODER.decode(line)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise ValueError(f"is not JSON ({cause}); put one whole object on each line") from None
    if not isinstance(value, dict):
        raise ValueError("is not a JSON object; put one {...} on each line")
    folded = {key.strip().lower(): item for key, item in value.items()}
    if len(folded) < len(value):
        raise ValueError("spells one key in two ways; keep only one")
    return folded


def _check_nesting(line: str) -> None:
    depth = 0
    for match in _STRING_OR_BRACKET.finditer(line):
        depth += (match[0] in ("[", "{")) - (match[0] in ("]", "}"))
        if depth > MAX_DEPTH:
            raise ValueError(f"is nested more than {MAX_DEPTH} deep")
