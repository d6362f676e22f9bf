"""The two lists of the Memory pane: what memories are about, and the memories themselves."""

from collections import Counter
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

from textual.content import Content

from familiar_engine.domain.chat import Room, Turn
from familiar_engine.domain.errors import FileError
from familiar_engine.domain.memory import Memory, Passage, Recollection
from familiar_engine.engine import Engine
from familiar_tui.widgets.rows import Column
from familiar_tui.widgets.text import MUTED, WARY, one_line, plain

Entry = Recollection | FileError

ALL, TO_MEND = "*", "!"
SUBJECT_COLUMNS = (Column(), Column(fits=True))
ENTRY_COLUMNS = (
    Column("About", share=3, most=20),
    Column("Memory", share=10),
    Column("Audience", share=3, most=24, needs=64),
    Column("Learned", width=11, align="right", needs=80),
)
_MARKS = {
    "people": ("@", "$text-secondary"),
    "topics": ("§", "$text-primary"),
    "sessions": ("○", "$text-accent"),
}
_OWN_TEXT = ("¶", MUTED)
_BRIEFLY = {"morning": "am", "afternoon": "pm", "evening": "eve"}


@dataclass(frozen=True, slots=True)
class Subject:
    key: str
    name: str
    count: int


def subjects_of(engine: Engine, entries: Iterable[Memory | Passage]) -> list[Subject]:
    """People, topics, sessions and lore; then those of whom nothing is known, to be forgotten."""
    counts = Counter(each.subject for each in entries)
    keys = {*counts, *(f"people/{slug}" for slug in engine.mind.people.slugs)}
    subjects = [Subject(key, name_of(engine, key), counts[key]) for key in keys]
    subjects.sort(key=lambda each: (each.name.casefold(), each.key))
    groups: dict[str, list[Subject]] = {folder: [] for folder in (*_MARKS, "lore", "unknown")}
    for each in subjects:
        folder = each.key.partition("/")[0]
        groups["unknown" if not each.count else folder if folder in _MARKS else "lore"].append(each)
    groups["sessions"].sort(key=lambda each: each.key, reverse=True)
    return [each for group in groups.values() for each in group]


def name_of(engine: Engine, subject: str) -> str:
    if slug := slug_in(subject):
        return engine.mind.people.name_of(slug)
    folder, _, name = subject.partition("/")
    if folder == "sessions":
        with suppress(ValueError):
            return f"{date.fromisoformat(name[:10]):%d %b} {_BRIEFLY.get(name[11:], name[11:])}"
    return name.replace("-", " ") if folder == "topics" else name or subject


def slug_in(subject: str) -> str:
    return subject.removeprefix("people/") if subject.startswith("people/") else ""


def person_in(entry: Entry | None) -> str:
    if isinstance(entry, Turn):
        return entry.author.slug if entry.author else ""
    return slug_in(entry.subject) if isinstance(entry, Memory | Passage) else ""


def speaker_of(engine: Engine, turn: Turn) -> str:
    return turn.author.label if turn.author else engine.name


def audience_of(engine: Engine, rooms: Iterable[Room]) -> str:
    return ", ".join(map(engine.audiences.label, sorted(rooms))) or "everywhere"


def file_of(engine: Engine, problem: FileError) -> str:
    return problem.path.relative_to(engine.files.folder.path).as_posix()


def key_of(entry: Entry) -> Hashable:
    return (type(entry).__name__, entry.id) if isinstance(entry, Memory | Turn) else entry


def subject_cells(subject: Subject) -> list[Content]:
    count = plain(f"{subject.count:,}" if subject.count else "", MUTED)
    if subject.key in (ALL, TO_MEND):
        return [plain(subject.name, "b" if subject.key == ALL else f"b {WARY}"), count]
    mark, style = _mark_for(subject.key)
    name = one_line(subject.name, "" if subject.count else MUTED)
    return [Content.assemble((f"{mark} ", style), name), count]


def entry_cells(engine: Engine, entry: Entry) -> list[Content]:
    if isinstance(entry, FileError):
        return [one_line(entry.path.name, WARY), one_line(entry.fix), plain(""), plain("")]
    if isinstance(entry, Turn):
        said = [one_line(speaker_of(engine, entry), MUTED), one_line(f"“{entry.text}”")]
        return said + _origin_cells(engine, [entry.room], entry.at)
    about = one_line(name_of(engine, entry.subject), _mark_for(entry.subject)[1])
    if isinstance(entry, Passage):
        text = plain(f"{_OWN_TEXT[0]} ", MUTED) + one_line(entry.text.replace("\n", " · ", 1))
        return [about, text, *_origin_cells(engine, [], None)]
    text = one_line(entry.text, "strike" if entry.retired_at else "")
    return [about, text, *_origin_cells(engine, entry.rooms, entry.recorded_at)]


def _origin_cells(engine: Engine, rooms: Iterable[Room], at: datetime | None) -> list[Content]:
    day = f"{at.astimezone(engine.settings.zone):%d %b %Y}" if at else ""
    return [one_line(audience_of(engine, rooms), MUTED), plain(day, MUTED)]


def _mark_for(subject: str) -> tuple[str, str]:
    return _MARKS.get(subject.partition("/")[0], _OWN_TEXT)
