"""Where everything lies on disk. The picker needs this before its first paint: keep it light."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from familiar_engine.config.files import cannot_be, read_text, write_atomically
from familiar_engine.config.ids import (
    DEFAULT_PROFILE,
    WINDOWS_DEVICE,
    check_id,
    folded,
    id_for,
    is_id,
    name_from,
)
from familiar_engine.domain.errors import FamiliarError

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the checkout's data/ inside the package.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent / "data"


@dataclass(frozen=True, slots=True)
class FamiliarFolder:
    path: Path

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def settings(self) -> Path:
        return self.path / "character.toml"

    @property
    def subscriptions(self) -> Path:
        return self.path / "subscriptions.toml"

    @property
    def channels(self) -> Path:
        return self.path / "channels"

    @property
    def character(self) -> Path:
        return self.path / "character.md"

    @property
    def memory(self) -> Path:
        return self.path / "memory"

    @property
    def self_notes(self) -> Path:
        return self.memory / "self"

    @property
    def name_file(self) -> Path:
        return self.self_notes / "name.md"

    @property
    def lorebooks(self) -> Path:
        return self.memory / "lore" / "books"

    @property
    def card(self) -> Path:
        """Holds the card that it came from. Only an export or the next import reads it."""
        return self.path / "card"

    @property
    def facts(self) -> Path:
        return self.path / "facts.txt"

    @property
    def entities(self) -> Path:
        return self.path / "entities"

    @property
    def history(self) -> Path:
        return self.path / "history.db"

    @property
    def log(self) -> Path:
        return self.path / "logs" / "familiar.log"

    @property
    def defaults(self) -> list["FamiliarFolder"]:
        """The profiles that supply what this one leaves out, lowest first."""
        paths = [BUNDLED / "familiars" / DEFAULT_PROFILE, self.path.with_name(DEFAULT_PROFILE)]
        return [FamiliarFolder(path) for path in dict.fromkeys(paths)]

    def sidecar(self, place_id: int) -> Path:
        return self.channels / f"{place_id}.toml"

    def last_context(self, place_id: int) -> Path:
        return self.channels / f"{place_id}.last-context.md"

    def instructions(self, mode: str) -> Path:
        return self.path / "modes" / f"{mode}.md"

    def card_field(self, name: str) -> Path:
        return self.self_notes / f"{name}.md"

    def read_name(self) -> str:
        return self.name_in(read_text(self.name_file))

    def name_in(self, text: str) -> str:
        return " ".join(text.lstrip("# \n").split()) or name_from(self.id)


BLANK = FamiliarFolder(BUNDLED / "examples" / "_blank")


@dataclass(frozen=True, slots=True)
class DataFolder:
    """The folder that holds `familiars/`."""

    path: Path

    @classmethod
    def locate(cls, named: Path | None = None) -> "DataFolder":
        if named:
            return cls(named.expanduser().resolve())
        if Path("data/familiars").is_dir():
            return cls(Path("data").resolve())
        from platformdirs import user_data_path

        return cls(user_data_path("familiar", appauthor=False).resolve())

    @property
    def familiars(self) -> Path:
        return self.path / "familiars"

    @property
    def env_file(self) -> Path:
        in_checkout = self.path.name == "data" and (self.path.parent / "familiar_engine").is_dir()
        return (self.path.parent if in_checkout else self.path) / ".env"

    def installed(self) -> list[FamiliarFolder]:
        return _folders_in(self.familiars)

    def choices(self) -> list[FamiliarFolder]:
        """The operator's familiars, then the bundled examples that are not yet copied in."""
        own = self.installed()
        taken = {folder.id.casefold() for folder in own}
        return own + [each for each in _folders_in(BUNDLED / "examples") if each.id not in taken]

    def open(self, familiar_id: str | None) -> FamiliarFolder:
        """The familiar named or, with no name, the only one. An example is copied in."""
        folder = self._find(familiar_id.strip()) if familiar_id else self._only()
        if folder.path.parent == self.familiars:
            return folder
        with self._adding(folder.id, copy_of=folder.path):
            return FamiliarFolder(self.familiars / folder.id)

    def create(self, familiar_id: str, name: str = "", persona: str = "") -> FamiliarFolder:
        with self.creating(familiar_id) as draft:
            write_atomically(draft.name_file, f"{name.strip() or name_from(familiar_id)}\n")
            if persona.strip():
                write_atomically(draft.character, f"{persona.strip()}\n")
        return FamiliarFolder(self.familiars / familiar_id)

    def creating(self, familiar_id: str) -> AbstractContextManager[FamiliarFolder]:
        """A blank draft, which becomes a familiar unless the block fails."""
        check_id(familiar_id)
        if " " in familiar_id:
            raise FamiliarError(f"An id has no spaces. Try {id_for(familiar_id)}.")
        if WINDOWS_DEVICE.fullmatch(familiar_id):
            raise FamiliarError(
                f"Windows allows no folder called {familiar_id}. Choose another id."
            )
        if self.installed_as(familiar_id):
            raise FamiliarError(f"There is already a familiar called {familiar_id}.")
        return self._adding(familiar_id, copy_of=BLANK.path)

    def is_free(self, familiar_id: str) -> bool:
        is_taken = WINDOWS_DEVICE.fullmatch(familiar_id) or self.installed_as(familiar_id)
        return is_id(familiar_id) and not is_taken

    def installed_as(self, familiar_id: str) -> FamiliarFolder | None:
        return _called(familiar_id, self.installed())

    def _find(self, familiar_id: str) -> FamiliarFolder:
        check_id(familiar_id)
        choices = self.choices()
        if found := _called(familiar_id, choices):
            return found
        raise FamiliarError(
            f"There is no familiar called {familiar_id} in {self.familiars}. "
            f"Choose from {_listed(choices)}, or create it with `familiar new`."
        )

    def _only(self) -> FamiliarFolder:
        choices = self.installed() or self.choices()
        if len(choices) > 1:
            raise FamiliarError(f"Say which familiar with --familiar: {_listed(choices)}.")
        return choices[0]

    @contextmanager
    def _adding(self, familiar_id: str, copy_of: Path) -> Iterator[FamiliarFolder]:
        """The folder appears whole or not at all, and only its owner may look inside."""
        from familiar_engine.config.identity import Identity

        target = self.familiars / familiar_id
        with cannot_be("created", target):
            self.familiars.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.familiars, prefix=".new-") as scratch:
                draft = Path(scratch) / familiar_id
                draft.mkdir(mode=0o700)
                for file in filter(Path.is_file, copy_of.rglob("*")):
                    copy = draft / file.relative_to(copy_of)
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, copy)  # Not its mode: an installed file may be read-only.
                Identity(draft)
                yield FamiliarFolder(draft)
                draft.rename(target)


def _called(familiar_id: str, folders: list[FamiliarFolder]) -> FamiliarFolder | None:
    alike = [each for each in folders if folded(each.id) == folded(familiar_id)]
    return min(alike, key=lambda each: each.id != familiar_id, default=None)


def _folders_in(parent: Path) -> list[FamiliarFolder]:
    paths = sorted(parent.glob("*"), key=lambda path: path.name.casefold())
    return [FamiliarFolder(path) for path in paths if is_id(path.name) and path.is_dir()]


def _listed(folders: list[FamiliarFolder]) -> str:
    return ", ".join(folder.id for folder in folders)
