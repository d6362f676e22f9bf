"""A card as one of the cast: its fields as facts, and its lore as facts under `$if`."""

import json
import re
from collections.abc import Iterator

from familiar_engine.cards.account import Account
from familiar_engine.cards.json_text import Json
from familiar_engine.cards.parcel import Parcel
from familiar_engine.cards.unpacking import book_from, depth_note_in
from familiar_engine.domain.errors import FileError
from familiar_engine.domain.text import counted, words_in
from familiar_engine.facts.sheet import MAX_CHARACTERS, MAX_LINES
from familiar_engine.memory.lore.books import Book, Entry
from familiar_engine.memory.lore.patterns import is_pattern
from familiar_engine.memory.persona import EXAMPLE_HEADING, EXAMPLE_START, with_braces

# Each condition is tried at every message, and a sheet has no budget for what fires.
_MOST_ENTRIES = 100
_LONGEST_KEYS = 300
_HEADINGS = {"personality": "Personality: ", "scenario": "The scenario: "}
_MACRO = re.compile(r"\{\{(?:(?!\{\{|\}\}).)*+\}\}", re.DOTALL)
_REPEATED_FIELD = ("original", "description", "personality", "scenario")
_NEEDS_A_LOREBOOK = {
    "secondary_keys",
    "additional_keys",
    "exclude_keys",
    "groups",
    "only_recursion",
}


def sheet_from(parcel: Parcel) -> str:
    """No line of it is a directive of the card's own making."""
    if not (card := parcel.card):
        raise FileError(parcel.path, "", "is a lorebook, not a card, so it cannot join the cast")
    account, nickname = parcel.account, card.get("nickname", "")
    lines = [line for text in _texts(card, account) for line in _lines(text, nickname)]
    account.kept.append(counted(len(lines), "fact"))
    if parcel.book:
        lore = list(_lore(book_from(parcel.book, account, from_card=True), nickname, account))
        account.kept.append(counted(len(lore), "lore entry", "lore entries"))
        lines += lore
    if card["first_mes"] or card["alternate_greetings"]:
        account.dropped["its greetings, which only a familiar has"] += 1
    if parcel.picture:
        account.dropped["its picture: put that on the web, and add `$avatar URL` to the sheet"] += 1
    sheet = "".join(f"{line}\n" for line in lines)
    if len(sheet) > MAX_CHARACTERS or len(lines) > MAX_LINES:
        limit = f"{MAX_CHARACTERS:,} characters or {MAX_LINES:,} lines"
        raise FileError(parcel.path, "", f"is over a sheet's limit of {limit}; make it a familiar")
    return sheet


def _texts(card: Json, account: Account) -> Iterator[str]:
    for name in ("system_prompt", "description", "personality", "scenario"):
        if card[name].strip():
            yield _HEADINGS.get(name, "") + EXAMPLE_START.sub(EXAMPLE_HEADING, card[name].strip())
    for block in filter(str.strip, EXAMPLE_START.split(card["mes_example"])):
        yield f"{EXAMPLE_HEADING}\n{block}"
    yield depth_note_in(card, account)[1]
    yield card["post_history_instructions"]


def _lines(text: str, nickname: str) -> list[str]:
    def for_a_sheet(macro: re.Match[str]) -> str:
        name = macro[0][2:-2].strip().lower()
        if name == "user":
            return '{{author || "someone"}}'
        if name == "char" and nickname:
            return nickname
        return "" if name in _REPEATED_FIELD else " ".join(macro[0].splitlines())

    lines = map(str.strip, _MACRO.sub(for_a_sheet, with_braces(text)).splitlines())
    return ["{{noop}}" * line.startswith("$") + line for line in lines if line]


def _lore(book: Book, nickname: str, account: Account) -> Iterator[str]:
    entries = [each for each in book.entries if each.rules.enabled and each.text]
    for number, entry in enumerate(entries):
        fact = "{{newline}}".join(_lines(entry.text, nickname))
        conditions = _conditions(entry, book) if number < _MOST_ENTRIES else None
        if conditions is None:
            account.dropped["a lore entry that needs a familiar's lorebook to fire"] += 1
        elif fact:
            yield f"$if {' && '.join(conditions)}: {fact}" if conditions else fact


def _conditions(entry: Entry, book: Book) -> list[str] | None:
    """None if a sheet cannot say them."""
    rules = entry.rules
    chance = [f"random() < {rules.probability / 100:.4f}"] if rules.probability < 100 else []
    if rules.constant:
        return chance
    is_simple = not _NEEDS_A_LOREBOOK & rules.model_dump(exclude_defaults=True).keys()
    keys = [key for key in rules.keys if not is_pattern(key) and "{{" not in key]
    if not is_simple or not 0 < len("".join(keys)) <= _LONGEST_KEYS:
        return None
    depth = book.settings.scan_depth if rules.scan_depth is None else rules.scan_depth
    said = f"messages({depth})" + ("" if rules.case_sensitive else ".toLowerCase()")
    pattern = "|".join(_as_pattern(key, entry) for key in keys)
    return [f"{said}.match({json.dumps(pattern, ensure_ascii=False)})", *chance]


def _as_pattern(key: str, entry: Entry) -> str:
    def edge(character: str) -> str:
        is_word = entry.rules.whole_words and character.isascii() and words_in(character)
        return r"\b" if is_word else ""

    spelt = key if entry.rules.case_sensitive else key.lower()
    escaped = re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", " ".join(spelt.split()))
    return edge(key[0]) + escaped + edge(key[-1])
