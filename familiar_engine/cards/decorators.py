"""V3's @@name lines in an entry's content."""

import re
from collections.abc import Callable

from familiar_engine.cards.account import Account
from familiar_engine.cards.json_text import Json

_LINE = re.compile(r"^[ \t]*(@@@?)([A-Za-z_]\w*)[ \t]*(.*)\n?", re.MULTILINE)
_POSITIONS = {
    "before_desc": "before_persona",
    **dict.fromkeys(("after_desc", "personality", "scenario"), "after_persona"),
}
# Each gives the rules that it sets, or nothing if its value is of no use.
_DECORATORS: dict[str, Callable[[str], Json]] = {
    "dont_activate": lambda _: {"enabled": False},
    "activate": lambda _: {"constant": True, "enabled": True},
    "depth": lambda value: {"position": "depth", "depth": value} if value.isdecimal() else {},
    "position": lambda value: {"position": _POSITIONS[value]} if value in _POSITIONS else {},
    "role": lambda value: {"role": value} if value in ("system", "user", "assistant") else {},
    "scan_depth": lambda value: {"scan_depth": value} if value.isdecimal() else {},
    "additional_keys": lambda value: {"additional_keys": value},
    "exclude_keys": lambda value: {"exclude_keys": value},
}


def without_decorators(content: str, account: Account) -> tuple[str, Json]:
    """The text alone, and the rules that its decorators set."""
    found: dict[str, Json] = {}
    is_obeyed = False
    for marks, name, value in _LINE.findall(content):
        # Three @s mark a fallback, for when the line above means nothing here.
        if marks == "@@@" and is_obeyed:
            continue
        rules = _DECORATORS[name](value.strip()) if name in _DECORATORS else {}
        if is_obeyed := bool(rules):
            found.setdefault(name, rules)
        else:
            account.dropped[f"the lore decorator @@{name[:40]}, which has no effect here"] += 1
    # Of two that disagree, the one listed later above wins.
    merged = {key: each for name in _DECORATORS for key, each in found.get(name, {}).items()}
    return _LINE.sub("", content).strip(), merged
