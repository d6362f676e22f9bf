"""A familiar as a V3 card: its persona and lorebooks as they stand, and nothing that it learned."""

import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from familiar_engine.cards import charx, png
from familiar_engine.cards.account import Account
from familiar_engine.cards.card import table_in, tables_in
from familiar_engine.cards.entries import v3_entry, v3_settings
from familiar_engine.cards.json_text import Json, UnusableError
from familiar_engine.cards.originals import as_json, kept_book, kept_card, kept_file
from familiar_engine.cards.parcel import Format, main_icon
from familiar_engine.cards.picture import PictureError, blank_png, plain_png
from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.config.layers import read_settings
from familiar_engine.domain.errors import FileError
from familiar_engine.domain.text import counted
from familiar_engine.memory.lore.books import Book
from familiar_engine.memory.lore.shelf import LoreShelf
from familiar_engine.memory.persona import DEPTH_NOTE, NICKNAME, TEXT_FIELDS, read_persona

_ICON = {"type": "icon", "name": "main", "ext": "png"}
_ICON_PATH = "assets/icon/images/main.png"
_REQUIRED: Json = {"tags": [], "creator": "", "character_version": "", "extensions": {}}


def export_card(
    folder: FamiliarFolder, out: BinaryIO, format: Format, redact: Callable[[str], str]
) -> Account:
    account, kept = Account(), kept_card(folder)
    card = _card(folder, table_in(kept, "data"), account)
    if book := _book(folder, account):
        card["character_book"] = book
    picture = None if format == "json" else _picture(folder, account)
    if format != "charx":
        _leave_out_files(card, account, has_picture=bool(picture))
    elif picture:
        icon = main_icon(card)
        others = [each for each in tables_in(card, "assets") if each is not icon]
        card["assets"] = [icon | _ICON | {"uri": f"embeded://{_ICON_PATH}"}, *others]
    # V1's fields come again beside `data`, for programs that read only those.
    repeated = {name: card[name] for name in TEXT_FIELDS[:6]}
    v3 = _redacted(kept | repeated | _spec(3) | {"data": card}, redact)
    if format == "json":
        out.write(f"{as_json(v3, 2)}\n".encode())
    elif format == "png":
        texts = (as_json(each).encode() for each in (v3 | _spec(2), v3))
        out.write(png.with_cards(picture or blank_png(), *texts))
    else:
        _write_zip(out, v3, picture, kept_file(folder))
    return account


def _spec(version: int) -> Json:
    return {"spec": f"chara_card_v{version}", "spec_version": f"{version}.0"}


def _card(folder: FamiliarFolder, kept: Json, account: Account) -> Json:
    persona, _ = read_persona(folder)
    fields = {name: persona.fields[name] for name in (*TEXT_FIELDS, NICKNAME)}
    described = (persona.character, fields["description"], *persona.notes.values())
    fields["description"] = "\n\n".join(filter(None, described))
    # What has not been edited keeps even its spacing.
    edited = {k: text for k, text in fields.items() if str(kept.get(k, "")).strip() != text}
    card: Json = dict.fromkeys(TEXT_FIELDS, "") | _REQUIRED | kept | edited
    for name, texts in persona.greeting_lists.items():
        if name not in card or texts != [str(each).strip() for each in card[name]]:
            card[name] = texts
    note = table_in(card["extensions"], DEPTH_NOTE)
    if (text := persona.fields[DEPTH_NOTE]) or note.get("prompt"):
        note = note | {"prompt": text, **persona.note_place.model_dump()}
        card["extensions"] = card["extensions"] | {DEPTH_NOTE: note}
    account.kept.append(", ".join(name for name, text in fields.items() if text))
    return card


def _book(folder: FamiliarFolder, account: Account) -> Json | None:
    """A card has room for one, so the others' entries join the card's own."""
    shelf = LoreShelf(folder.lorebooks)
    books = sorted(shelf.read(), key=lambda book: not book.settings.from_card)
    account.notes += [f"Mend this, and export again: {each}" for each in shelf.problems[:10]]
    lore = folder.lorebooks.parent
    if plain := sum(not each.is_relative_to(folder.lorebooks) for each in lore.rglob("*.md")):
        account.dropped["a file in memory/lore/ that is in no lorebook"] = plain
    if not books:
        return None
    entries = [entry for book in books for entry in _entries(folder, book, books[0])]
    account.kept.append(counted(len(entries), "lore entry", "lore entries"))
    book = v3_settings(books[0].settings, kept_book(folder, books[0].folder))
    if budgets := [each.settings.token_budget for each in books if books[1:]]:
        book["token_budget"] = sum(budgets) if all(budgets) else None
        entries = [entry | {"id": number} for number, entry in enumerate(entries)]
    return {key: each for key, each in book.items() if each is not None} | {"entries": entries}


def _entries(folder: FamiliarFolder, book: Book, leading: Book) -> list[Json]:
    originals = dict(enumerate(tables_in(kept_book(folder, book.folder), "entries"), 1))
    settings, exported = book.settings, []
    for entry in sorted(book.entries, key=lambda each: each.rules.number or len(originals) + 1):
        own: Json = {} if settings.enabled else {"enabled": False}
        if entry.rules.scan_depth is None and settings.scan_depth != leading.settings.scan_depth:
            own["scan_depth"] = settings.scan_depth
        if leading.settings.recursive and not settings.recursive:
            own |= {"exclude_recursion": True, "prevent_recursion": True}
        original = originals.pop(entry.rules.number, None)
        exported.append(v3_entry(entry.rules.model_copy(update=own), entry.text, original))
    return exported


def _picture(folder: FamiliarFolder, account: Account) -> bytes | None:
    if not (name := read_settings(folder)[0].profile.avatar):
        return None
    try:
        picture = plain_png(folder.path / name)
    except PictureError as error:
        account.dropped[f"{name}: {error}"] += 1
        return None
    account.kept.append(name)
    return picture


def _leave_out_files(card: Json, account: Account, *, has_picture: bool) -> None:
    """Other programs refuse a card that lists a file which it does not hold."""
    icon, assets = main_icon(card), []
    for asset in tables_in(card, "assets"):
        if not str(asset.get("uri")).startswith(("embeded:", "embedded:", "__asset:")):
            assets.append(asset)
        elif asset is icon and has_picture:
            assets.append(asset | {"uri": "ccdefault:"})
        else:
            account.dropped["an asset's file, which only a .charx carries"] += 1
    if "assets" in card:
        card["assets"] = assets


def _write_zip(out: BinaryIO, v3: Json, picture: bytes | None, original: Path | None) -> None:
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr(charx.CARD, as_json(v3, 2), zipfile.ZIP_DEFLATED)
        if picture:
            archive.writestr(_ICON_PATH, picture)
        if original and original.suffix == ".charx":
            try:
                with charx.opened(original) as source:
                    charx.copy_assets(source, archive, tables_in(v3["data"], "assets"))
            except UnusableError as error:
                raise FileError(original, "", str(error)) from None


def _redacted(value: Any, redact: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {redact(key): _redacted(each, redact) for key, each in value.items()}
    if isinstance(value, list):
        return [_redacted(each, redact) for each in value]
    return redact(value) if isinstance(value, str) else value
