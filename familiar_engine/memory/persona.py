"""Who the familiar is: the operator's own words, which lead every prompt."""

from dataclasses import dataclass

from familiar_engine.config.files import read_text
from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.domain.errors import FileError


@dataclass(frozen=True, slots=True)
class Persona:
    name: str
    text: str


def read_persona(folder: FamiliarFolder) -> tuple[Persona, list[FileError]]:
    """character.md, then memory/self/*.md in alphabetical order."""
    notes = [
        path
        for path in sorted(folder.self_notes.glob("*"), key=lambda path: path.name.casefold())
        if path.suffix.lower() == ".md" and not path.name.startswith(".")
        if path != folder.name_file
    ]
    parts = (read_text(path).strip() for path in (folder.character, *notes))
    return Persona(folder.read_name(), "\n\n".join(filter(None, parts))), []
