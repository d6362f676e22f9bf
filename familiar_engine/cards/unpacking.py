"""The files that a card's fields and a lorebook's entries become."""

from familiar_engine.cards.account import Account
from familiar_engine.cards.card import table_in, text_in
from familiar_engine.cards.entries import ROLES, entry_in, named, salvaged, settings_in, whole
from familiar_engine.cards.json_text import Json
from familiar_engine.cards.originals import ORIGINAL_BOOK, as_json
from familiar_engine.config.front_matter import flat_toml, with_settings
from familiar_engine.memory.lore.books import BOOK_FILE, Book, Entry
from familiar_engine.memory.persona import (
    DEPTH_NOTE,
    GREETING_LISTS,
    NICKNAME,
    TEXT_FIELDS,
    NotePlace,
)


def persona_files(card: Json, account: Account) -> dict[str, str]:
    """By their paths in memory/self/."""
    texts = {f"{name}.md": card.get(name, "") for name in (*TEXT_FIELDS, NICKNAME)}
    for name in GREETING_LISTS:
        width = max(2, len(str(len(card[name]))))
        texts |= {f"{name}/{n:0{width}}.md": text for n, text in enumerate(card[name], 1)}
    files = {name: f"{text.strip()}\n" for name, text in texts.items() if text.strip()}
    place, note = depth_note_in(card, account)
    if note:
        files[f"{DEPTH_NOTE}.md"] = with_settings(place.model_dump(), note)
    return files


def depth_note_in(card: Json, account: Account) -> tuple[NotePlace, str]:
    note = table_in(card["extensions"], DEPTH_NOTE)
    text = text_in(note, "prompt", account).strip()
    values = {"depth": note.get("depth"), "role": named(note.get("role"), ROLES)}
    given = {key: each for key, each in values.items() if text and each is not None}
    return salvaged(NotePlace, given, "the depth note's", account), text


def book_from(book: Json, account: Account, *, from_card: bool) -> Book:
    entries = [entry_in(each, number, account) for number, each in enumerate(book["entries"], 1)]
    settings = settings_in(book, account).model_copy(update={"from_card": from_card})
    return Book("", settings, tuple(entries))


def book_files(book: Book, original: Json) -> dict[str, str]:
    """By their names in the book's folder."""
    return {
        BOOK_FILE: flat_toml(book.settings.model_dump()),
        ORIGINAL_BOOK: as_json(original),
        **{f"{entry.name}.md": _entry_file(entry) for entry in book.entries},
    }


def _entry_file(entry: Entry) -> str:
    changed = entry.rules.model_dump(exclude_defaults=True)
    settings = {key: whole(each) for key, each in changed.items()}
    return with_settings({"keys": [], **settings}, entry.text)
