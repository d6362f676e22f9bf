"""An import into one familiar: worked out first, so that it can be shown before it is done."""

import filecmp
from copy import deepcopy
from pathlib import Path

from familiar_engine.cards.difference import between_books, between_texts
from familiar_engine.cards.json_text import Json
from familiar_engine.cards.originals import CARD_FILE, ORIGINAL, as_json, kept_card, kept_file
from familiar_engine.cards.parcel import Parcel
from familiar_engine.cards.picture import PictureError, plain_png
from familiar_engine.cards.shelving import Shelved, free_folder
from familiar_engine.cards.swap import Content, keeping_place, swapped
from familiar_engine.cards.unpacking import book_files, book_from, persona_files
from familiar_engine.config.editing import change_settings
from familiar_engine.config.files import MAX_FILE_BYTES, read_text
from familiar_engine.config.folders import BLANK, FamiliarFolder
from familiar_engine.config.layers import read_settings
from familiar_engine.domain.errors import FileError
from familiar_engine.domain.text import counted
from familiar_engine.memory.lore.books import Book
from familiar_engine.memory.lore.shelf import LoreShelf
from familiar_engine.memory.persona import GREETING_LISTS, field_in, read_persona

AVATAR = "avatar.png"
_MOST_GREETINGS = 1000


class Plan:
    """Making one reads the disk and changes nothing. `force` replaces even what has not changed."""

    def __init__(self, folder: FamiliarFolder, parcel: Parcel, *, force: bool = False) -> None:
        self.folder = folder
        self.parcel = parcel
        self.account = deepcopy(parcel.account)
        # Empty if nothing of the operator's would be replaced.
        self.difference: list[str] = []
        self._force = force
        self._old: list[Path] = []
        self._new: dict[str, Content] = {}
        self._settings: dict[str, object] = {}
        self._is_blank = is_blank(folder)
        original = kept_file(folder)
        if parcel.card and original and not force and filecmp.cmp(original, parcel.path, False):
            return
        if parcel.card:
            self._plan_persona(parcel.card)
            self._plan_picture()
        self._plan_lore(parcel.book if parcel.book and parcel.book["entries"] else None)

    @property
    def is_needed(self) -> bool:
        return bool(self._old or self._new)

    def carry_out(self) -> None:
        """All of it or none."""
        root = self.folder.path
        keep_in = keeping_place(root) if self.difference or not self._is_blank else None
        with swapped(root, self._old, self._new, keep_in):
            if self._settings:
                change_settings(self.folder, self._settings)
        if keep_in and keep_in.exists():
            self.account.notes.append(f"What it replaced is in {keep_in}.")

    def _plan_persona(self, card: Json) -> None:
        folder, parcel = self.folder, self.parcel
        if sum(len(card[name]) for name in GREETING_LISTS) > _MOST_GREETINGS:
            raise FileError(parcel.path, "", f"has over the limit of {_MOST_GREETINGS:,} greetings")
        files = persona_files(card, self.account)
        self._put(folder.self_notes, files)
        fields = [path for path in sorted(folder.self_notes.glob("*")) if field_in(path)]
        self._old += fields
        notes = [each for path in fields for each in (*path.glob("*.md"), path) if each.is_file()]
        before = {each.relative_to(folder.self_notes).as_posix(): read_text(each) for each in notes}
        for name in dict.fromkeys([*files, *before]):
            self._show(between_texts(name, before.get(name, ""), files.get(name, "")))
        self._plan_own_notes(card)

        self._old += [folder.card] if folder.card.exists() else []
        self._new[f"{folder.card.name}/{CARD_FILE}"] = as_json(parcel.outer | {"data": card}, 1)
        self._new[f"{folder.card.name}/{ORIGINAL}.{parcel.format}"] = parcel.path
        names = [name.removesuffix(".md") for name in files if "/" not in name]
        self.account.kept.append(f"{', '.join(names)}, in memory/self/")
        if greetings := sum(name.startswith(GREETING_LISTS) for name in files):
            self.account.kept.append(counted(greetings, "alternate greeting"))
        aliases = read_settings(folder)[0].aliases
        if (nickname := card.get("nickname")) and nickname not in (card["name"], *aliases):
            self._settings["aliases"] = [*aliases, nickname]

    def _plan_own_notes(self, card: Json) -> None:
        """What the operator added to this character stays. Another character's persona goes."""
        folder, (persona, _) = self.folder, read_persona(self.folder)
        is_same_character = bool(kept_card(folder)) and card["name"].casefold() in (
            persona.name.casefold(),
            str(kept_card(folder).get("data", {}).get("name")).casefold(),
        )
        for path, text in {folder.character: persona.character, **persona.notes}.items():
            # An export puts these in the description.
            if text and (not is_same_character or text in card["description"]):
                self._old.append(path)
                self._show(between_texts(path.name, text, ""))
        if folder.character in self._old:
            self._new[folder.character.name] = ""

    def _plan_picture(self) -> None:
        if not self.parcel.picture:
            return
        try:
            picture = plain_png(self.parcel.picture)
        except PictureError as error:
            self.account.dropped[f"its picture: {error}"] += 1
            return
        if (path := self.folder.path / AVATAR).is_file():
            self._old.append(path)
            if path.read_bytes() != picture:
                self.difference += [f"{AVATAR}:", "~ another picture", ""]
        self._new[AVATAR] = picture
        self._settings["profile.avatar"] = AVATAR
        self.account.kept.append(f"its picture, as {AVATAR}")

    def _plan_lore(self, original: Json | None) -> None:
        folder, is_card = self.folder, bool(self.parcel.card)
        books = LoreShelf(folder.lorebooks).read()
        shelved = [Shelved.of(folder, book) for book in books if book.folder]
        outdated = [each.book for each in shelved if is_card and each.book.settings.from_card]
        if original is None:
            return self._replace_books(outdated, None)
        book = book_from(original, self.account, from_card=is_card)
        twin = next((each.book for each in shelved if each.is_same_as(book, original)), None)
        if twin and not self._force:
            self.account.kept.append(f"{_described(book)}: already in {self._where(twin.folder)}")
            return self._replace_books([each for each in outdated if each is not twin], None)
        earlier = twin or next((each.book for each in shelved if each.is_version_of(book)), None)
        if earlier:
            outdated = [earlier, *(each for each in outdated if each is not earlier)]
        if not is_card and earlier and earlier.settings.from_card:
            book = Book("", book.settings.model_copy(update={"from_card": True}), book.entries)
        name = free_folder(folder, book.settings.name, {each.folder for each in outdated})
        self._put(folder.lorebooks / name, book_files(book, original))
        self.account.kept.append(f"{_described(book)}, in {self._where(name)}")
        return self._replace_books(outdated, book)

    def _replace_books(self, outdated: list[Book], new: Book | None) -> None:
        if new and not outdated and self.difference:
            self.difference += between_books(None, new)
        for book in outdated:
            self._old.append(self.folder.lorebooks / book.folder)
            self.difference += between_books(book, new if book is outdated[0] else None)

    def _put(self, folder: Path, files: dict[str, str]) -> None:
        within = folder.relative_to(self.folder.path).as_posix()
        for name, text in files.items():
            if name.endswith(".md") and len(text.encode()) > MAX_FILE_BYTES:
                raise FileError(self.parcel.path, name[:-3], "is over the limit of 1 MiB")
            self._new[f"{within}/{name}"] = text

    def _show(self, lines: list[str]) -> None:
        self.difference += [] if self._is_blank else lines

    def _where(self, book_folder: str) -> str:
        return f"{(self.folder.lorebooks / book_folder).relative_to(self.folder.path).as_posix()}/"


def is_blank(folder: FamiliarFolder) -> bool:
    """Whether its persona is as `familiar new` left it."""
    is_placeholder = read_text(folder.character).strip() in ("", read_text(BLANK.character).strip())
    has_notes = any(path != folder.name_file for path in folder.self_notes.glob("*"))
    return is_placeholder and not has_notes and not folder.card.exists()


def _described(book: Book) -> str:
    off = sum(not each.rules.enabled for each in book.entries)
    entries = counted(len(book.entries), "entry", "entries")
    return f"the lorebook {book.settings.name}, {entries}" + (f" ({off:,} off)" if off else "")
