"""Who the familiar is: the operator's own words, or a card's, which lead every prompt."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

from familiar_engine.config.fields import Choice, Table
from familiar_engine.config.files import read_text
from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.config.front_matter import read_with_settings
from familiar_engine.domain.calls import Role
from familiar_engine.domain.errors import FileError
from familiar_engine.facts import Situation, expand_macros
from familiar_engine.memory.lore.books import Messages

# A file in memory/self/ with one of these names does that card field's job.
TEXT_FIELDS = (
    "name",
    "description",
    "personality",
    "scenario",
    "first_mes",
    "mes_example",
    "system_prompt",
    "post_history_instructions",
    "creator_notes",
)
NICKNAME, DEPTH_NOTE = "nickname", "depth_prompt"
# These are folders, with a file for each greeting.
GREETING_LISTS = ("alternate_greetings", "group_only_greetings")
CARD_FIELDS = (*TEXT_FIELDS, NICKNAME, DEPTH_NOTE, *GREETING_LISTS)

EXAMPLE_START = re.compile(r"<START>", re.IGNORECASE)
EXAMPLE_HEADING = "[An example of how they talk. It did not happen.]"
_OLD_MACRO = re.compile(r"<(?:(user)|bot|char)>", re.IGNORECASE)
_FIELD_MACRO = re.compile(r"\{\{\s*(original|description|personality|scenario)\s*\}\}", re.I)
_MOST_FIELD_MACROS = 8


class NotePlace(Table):
    depth: Messages = 4
    role: Annotated[Role, Choice] = "system"


@dataclass(frozen=True)
class Persona:
    """Macros stand as they were written, except in `text`."""

    fields: dict[str, str]
    greeting_lists: dict[str, list[str]]
    note_place: NotePlace
    character: str
    # The other files in memory/self/.
    notes: dict[Path, str]

    @property
    def name(self) -> str:
        return self.fields["name"]

    @property
    def nickname(self) -> str:
        """What {{char}} gives."""
        return self.fields[NICKNAME] or self.name

    @cached_property
    def text(self) -> str:
        """For prompts that address nobody."""
        return self.expand(self.written, Situation(name=self.nickname, user="someone"))

    @cached_property
    def written(self) -> str:
        """character.md, a card's description, personality and scenario, then the other notes."""
        personality, scenario = self.fields["personality"], self.fields["scenario"]
        parts = (
            self.character,
            EXAMPLE_START.sub(EXAMPLE_HEADING, self.fields["description"]),
            personality and f"{self.name}'s personality: {personality}",
            scenario and f"The scenario: {scenario}",
            *self.notes.values(),
        )
        return "\n\n".join(filter(None, parts))

    def expand(self, text: str, situation: Situation, original: str = "") -> str:
        """`original` is the prompt that this text replaces."""

        def respelt(macro: re.Match[str]) -> str:
            name = macro[1].lower()
            return original if name == "original" else self.fields[name]

        if "{{" in text:
            text = _FIELD_MACRO.sub(respelt, text, _MOST_FIELD_MACROS)
        return expand_macros(with_braces(text), situation).strip()

    def greetings(self, *, in_group: bool) -> list[str]:
        alternates, group_only = (self.greeting_lists[each] for each in GREETING_LISTS)
        found = [self.fields["first_mes"], *alternates, *(group_only if in_group else ())]
        return list(filter(None, found))


def persona_sources(folder: FamiliarFolder) -> list[Path]:
    return [folder.character, *folder.self_notes.glob("*"), *folder.self_notes.glob("*/*")]


def read_persona(folder: FamiliarFolder) -> tuple[Persona, list[FileError]]:
    fields = dict.fromkeys((*TEXT_FIELDS, NICKNAME, DEPTH_NOTE), "")
    lists: dict[str, list[str]] = {name: [] for name in GREETING_LISTS}
    notes, place = {}, NotePlace()
    problems: list[FileError] = []
    for path in _in_order(folder.self_notes):
        if (name := field_in(path)) in lists:
            lists[name] = [read_text(each).strip() for each in _in_order(path) if _is_note(each)]
        elif name == DEPTH_NOTE:
            place, fields[name], problems = read_with_settings(NotePlace, path)
        elif name:
            fields[name] = read_text(path).strip()
        elif _is_note(path):
            notes[path] = read_text(path).strip()
    fields["name"] = folder.name_in(fields["name"])
    fields[NICKNAME] = " ".join(fields[NICKNAME].split())
    persona = Persona(fields, lists, place, read_text(folder.character).strip(), notes)
    _ = persona.text  # Its macros are compiled now, off the event loop.
    return persona, problems


def with_braces(text: str) -> str:
    """The oldest cards write <BOT> and <USER>."""
    if "<" not in text:
        return text
    return _OLD_MACRO.sub(lambda old: "{{user}}" if old[1] else "{{char}}", text)


def field_in(path: Path) -> str:
    """The card field that a file or a folder in memory/self/ holds, or ""."""
    name = "_".join(path.stem.lower().replace("-", " ").split())
    is_right_kind = path.is_dir() if name in GREETING_LISTS else _is_note(path)
    return name if name in CARD_FIELDS and is_right_kind else ""


def _is_note(path: Path) -> bool:
    return path.suffix.lower() == ".md" and not path.name.startswith(".")


def _in_order(folder: Path) -> list[Path]:
    return sorted(folder.glob("*"), key=lambda path: path.name.casefold())
