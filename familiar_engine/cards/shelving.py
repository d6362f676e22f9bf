"""Where an arriving lorebook goes, so that no book is there twice."""

from dataclasses import dataclass
from itertools import count

from familiar_engine.cards.account import Account
from familiar_engine.cards.json_text import Json
from familiar_engine.cards.originals import kept_book
from familiar_engine.cards.unpacking import book_from
from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.config.ids import id_for
from familiar_engine.memory.lore.books import Book


@dataclass(frozen=True, slots=True)
class Shelved:
    """A book as it stands, and as it was imported. One written by hand was never otherwise."""

    book: Book
    original: Json
    as_imported: Book

    @classmethod
    def of(cls, folder: FamiliarFolder, book: Book) -> "Shelved":
        original = kept_book(folder, book.folder)
        imported = book_from(original, Account(), from_card=False) if original else book
        return cls(book, original, imported)

    def is_same_as(self, new: Book, original: Json) -> bool:
        """A book in a card and in a file of its own agree in their keys and texts, and no more."""
        if self.original and self.book.settings.from_card == new.settings.from_card:
            return self.original | {"name": ""} == original | {"name": ""}
        return _contents(self.as_imported) == _contents(new)

    def is_version_of(self, new: Book) -> bool:
        """Half of its texts are the same or, under the same name, half of its keys."""
        if _overlap(*({each.text for each in book.entries} for book in (self.as_imported, new))):
            return True
        is_namesake = id_for(self.book.settings.name) == id_for(new.settings.name)
        return is_namesake and _overlap(_keys(self.as_imported), _keys(new))


def free_folder(folder: FamiliarFolder, name: str, vacated: set[str]) -> str:
    slug = id_for(name)[:50].strip("-") or "lorebook"
    names = (slug if number == 1 else f"{slug}-{number}" for number in count(1))
    return next(each for each in names if each in vacated or not (folder.lorebooks / each).exists())


def _contents(book: Book) -> set[tuple[frozenset[str], str]]:
    return {(frozenset(each.rules.keys), each.text) for each in book.entries}


def _keys(book: Book) -> set[str]:
    return {key.casefold() for each in book.entries for key in each.rules.keys}


def _overlap(old: set[str], new: set[str]) -> bool:
    return 2 * len(old & new) >= max(len(old), len(new), 1)
