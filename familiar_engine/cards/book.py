"""Any program's lorebook, as V3's. SillyTavern's own settings go where it puts them in a card."""

from typing import Any

from familiar_engine.cards.account import Account
from familiar_engine.cards.card import table_in, text_in
from familiar_engine.cards.json_text import Json, UnusableError
from familiar_engine.memory.lore.books import MOST_ENTRIES

# From SillyTavern's world info, then Agnai, NovelAI and RisuAI.
_BOOK_FIELDS = {
    "scanDepth": "scan_depth",
    "tokenBudget": "token_budget",
    "recursiveScanning": "recursive_scanning",
}
_ENTRY_FIELDS = {
    "uid": "id",
    "key": "keys",
    "keysecondary": "secondary_keys",
    "order": "insertion_order",
    "keywords": "keys",
    "entry": "content",
    "weight": "insertion_order",
    "text": "content",
    "displayName": "comment",
    "forceActivation": "constant",
    "secondkey": "secondary_keys",
    "insertorder": "insertion_order",
    "alwaysActive": "constant",
}
_EXTENSIONS = {
    **{key: key for key in ("depth", "role", "probability", "useProbability", "selectiveLogic")},
    **{key: key for key in ("group", "sticky", "cooldown", "delay", "vectorized")},
    "caseSensitive": "case_sensitive",
    "matchWholeWords": "match_whole_words",
    "scanDepth": "scan_depth",
    "excludeRecursion": "exclude_recursion",
    "preventRecursion": "prevent_recursion",
    "delayUntilRecursion": "delay_until_recursion",
    "groupWeight": "group_weight",
    "groupOverride": "group_override",
    "useGroupScoring": "use_group_scoring",
    "automationId": "automation_id",
    "displayIndex": "display_index",
}


def book_in(document: Json) -> Json | None:
    """With or without a wrapper."""
    if isinstance(listed := document.get("data"), list):
        return {"entries": listed} if document.get("type") == "risu" else None
    holders = (table_in(document, "data"), document, table_in(document, "character_book"))
    return next((each for each in holders if isinstance(each.get("entries"), list | dict)), None)


def as_v3_book(book: Json, name: str, account: Account) -> Json:
    """`name` is for one that has none."""
    found = book.get("entries") or []
    entries = list(found.values()) if isinstance(found, dict) else found
    if not isinstance(entries, list):
        raise UnusableError("has a lorebook whose entries are not a list")
    if len(entries) > MOST_ENTRIES:
        raise UnusableError(f"has {len(entries):,} lore entries; the limit is {MOST_ENTRIES:,}")
    if unusable := sum(not isinstance(each, dict) for each in entries):
        account.dropped["a lore entry that is not an object"] += unusable
    book = _renamed(book, _BOOK_FIELDS)
    # SillyTavern's copy of the book that it made this file from.
    book.pop("originalData", None)
    return book | {
        "name": " ".join(text_in(book, "name", account).split()) or name,
        "extensions": table_in(book, "extensions"),
        "entries": [_entry(each, account) for each in entries if isinstance(each, dict)],
    }


def is_on(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip().lower() not in ("", "false", "no", "off", "0")
    return bool(value)


def _entry(written: Json, account: Account) -> Json:
    entry, extensions = _renamed(written, _ENTRY_FIELDS), dict(table_in(written, "extensions"))
    for old in _EXTENSIONS.keys() & entry.keys():
        extensions.setdefault(_EXTENSIONS[old], entry.pop(old))
    if (position := str(entry.get("position")).strip().removesuffix(".0")) in list("01234567"):
        extensions.setdefault("position", int(position))
        entry["position"] = "before_char" if position == "0" else "after_char"
    is_disabled = is_on(entry.pop("disable", False))
    entry["enabled"] = not is_disabled and (entry.get("enabled") is None or is_on(entry["enabled"]))
    entry["keys"] = _keys(entry.get("keys"))
    if "secondary_keys" in entry:
        entry["secondary_keys"] = _keys(entry["secondary_keys"])
    entry["content"] = text_in(entry, "content", account)
    return {"insertion_order": 100, "use_regex": False, **entry, "extensions": extensions}


def _keys(written: Any) -> list[str]:
    if isinstance(written, str):
        written = [written] if written.startswith("/") else written.split(",")
    listed = written if isinstance(written, list) else [written]
    return [key for each in listed if isinstance(each, str | int) and (key := str(each).strip())]


def _renamed(fields: Json, names: dict[str, str]) -> Json:
    return {
        names[key] if key in names and names[key] not in fields else key: each
        for key, each in fields.items()
    }
