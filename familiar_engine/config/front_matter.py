"""Markdown that opens with settings: TOML between two lines of +++."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from familiar_engine.config.files import read_text
from familiar_engine.config.schema import Model, unknown_keys, validate
from familiar_engine.config.toml.read import parse_toml
from familiar_engine.domain.errors import FileError

_FENCE = re.compile(r"^[ \t]*\+\+\+[ \t]*$", re.MULTILINE)
_TEXT = r'"(?:[^"\\\x00-\x1f\x7f]|\\["\\nt])*+"'
# What `flat_toml` mostly writes, and TOML and JSON read alike.
_FLAT_LINE = re.compile(
    rf"([a-z_]+) = ({_TEXT}|\[(?:{_TEXT}(?:, {_TEXT})*+)?\]|true|false|0|-?[1-9][0-9]{{0,15}})"
)


def read_with_settings(model: type[Model], path: Path) -> tuple[Model, str, list[FileError]]:
    """The settings, the text below them, and any keys that have no effect."""
    text = read_text(path)
    above, *rest = _FENCE.split(text, maxsplit=2)
    if above.strip() or not rest:
        return validate(model, {}, path), text.strip(), []
    if len(rest) == 1:
        raise FileError(path, "", "the settings are not closed; put a line of +++ below them")
    data = read_flat_toml(rest[0]) or parse_toml(above + rest[0], path)
    settings = validate(model, data, path)
    has_strays = len(data) > len(settings.model_fields_set)
    return settings, rest[1].strip(), unknown_keys(model, data, path) if has_strays else []


def with_settings(settings: Mapping[str, object], text: str) -> str:
    return f"+++\n{flat_toml(settings)}+++\n{text}\n"


def flat_toml(settings: Mapping[str, object]) -> str:
    """JSON spells these values as TOML does, and tomlkit would take seconds over a large book."""
    lines = (f"{key} = {json.dumps(each, ensure_ascii=False)}\n" for key, each in settings.items())
    return "".join(lines).replace("\x7f", "\\u007f")


def read_flat_toml(text: str) -> dict[str, object] | None:
    """Several times as fast as tomllib, for a large book. None if it takes a real parser."""
    lines = text.strip("\n").split("\n")
    pairs = [f'"{pair[1]}":{pair[2]}' for pair in map(_FLAT_LINE.fullmatch, lines) if pair]
    data: dict[str, object] = json.loads(f"{{{','.join(pairs)}}}")
    return data if len(data) == len(lines) else None
