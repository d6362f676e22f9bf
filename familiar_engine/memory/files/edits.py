"""Works out what the operator did to a file's learned lines, or raises Doubt."""

import re
from collections.abc import Collection
from dataclasses import replace

from familiar_engine.domain.memory import Hand, Memory
from familiar_engine.domain.text import says
from familiar_engine.memory.files.disk import is_subject
from familiar_engine.memory.files.known import Known, Likeness
from familiar_engine.memory.files.markup import NUMBER, flat, words
from familiar_engine.memory.files.page import Doubt, Line, Page
from familiar_engine.store.memory_files import Revision

LONGEST_LINE = 2000
_BROKEN_MARK = re.compile(r"<!|-+>|<-*\s*[0-9]+\s*-")


class Edits:
    """`released` are the memories that have just left other files: they may have moved here."""

    def __init__(self, page: Page, known: Known, released: Collection[int] = ()) -> None:
        self.revisions: list[Revision] = []
        self._page = page
        self._known = known
        self._released = released
        # The current memories that no line has yet been found for.
        self._missing = {each.id: each for each in known.current(page.subject)}
        self._changed: list[tuple[Line, Memory]] = []
        if page.doubts:
            raise page.doubts[0]
        if page.lines and not is_subject(page.subject):
            raise Doubt(
                page.lines[0].block,
                "learned lines belong in people/, topics/ or sessions/; delete them here",
            )
        unnumbered = [line for line in self._by_number() if not self._by_words(line)]
        self._refuse_disguised([*unnumbered, *(line for line, _ in self._changed)])
        self._take_new(unnumbered)
        self.revisions += [Revision(old.id, self._edited(old, line)) for line, old in self._changed]
        self.revisions += [Revision(each.id, None) for each in self._removed()]

    def _by_number(self) -> list[Line]:
        """Returns the lines that have no number, or a copy of another line's."""
        known, unnumbered = self._known, []
        claims: dict[int, list[Line]] = {}
        for line in self._page.lines:
            raw, number = line.block.raw, line.block.number
            memory = known.memories.get(number or 0)
            if memory and flat(memory.text) == line.block.text:
                claims.setdefault(memory.id, []).insert(0, line)
            elif len(NUMBER.findall(raw)) > 1 or _BROKEN_MARK.search(NUMBER.sub("", raw, 1)):
                raise Doubt(line.block, "a mark is damaged; a line ends in one like <!-- 12 -->")
            elif not line.block.text:
                continue
            elif memory:
                claims.setdefault(memory.id, []).append(line)
            elif number is None:
                unnumbered.append(line)
            elif not known.was_erased(number):
                raise Doubt(line.block, "no memory has this number; delete the number or the line")
        for number, (line, *copies) in claims.items():
            self._claim(line, known.memories[number])
            unnumbered += [each for each in copies if each.block.text != line.block.text]
        return unnumbered

    def _claim(self, line: Line, memory: Memory) -> None:
        # An editor that has not reloaded the file still shows a superseded number.
        versions = list(self._known.onward(memory))
        latest, subject = versions[-1], self._page.subject
        has_moved = latest.subject != subject and latest.id in self._released
        if all(each.subject != subject for each in versions) and not has_moved:
            fix = f"this was learned, and belongs in {memory.subject}.md; delete it here"
            raise Doubt(line.block, fix)
        if line.rooms != memory.rooms:
            raise self._misplaced(line, memory)
        is_changed = all(flat(each.text) != line.block.text for each in versions)
        was_missing = self._missing.pop(latest.id, None) is not None
        if has_moved or (was_missing and is_changed):
            self._changed.append((line, latest))

    def _by_words(self, line: Line) -> bool:
        """Whether it is a line that has lost its number, or has yet to be shown with one."""
        said = words(line.block.text)
        for memory in reversed(self._known.versions(self._page.subject)):
            is_stale = memory.retired_at and memory.id > self._page.seen_through
            could_be = memory.rooms == line.rooms and (not memory.retired_at or is_stale)
            if could_be and words(memory.text) == said:
                self._claim(line, memory)
                return True
        return False

    def _refuse_disguised(self, lines: list[Line]) -> None:
        """A missing memory's words must not turn up in a note, or before another audience."""
        page = self._page
        missing = Likeness(self._removed())
        for line in lines:
            if len(line.block.text) > LONGEST_LINE:
                raise Doubt(line.block, f"is over {LONGEST_LINE:,} characters; shorten it")
            alike = missing.found_in(line.block.text)
            if alike and alike[0].rooms != line.rooms:
                raise self._misplaced(line, alike[0])
        if not page.shown:
            return
        retired = [each.text for each in self._known.versions(page.subject) if each.retired_at]
        for note in page.notes:
            if page.is_vetted(note):
                continue
            if alike := missing.found_in(note.text):
                heading = self._known.heading(alike[0])
                raise Doubt(
                    note, f"this reads as if learned; put it under `{heading}`, or delete it"
                )
            said = words(note.text)
            if any(says(said, words(each)) for each in retired):
                raise Doubt(note, "this repeats a retired memory; reword it, or delete it")

    def _take_new(self, lines: list[Line]) -> None:
        known, subject = self._known, self._page.subject
        audiences = {each.rooms for each in known.versions(subject)}
        # A line typed a moment ago and now edited again has no number in its editor.
        typed = [each for each in self._missing.values() if each.written_by is Hand.OPERATOR]
        likeness = Likeness([*self._removed(), *typed])
        for line in {(each.rooms, words(each.block.text)): each for each in lines}.values():
            if line.rooms not in audiences and not all(
                room.place_id in known.place_ids for room in line.rooms
            ):
                raise Doubt(line.block, "its heading names an unknown room; correct the id there")
            alike = [
                each
                for each in likeness.found_in(line.block.text)
                if each.rooms == line.rooms and each.id in self._missing
            ]
            if alike:
                self._changed.append((line, self._missing.pop(alike[0].id)))
                continue
            new = Memory(
                subject=subject,
                text=line.block.text,
                rooms=line.rooms,
                written_by=Hand.OPERATOR,
                valid_from=known.now,
                recorded_at=known.now,
            )
            self.revisions.append(Revision(None, new))

    def _removed(self) -> list[Memory]:
        """The missing that the operator saw, or saw before their own edit renumbered them."""
        if not self._missing:
            return []
        seen = set()
        for memory in self._known.versions(self._page.subject):
            if memory.id <= self._page.seen_through or memory.id in seen:
                seen.add(memory.id)
                later = self._known.memories.get(memory.replaced_by or 0)
                if later and later.written_by is Hand.OPERATOR:
                    seen.add(later.id)
        return [each for each in self._missing.values() if each.id in seen]

    def _edited(self, memory: Memory, line: Line) -> Memory:
        return replace(
            memory,
            subject=self._page.subject,
            text=line.block.text,
            rooms=memory.rooms | line.rooms,
            written_by=Hand.OPERATOR,
            recorded_at=self._known.now,
        )

    def _misplaced(self, line: Line, memory: Memory) -> Doubt:
        heading = self._known.heading(memory)
        return Doubt(line.block, f"this was learned elsewhere; put it under `{heading}`")
