"""Every file as it was last read. Its methods block, and run one at a time."""

import json
import time
from collections.abc import Collection, Mapping
from pathlib import Path

from familiar_engine.domain.errors import ChangedMeanwhileError, FileError
from familiar_engine.domain.memory import Passage
from familiar_engine.memory.files.disk import Contents, Disk, is_subject
from familiar_engine.memory.files.known import Known
from familiar_engine.memory.files.reading import Offer, Reading, read, subject_of
from familiar_engine.memory.people import Described
from familiar_engine.store.memory_files import Shown

_ALIASES = "people/_aliases.json"
_SAVING_S = 0.1


class Shelf:
    def __init__(self, root: Path) -> None:
        self.disk = Disk(root)
        self._offers: dict[str, Offer] = {}
        # A file that is missing here is read again.
        self._stamps: dict[str, object] = {}
        self._scan_problems: list[FileError] = []
        self._unsettled: set[str] = set()

    def review(
        self, known: Known, ledger: Mapping[str, Shown], subjects: Collection[str]
    ) -> list[Reading]:
        """Reads what has changed on disk, and the files of these subjects."""
        found, self._scan_problems = self.disk.scan()
        names = {f"{subject}.md" for subject in subjects} | self._unsettled
        names |= {name for name, now in found.items() if now != self._stamps.get(name)}
        names |= {
            name for name, offer in self._offers.items() if name not in found or offer.problem
        }
        self._stamps, self._unsettled = found, set()
        readings = [each for name in names if (each := self._read(name, known, ledger))]
        released = {
            revision.old_id or 0
            for each in readings
            for revision in each.revisions
            if not revision.new and not each.name.startswith("people/")
        }
        # A file that was renamed, or given another's lines, is in doubt until those are free.
        for index, each in enumerate(readings):
            if released and each.offer.problem:
                each = read(self.disk, each.name, each.before, known, each.shown, released)
                released -= {revision.old_id for revision in each.revisions}
                readings[index] = each
        for each in readings:
            self._offers[each.name] = each.offer
            if each.before.data is None and each.after.data is None and not each.offer.problem:
                del self._offers[each.name]
            if each.revisions or each.after != each.before:
                self._unsettled.add(each.name)
        return [each for each in readings if self._matters(each, ledger)]

    def are_saved(self, readings: list[Reading]) -> bool:
        """While an editor saves, its file may be missing, empty or half there."""
        time.sleep(_SAVING_S)
        try:
            return all(self.disk.read(each.name) == each.before for each in readings)
        except FileError:
            return False

    def write(self, reading: Reading) -> bool:
        """False if the file was changed meanwhile, or cannot be written."""
        try:
            self.disk.replace(reading.name, reading.before, reading.after)
        except ChangedMeanwhileError:
            return False
        except FileError as error:
            self._offers[reading.name] = Offer(
                reading.offer.passages, reading.offer.described, error
            )
            return False
        if not reading.holds_erased:
            self._unsettled.discard(reading.name)
        return True

    def write_aliases(self, slugs: Mapping[str, str]) -> None:
        self.disk.discard_draft()
        text = json.dumps(slugs, ensure_ascii=False, indent=1, sort_keys=True) + "\n"
        before = self.disk.read(_ALIASES)
        if (after := before.holding(text if slugs else "")) != before:
            self.disk.replace(_ALIASES, before, after)

    def has(self, name: str) -> bool:
        return name in self._offers

    def problem_with(self, name: str) -> FileError | None:
        return self._offers[name].problem if name in self._offers else None

    def gathered(self) -> tuple[tuple[Passage, ...], dict[str, Described], list[FileError]]:
        offers = sorted(self._offers.items())
        problems = [*self._scan_problems, *(each.problem for _, each in offers if each.problem)]
        return (
            tuple(passage for _, offer in offers for passage in offer.passages),
            {
                name[len("people/") : -len(".md")]: offer.described
                for name, offer in offers
                if name.startswith("people/") and name in self._stamps
            },
            list({str(each): each for each in problems}.values()),
        )

    def _read(self, name: str, known: Known, ledger: Mapping[str, Shown]) -> Reading | None:
        subject = subject_of(name)
        try:
            if name in self._stamps:
                contents = self.disk.read(name)
            elif is_subject(subject) and (subject in ledger or known.versions(subject)):
                self.disk.check_vacant(name)
                contents = Contents()
            elif known.current(subject):
                fix = f"cannot hold a file for {subject[:80]!r}; retire its memories in the panel"
                raise FileError(self.disk.root, "", fix)
            else:
                self._offers.pop(name, None)
                return None
        except FileError as error:
            self._offers[name] = Offer(problem=error)
            return None
        return read(self.disk, name, contents, known, ledger.get(subject))

    def _matters(self, reading: Reading, ledger: Mapping[str, Shown]) -> bool:
        is_recorded = reading.shown == ledger.get(subject_of(reading.name))
        return reading.name in self._unsettled or not is_recorded
