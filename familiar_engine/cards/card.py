"""Any version of a card, as V3's `data`. Fields that mean nothing here stay as they came."""

import json
import re
from difflib import get_close_matches
from typing import Any

from familiar_engine.cards.account import Account
from familiar_engine.cards.json_text import Json, UnusableError
from familiar_engine.memory.persona import GREETING_LISTS, TEXT_FIELDS

_OLDER_NAMES = {
    "char_name": "name",
    "char_persona": "description",
    "context": "description",
    "world_scenario": "scenario",
    "char_greeting": "first_mes",
    "greeting": "first_mes",
    "example_dialogue": "mes_example",
    "creatorcomment": "creator_notes",
}
_KNOWN = {*TEXT_FIELDS, *GREETING_LISTS, *_OLDER_NAMES, "nickname", "character_book", "extensions"}
_LONGEST_NAME = 200
_MOST_STRAYS = 100
_LATEST_SECONDS = 10**11


def is_card(document: Json) -> bool:
    spec = str(document.get("spec")).lower()
    names = {key.strip().lower() for key in {**document, **_inner(document)}}
    has_persona = names & {*TEXT_FIELDS, *_OLDER_NAMES} - {"name", "char_name"}
    return spec.startswith("chara_card") or bool(has_persona and "entries" not in names)


def version_of(document: Json) -> str:
    if numbered := re.fullmatch(r"chara_card_v(\d{1,3})", str(document.get("spec")).lower()):
        return f"V{numbered[1]}"
    return "V2" if _inner(document) else "V1"


def as_v3(document: Json, file_stem: str, account: Account) -> Json:
    inner = _respelt(_inner(document) or document, account)
    card = {key: each for key, each in inner.items() if key not in ("spec", "spec_version")}
    # Many programs repeat V1's fields beside `data`, and a few fill in only those.
    card |= {key: document[key] for key in TEXT_FIELDS if key in document and key not in card}
    for old, new in _OLDER_NAMES.items():
        if card.get(old) and not card.get(new):
            account.repaired[f"read {old} as {new}"] += 1
            card[new] = card.pop(old)
    for key in (*TEXT_FIELDS, "creator", "character_version"):
        card[key] = text_in(card, key, account)
    for key in (*GREETING_LISTS, "tags"):
        card[key] = _texts_in(card, key, account)
    if not any(card[key].strip() for key in TEXT_FIELDS):
        raise UnusableError("is a card with nothing in it")
    if not card["name"].strip():
        account.repaired["it had no name, so it takes the file's"] += 1
    card["name"] = _as_name(card["name"]) or _as_name(file_stem)
    if "nickname" in card:
        card["nickname"] = _as_name(text_in(card, "nickname", account))
    card["extensions"] = table_in(card, "extensions")
    _mend_dates(card, account)
    _note_version(document, account)
    _note_strays(card, account)
    return card


def outer_fields(document: Json) -> Json:
    """What stood beside `data`, less the copies of what is inside it."""
    inside = {*_KNOWN, *_inner(document), "spec", "spec_version", "data"}
    return {k: each for k, each in document.items() if k not in inside} if _inner(document) else {}


def table_in(holder: Json, key: str) -> Json:
    return found if isinstance(found := holder.get(key), dict) else {}


def tables_in(holder: Json, key: str) -> list[Json]:
    found = holder.get(key)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def text_in(holder: Json, key: str, account: Account) -> str:
    value = holder.get(key)
    if value is None or isinstance(value, str):
        return value or ""
    account.repaired[f"{key} was not text, and is now"] += 1
    return "\n".join(map(_as_text, value)) if isinstance(value, list) else _as_text(value)


def _inner(document: Json) -> Json:
    return table_in(document, "data")


def _respelt(fields: Json, account: Account) -> Json:
    def spelling(key: str) -> str:
        folded = key.strip().lower()
        if folded not in _KNOWN or folded in fields:
            return key
        account.repaired[f"read {key!r} as {folded}"] += 1
        return folded

    return {spelling(key): each for key, each in fields.items()}


def _texts_in(card: Json, key: str, account: Account) -> list[str]:
    value = card.get(key) or []
    if not isinstance(value, list):
        account.repaired[f"{key} was not a list, and is now"] += 1
        value = [value]
    texts = [text for each in value if each is not None and (text := _as_text(each)).strip()]
    if len(texts) < len(value):
        account.dropped[f"an empty item in {key}"] += len(value) - len(texts)
    return texts


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _as_name(text: str) -> str:
    return " ".join(text.split())[:_LONGEST_NAME]


def _mend_dates(card: Json, account: Account) -> None:
    for key in ("creation_date", "modification_date"):
        if isinstance(date := card.get(key), int | float) and date > _LATEST_SECONDS:
            account.repaired[f"{key} was in milliseconds"] += 1
            card[key] = int(date // 1000)


def _note_strays(card: Json, account: Account) -> None:
    empty = [key for key in _KNOWN - _OLDER_NAMES.keys() if not card.get(key)]
    for key in [key for key in card if key not in _KNOWN][:_MOST_STRAYS]:
        if nearest := get_close_matches(key[:80].lower(), empty, 1, 0.8):
            account.dropped[f"{key[:80]}, which is not a field; did you mean {nearest[0]}?"] += 1


def _note_version(document: Json, account: Account) -> None:
    written = re.match(r"\d{1,3}(\.\d{1,3})?", str(document.get("spec_version")))
    if max(float(written[0]) if written else 0, int(version_of(document)[1:])) > 3:
        account.notes.append(
            "This card's format is newer than V3. What is new in it has no effect."
        )
