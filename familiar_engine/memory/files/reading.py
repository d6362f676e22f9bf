"""Compares one file with the memories: what it offers, what it changes, and what it should hold."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from familiar_engine.domain.errors import FileError
from familiar_engine.domain.memory import Memory, Passage
from familiar_engine.memory.files.disk import Contents, Disk, is_subject
from familiar_engine.memory.files.edits import Edits
from familiar_engine.memory.files.known import Known
from familiar_engine.memory.files.markup import digest, escape, flat, learned_part
from familiar_engine.memory.files.page import Doubt, Page
from familiar_engine.memory.files.passages import read_notes
from familiar_engine.memory.people import Described
from familiar_engine.store.memory_files import Revision, Shown

_FULL = "would pass 1 MiB, so newer memories are not shown in it; retire or shorten some"


@dataclass(frozen=True, slots=True)
class Offer:
    """All that is kept of a file between readings."""

    passages: tuple[Passage, ...] = ()
    described: Described = field(default_factory=Described)
    problem: FileError | None = None


@dataclass(slots=True, eq=False)
class Reading:
    name: str
    before: Contents
    after: Contents
    shown: Shown | None
    offer: Offer = field(default_factory=Offer)
    revisions: list[Revision] = field(default_factory=list)
    holds_erased: bool = False


def subject_of(name: str) -> str:
    return name.removesuffix(".md")


def read(
    disk: Disk,
    name: str,
    contents: Contents,
    known: Known,
    shown: Shown | None,
    released: Collection[int] = (),
) -> Reading:
    page = Page(subject_of(name), contents.text, known, shown)
    reading = Reading(name, contents, contents, shown)
    notes, problem = page.notes, None
    concerns_memories = page.has_learned_part or shown or known.versions(page.subject)
    if concerns_memories and (cleaned := page.without_erased()) is not None:
        # That comes first and alone, so that nothing else in the file can hold it up.
        reading.after, reading.holds_erased = contents.holding(cleaned), True
        return reading
    if fault := contents.fault:
        notes, problem = [], FileError(disk.root / name, "", fault)
    elif concerns_memories:
        try:
            reading.revisions = Edits(page, known, released).revisions
            if not reading.revisions and not _bring_up_to_date(reading, page, known):
                problem = FileError(disk.root / name, "", _FULL)
        except Doubt as doubt:
            notes = [note for note in notes if page.is_vetted(note)]
            problem = FileError(disk.root / name, f"line {doubt.block.line}", doubt.fix)
    passages, described = read_notes(name[: -len(".md")], notes, shown.title if shown else "")
    reading.offer = Offer(passages, described, problem)
    return reading


def _bring_up_to_date(reading: Reading, page: Page, known: Known) -> bool:
    """Sets what the file should hold. False if some of it does not fit."""
    subject = page.subject
    wanted = known.current(subject) if known.is_shown and is_subject(subject) else []
    title, fits = _title_for(subject, known), True
    if not _shows(page, wanted):
        while True:
            learned = learned_part(wanted, known.key, known.label) if wanted else []
            reading.after = reading.before.holding(page.rewritten(learned, escape(title)))
            if not (wanted and reading.after.fault):
                break
            wanted, fits = wanted[: len(wanted) * 9 // 10], False
    if reading.after.data is None and not known.versions(subject):
        reading.shown = None
    elif wanted or reading.shown:
        shown = replace(
            reading.shown or Shown(),
            through=wanted[-1].id if wanted else 0,
            notes=frozenset(digest(note.text) for note in page.notes),
        )
        if wanted and not reading.before.text.strip():
            shown = replace(shown, title=digest(title), notes=frozenset({digest(title)}))
        reading.shown = shown
    return fits


def _shows(page: Page, wanted: list[Memory]) -> bool:
    """A file that is right is left as its editor laid it out."""
    if not wanted:
        return not page.has_learned_part
    lines = sorted((line.block.number or 0, line.block.text) for line in page.lines)
    is_stamped = [through for through, _ in page.stamps] == [wanted[-1].id]
    return is_stamped and lines == [(each.id, flat(each.text)) for each in wanted]


def _title_for(subject: str, known: Known) -> str:
    folder, _, name = subject.partition("/")
    if folder == "people":
        return flat(known.name_of(name))[:100]
    return name.replace("-", " ").capitalize() if folder == "topics" else name
