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


def read_with_settings(model: type[Model], path: Path) -> tuple[Model, str, list[FileError]]:
    """The settings, the text below them, and any keys that have no effect."""
    text = read_text(path)
    above, *rest = _FENCE.split(text, maxsplit=2)
    if above.strip() or not rest:
        return validate(model, {}, path), text.strip(), []
    if len(rest) == 1:
        raise FileError(path, "", "the settings are not closed; put a line of +++ below them")
    data = parse_toml(above + rest[0], path)
    return validate(model, data, path), rest[1].strip(), unknown_keys(model, data, path)


def with_settings(settings: Mapping[str, object], text: str) -> str:
    return f"+++\n{flat_toml(settings)}+++\n{text}\n"


def flat_toml(settings: Mapping[str, object]) -> str:
    """JSON spells these values as TOML does, and tomlkit would take seconds over a large book."""
    lines = (f"{key} = {json.dumps(each, ensure_ascii=False)}\n" for key, each in settings.items())
    return "".join(lines).replace("\x7f", "\\u007f")
