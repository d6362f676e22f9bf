"""facts.txt and entities/, read and written. Everything here blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from familiar_engine.cast.entity import FAMILIAR, Details, Entity
from familiar_engine.config.editing import change_text
from familiar_engine.config.files import cannot_be, read_text, write_atomically
from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.config.ids import id_for
from familiar_engine.config.schema import unknown_keys, validate
from familiar_engine.config.stamps import stamp_of
from familiar_engine.config.toml.edit import Set, edit_toml
from familiar_engine.config.toml.read import read_toml
from familiar_engine.domain.errors import FileError

_SHEET = re.compile(r"([0-9]{1,9})(?:[-_ ]+(.*?))?(?:\.txt)+", re.IGNORECASE)
_DETAILS = re.compile(r"([0-9]{1,9})\.toml")
_MISNAMED = "is not read; name it with a number from 1 and a name, as in 12-aria.txt"
# Whose it is cannot be known, so nothing in it is taken for the operator's word.
_UNKNOWN = Details(trusted=False)


@dataclass(frozen=True, slots=True)
class _Reading:
    entity: Entity
    path: Path
    stamp: object
    problems: list[FileError]


class CastFiles:
    def __init__(self, folder: FamiliarFolder) -> None:
        self.problems: list[FileError] = []
        self.highest_id = FAMILIAR
        self._folder = folder
        self._readings: dict[int, _Reading] = {}

    def path_of(self, entity: Entity) -> Path:
        if entity.id == FAMILIAR:
            return self._folder.facts
        known = self._readings.get(entity.id)
        if known and known.entity.name == entity.name:
            return known.path
        return self._folder.entities / f"{entity.id}-{_stem(entity.name)}.txt"

    def scan(self, familiar_name: str) -> dict[int, Entity]:
        """Reads only what changed. A file that cannot be read says what it last said."""
        problems: list[FileError] = []
        paths = {FAMILIAR: (self._folder.facts, familiar_name)}
        for id, path, name in self._sheets(problems):
            if id in paths:
                fix = f"is not read, since {paths[id][0].name} is entity {id}; use another number"
                problems.append(FileError(path, "", fix))
            else:
                paths[id] = path, name
        self._readings = {id: self._read(id, *paths[id]) for id in sorted(paths)}
        self.problems = problems + [p for each in self._readings.values() for p in each.problems]
        return {id: each.entity for id, each in self._readings.items()}

    def write(self, before: Entity | None, after: Entity) -> None:
        """A crash between the two files may cost a sheet its trust, and never lends it any."""
        if before and after.details.trusted:
            self._write_sheet(before, after)
            self._write_details(before, after)
        else:
            self._write_details(before, after)
            self._write_sheet(before, after)

    def remove(self, entity: Entity) -> None:
        for path in (self.path_of(entity), self._details_path(entity.id)):
            with cannot_be("deleted", path):
                path.unlink(missing_ok=True)

    def _write_sheet(self, before: Entity | None, after: Entity) -> None:
        if not before:
            write_atomically(self.path_of(after), after.text)
            return
        path = self.path_of(before)
        if before.text != after.text:
            change_text(path, before.text, after.text)
        if path != self.path_of(after):
            with cannot_be("renamed", path):
                path.rename(self.path_of(after))

    def _write_details(self, before: Entity | None, after: Entity) -> None:
        path, usual = self._details_path(after.id), Details().model_dump()
        old = before.details.model_dump() if before else {}
        edits = [
            Set((key,), None if value == usual[key] else value)
            for key, value in after.details.model_dump().items()
            if value != old.get(key)
        ]
        if edits:
            edit_toml(path, lambda _: edits, lambda data: validate(Details, data, path))

    def _details_path(self, id: int) -> Path:
        return self._folder.entities / f"{id}.toml"

    def _sheets(self, problems: list[FileError]) -> Iterator[tuple[int, Path, str]]:
        for path in sorted(self._folder.entities.glob("[!.~]*"), key=lambda path: path.name):
            found = _SHEET.fullmatch(path.name) or _DETAILS.fullmatch(path.name)
            if found:
                self.highest_id = max(self.highest_id, int(found[1]))
            if found and found.re is _SHEET:
                yield int(found[1]), path, found[2] or ""
            elif path.suffix.lower() == ".txt":
                problems.append(FileError(path, "", _MISNAMED))
            elif not found and path.suffix.lower() == ".toml":
                problems.append(FileError(path, "", "is not read; name it as in 12.toml"))

    def _read(self, id: int, path: Path, written_name: str) -> _Reading:
        details_path, known = self._details_path(id), self._readings.get(id)
        stamp = (path, written_name, stamp_of(path), stamp_of(details_path))
        if known and known.stamp == stamp:
            return known
        text, details = (known.entity.text, known.entity.details) if known else ("", _UNKNOWN)
        problems = []
        try:
            text = read_text(path)
        except FileError as error:
            problems.append(error)
        try:
            data = read_toml(details_path)
            details = validate(Details, data, details_path)
            problems += unknown_keys(Details, data, details_path)
        except FileError as error:
            problems.append(error)
        entity = _named(Entity(id, text, details), written_name)
        return _Reading(
            known.entity if known and known.entity == entity else entity, path, stamp, problems
        )


def _named(entity: Entity, written: str) -> Entity:
    """The file's name counts. The one beside it only supplies what that cannot spell."""
    if entity.id == FAMILIAR:
        return entity.with_details(name=written, owner="", bindings=[])
    if entity.name and (_stem(entity.name) == _stem(written) or not written):
        return entity.with_details(name=" ".join(entity.name.split()))
    words = re.split(r"[-_\s]+" if " " not in written.strip() else r"\s+", written.strip())
    name = " ".join(word.capitalize() if written.islower() else word for word in words)
    return entity.with_details(name=name.strip() or f"Entity {entity.id}")


def _stem(name: str) -> str:
    return id_for(name).strip("-") or "entity"
