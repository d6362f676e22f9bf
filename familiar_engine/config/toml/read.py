"""Reading TOML that people write by hand, and explaining their mistakes."""

import re
import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Any

from familiar_engine.config.files import read_exact
from familiar_engine.domain.errors import FileError

MAX_DEPTH = 32

_STRING = (
    r'"""(?:\\[\s\S]|[^\\"]|"(?!""))*+"{3,5}'
    r"|'''[\s\S]*?'{3,5}"
    r'|"(?!"")(?:\\.|[^\\"\n])*+"'
    r"|'(?!'')[^'\n]*+'"
)
_FREE_TEXT = re.compile(rf"""(?P<string>{_STRING})|#.*|(?P<unclosed>["'][\s\S]*)""")
_ODD_SPACE = re.compile(rf"(?P<kept>{_FREE_TEXT.pattern})|[\xa0\u2000-\u200b\u202f\u3000]")
_NESTING = re.compile(rf'[\[\]{{}}]|(?:\.[\w" \t-]*+){{{MAX_DEPTH}}}')
_NEEDS_QUOTES = 'put text in "double quotes"; only numbers, true and false go without'
_TOO_DEEP = "is nested too deeply; use fewer tables and lists inside one another"

# Each is a pattern for the parser's complaint, one for the line's outline, and the fix.
_MISTAKES = (
    (
        "twice|overwrite|Duplicate|redefine|immutable",
        "",
        "this key or table is given twice; keep only one",
    ),
    (
        r"Unescaped|hex value|Escaped character",
        "",
        r"a backslash starts an escape; write \\ or /, or put the text in 'single quotes'",
    ),
    ("", "^```", "remove the ``` lines, which are not part of the file"),
    ("", "[“”‘’„]", 'replace the curly quotes with straight ones (")'),
    ("Expected '='", r'^[\w" \t.-]+:', "put = between the key and its value, not a colon"),
    (
        "Invalid value",
        r"[=\[,]\s*(?i:true|false)\s*($|[,\]}])",
        "write true or false in lower case",
    ),
    ("Invalid value", r"=\s*$", "put a value after the =, or remove the line"),
    ("Invalid value", r"(^|[=\[,])\s*[^\s\"'\[\]{},=]", _NEEDS_QUOTES),
    (
        "Expected newline|Unclosed",
        r"""=[\s\[]*[^\s"'\[\]{][^"'=]*('|$)""",
        _NEEDS_QUOTES,
    ),
    (
        r"Unterminated|character '\\n'|Expected \"'|Expected newline",
        "'",
        'a quote is not closed; close it, and use """ around text of several lines',
    ),
)


def fold(key: str) -> str:
    """Keys match whatever their letter case, and with - for _."""
    return key.lower().replace("-", "_")


def read_toml(path: Path) -> dict[str, Any]:
    """The file's data with its keys folded, or {} if there is no file."""
    return parse_toml(read_exact(path), path)


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    """Keys are folded at every depth. Errors never quote a value, which may be a secret."""
    folded: dict[str, Any] = _fold_keys(_as_written(text, path), (), path)
    return folded


@lru_cache(maxsize=4)
def _as_written(text: str, path: Path) -> dict[str, Any]:
    """An edit, the reload and the watcher each read the same text. Folding copies the result."""
    text = with_plain_spacing(text.removeprefix("\ufeff"))
    # tomllib says little more than "Invalid value", so the fix is chosen by the line's shape.
    outline = _FREE_TEXT.sub(_blank_out, text)
    unclosed_bracket = _check_nesting(outline, path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise _explain(str(error), outline, unclosed_bracket, path) from None
    except ValueError:
        raise FileError(path, "", "holds a number with too many digits; shorten it") from None


def with_plain_spacing(text: str) -> str:
    """Text pasted from a web page has no-break spaces, and an old Mac's lines end in CR alone."""
    text = text if "\n" in text else text.replace("\r", "\n")
    return text if text.isascii() else _ODD_SPACE.sub(lambda found: found["kept"] or " ", text)


def _blank_out(match: re.Match[str]) -> str:
    """Leaves "" for a string, ' for all that follows an unclosed quote, and no comments."""
    if match["string"]:
        return '"' + "\n" * match[0].count("\n") + '"'
    return "'" if match["unclosed"] else ""


def _line_at(outline: str, offset: int) -> int:
    return outline.count("\n", 0, offset) + 1


def _check_nesting(outline: str, path: Path) -> int | None:
    """Refuses what would overflow or stall tomllib. Returns where a bracket is left open."""
    opened: list[int] = []
    for match in _NESTING.finditer(outline):
        if match[0] in "[{":
            opened.append(match.start())
        elif match[0] in "]}":
            del opened[-1:]
        if len(opened) > MAX_DEPTH or match[0].startswith("."):
            raise FileError(path, f"line {_line_at(outline, match.start())}", _TOO_DEEP)
    return opened[-1] if opened else None


def _explain(message: str, outline: str, unclosed_bracket: int | None, path: Path) -> FileError:
    complaint, _, place = message.rpartition(" (at ")
    lines = outline.rstrip().split("\n")
    numbered = re.match(r"line (\d+)", place)
    number = min(int(numbered[1]), len(lines)) if numbered else len(lines)
    line = lines[number - 1][:500]
    if unclosed_bracket is not None and not outline.endswith("'"):
        opened_on = _line_at(outline, unclosed_bracket)
        if opened_on < number or not numbered or "declaration" in complaint:
            return FileError(path, f"line {opened_on}", "a bracket is not closed; close it")
    for complaint_pattern, line_pattern, fix in _MISTAKES:
        if re.search(complaint_pattern, complaint) and re.search(line_pattern, line):
            return FileError(path, f"line {number}", fix)
    return FileError(path, f"line {number}", re.sub(r"(?<=character) ['\"].*", "", complaint))


def _fold_keys(value: Any, trail: tuple[str, ...], path: Path) -> Any:
    if len(trail) > MAX_DEPTH:
        raise FileError(path, trail[0], _TOO_DEEP)
    if isinstance(value, list):
        return [_fold_keys(item, (*trail, str(n)), path) for n, item in enumerate(value, 1)]
    if not isinstance(value, dict):
        return value
    spellings: dict[str, str] = {}
    for key in value:
        if (first := spellings.setdefault(fold(key), key)) != key:
            fix = f"{first!r} and {key!r} are the same key; keep only one spelling"
            raise FileError(path, ".".join((*trail, fold(key))), fix)
    return {name: _fold_keys(value[key], (*trail, name), path) for name, key in spellings.items()}
