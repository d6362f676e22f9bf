"""Keys written as JavaScript's /pattern/flags."""

import math
import re
from functools import lru_cache

import regex

from familiar_engine.memory.lore.books import MOST_ENTRIES, Rules

_WRITTEN = re.compile(r"/(.+)/([dgimsuvy]*)", re.DOTALL)
_FLAGS = {"i": regex.IGNORECASE, "m": regex.MULTILINE, "s": regex.DOTALL}
_LONGEST = 2000
# The compiler writes out a counted repeat in full.
_MOST_REPEATS = 10_000
_ESCAPE = r"\\(?:[pPu]\{[^}]*\}|k<\w*>|u\w{4}|x\w{2}|c\w|\d+|.)"
_CLASS = r"\[(?:\\.|[^\]\\])*\]"
_PIECE = re.compile(f"{_ESCAPE}|{_CLASS}", re.DOTALL)
_GROUP = re.compile(r"\([^()]*\)")
_OPTIONAL = re.compile(r".(?:[?*]|\{[^}]*\})", re.DOTALL)
_ASCII_WORD = "[A-Za-z0-9_]"
# In JavaScript these know ASCII alone, so \bKyoto\b is found inside Japanese text.
_AS_IN_JAVASCRIPT = {
    r"\b": r"(?a:\b)",
    r"\B": r"(?a:\B)",
    r"\w": _ASCII_WORD,
    r"\W": "[^A-Za-z0-9_]",
    r"\d": "[0-9]",
    r"\D": "[^0-9]",
    "[^]": r"[\s\S]",
}


def is_pattern(key: str) -> bool:
    return key.startswith("/") and _WRITTEN.fullmatch(key) is not None


@lru_cache(maxsize=MOST_ENTRIES)
def compiled(key: str) -> regex.Pattern[str] | None:
    """None if it is not a valid pattern, or is past the limits."""
    source, _, flags = key[1:].rpartition("/")
    if len(source) > _LONGEST:
        return None
    if math.prod(max(int(n), 1) for n in re.findall(r"(?<!\\u)\{(\d+)", source)) > _MOST_REPEATS:
        return None
    try:
        options = sum(_FLAGS.get(flag, 0) for flag in set(flags))
        return regex.compile(_PIECE.sub(_translate, source), options, cache_pattern=False)
    except (regex.error, RecursionError, ValueError, OverflowError):
        return None


def needed_words(key: str) -> list[str] | None:
    """One of these stands in any text that the pattern matches. None if there is no telling."""
    outline, groups = _PIECE.sub(".", key[1:].rpartition("/")[0]), 1
    # A group around the whole is the usual way to list words: \b(elf|elves)\b.
    if whole := re.fullmatch(r"[.^]*\((?:\?:)?([^()?][^()]*)\)[.$]*", outline):
        outline = whole[1]
    while groups:
        outline, groups = _GROUP.subn(".", outline)
    runs = [re.findall(r"\w+", branch) for branch in _OPTIONAL.sub(".", outline).split("|")]
    return [max(each, key=len) for each in runs] if all(runs) else None


def faults_in(rules: Rules) -> list[str]:
    keys = (*rules.keys, *rules.secondary_keys, *rules.additional_keys, *rules.exclude_keys)
    return [
        f"the key {key[:60]} is not a regular expression that can be used, so it never matches"
        for key in keys
        if is_pattern(key) and "{{" not in key and not compiled(key)
    ]


def _translate(piece: re.Match[str]) -> str:
    if named := re.fullmatch(r"\\k<(\w+)>", piece[0]):
        return f"(?P={named[1]})"
    return _AS_IN_JAVASCRIPT.get(piece[0]) or re.sub(
        r"\\u\{([0-9a-fA-F]{1,6})\}", lambda code: f"\\U{code[1]:0>8}", piece[0]
    )
