"""One file, sorted into what the familiar learned and what the operator wrote."""

import re
from dataclasses import dataclass
from functools import cache

from familiar_engine.domain.chat import Room
from familiar_engine.memory.files.known import Known, Likeness
from familiar_engine.memory.files.markup import BOM, Block, Kind, digest, parse, words
from familiar_engine.store.memory_files import Shown


class Doubt(Exception):  # noqa: N818
    """Text that may have been learned, and whose audience cannot be told."""

    def __init__(self, block: Block, fix: str) -> None:
        self.block = block
        self.fix = fix


@dataclass(slots=True, eq=False)
class Line:
    block: Block
    rooms: frozenset[Room]


class Page:
    def __init__(self, subject: str, text: str, known: Known, shown: Shown | None) -> None:
        self.subject = subject
        self.shown = shown
        self.notes: list[Block] = []
        self.lines: list[Line] = []
        self.stamps: list[tuple[int, str]] = []
        self.doubts: list[Doubt] = []
        self._known = known
        self._bom = BOM if text.startswith(BOM) else ""
        self._newline = found[0] if (found := re.search(r"\r\n|\r|\n", text)) else "\n"
        self._blocks = parse(text.removeprefix(BOM))
        # How many notes stand before the first sign of anything learned.
        self._lead: int | None = None
        self._sort()

    @property
    def has_learned_part(self) -> bool:
        return self._lead is not None

    @property
    def seen_through(self) -> int:
        """An editor's buffer may be older than the last write. Its stamp says how old."""
        if self.stamps:
            return min(through for through, _ in self.stamps)
        return self.shown.through if self.shown else 0

    def is_vetted(self, note: Block) -> bool:
        """Whether it is known to be the operator's, whatever is wrong with the rest."""
        if self.shown:
            return digest(note.text) in self.shown.notes
        return note in self.notes[: self._lead]

    def rewritten(self, learned: list[str], title: str) -> str:
        """The notes as they were, around these lines. Empty if nothing is left."""
        if not learned and self._is_bare(self.notes):
            return ""
        lead = len(self.notes) if self._lead is None else self._lead
        before = "".join(note.raw for note in self.notes[:lead])
        after = "".join(note.raw for note in self.notes[lead:])
        end = self._newline
        if not learned:
            return (
                self._bom + (before if after else re.sub(f"(?<={end}){end}$", "", before)) + after
            )
        if not self._blocks:
            before = f"# {title}{end}"
        if before and not self.has_learned_part:
            before += end if before.endswith(("\r", "\n")) else end * 2
        return self._bom + before + end.join([*learned, ""]) + (end + after if after else "")

    def without_erased(self) -> str | None:
        """For a file that cannot be rewritten whole. None if it holds nothing that was erased."""
        known = self._known
        is_foreign = any(key != known.key for _, key in self.stamps)
        likeness = Likeness(
            each for each in known.erased if self.has_learned_part or each.subject == self.subject
        )
        surviving = cache(lambda: {words(each.text) for each in known.current(self.subject)})
        notes = set(self.notes)
        has_our_numbers = bool(self.shown or self.stamps or self.lines) and not is_foreign

        def is_erased(block: Block) -> bool:
            number = block.number
            if number and has_our_numbers and block not in notes:
                if number in known.memories:
                    return False
                if known.was_erased(number):
                    return True
            is_mark = block.kind in (Kind.STAMP, Kind.LEARNED_HEADING)
            if is_mark or not likeness.found_in(block.text):
                return False
            return not self.is_vetted(block) and words(block.text) not in surviving()

        kept = [block for block in self._blocks if not is_erased(block)]
        if len(kept) == len(self._blocks):
            return None
        # A heading may name whoever was erased.
        kept = [
            block
            for block, below in zip(kept, [*kept[1:], None], strict=False)
            if not (block.level and block.kind is not Kind.HEADING) or (below and not below.level)
        ]
        if self._is_bare([block for block in kept if block.kind is not Kind.STAMP]):
            return ""
        return self._bom + "".join(block.raw for block in kept)

    def _is_bare(self, blocks: list[Block]) -> bool:
        levels = [block.level for block in blocks if block.raw.strip()]
        return levels in ([], [1])

    def _sort(self) -> None:
        under: Block | None = None  # The stamp or learned heading, whole or not, that is in force.
        for block in self._blocks:
            is_deeper = under is not None and 0 < under.level < block.level
            if block.kind is Kind.HEADING and not is_deeper:
                under = None
            if block.kind in (Kind.TEXT, Kind.HEADING) and not under and not self._is_stray(block):
                self.notes.append(block)
                continue
            if self._lead is None:
                self._lead = len(self.notes)
            if block.kind is Kind.LEARNED_HEADING:
                under = block
            elif block.kind is Kind.STAMP:
                under = block
                self.stamps.append(block.stamp)
                if block.stamp[1] != self._known.key:
                    fix = "what follows was learned with another history.db; restore that, or "
                    self.doubts.append(Doubt(block, fix + "delete this line and the numbers"))
            elif block.kind is Kind.MANGLED:
                under = block
                self.doubts.append(Doubt(block, self._fix_for_mangled(block)))
            elif under and under.kind is Kind.LEARNED_HEADING and block.kind is Kind.TEXT:
                self.lines.append(Line(block, under.rooms))
            else:
                self.doubts.append(Doubt(block, self._fix_for_stray(block)))

    def _is_stray(self, block: Block) -> bool:
        """The operator's own text may have a number in a comment too, such as a page's."""
        if (number := block.number) is None:
            return False
        if self.shown:
            return not self.is_vetted(block)
        if memory := self._known.memories.get(number):
            return bool(Likeness([memory]).found_in(block.text))
        return block.is_item and self._known.was_erased(number)

    def _fix_for_mangled(self, block: Block) -> str:
        below = self._blocks[self._blocks.index(block) :][:2]
        memory = self._known.memories.get(below[-1].number or 0)
        whole = self._known.heading(memory) if memory else "## Learned in … <!-- rooms ID -->"
        return f"a mark is damaged; a heading here should read `{whole}`"

    def _fix_for_stray(self, block: Block) -> str:
        memory = self._known.memories.get(block.number or 0)
        if memory and memory.subject != self.subject:
            return f"this was learned, and belongs in {memory.subject}.md; delete it here"
        if memory:
            return f"this was learned; put it under `{self._known.heading(memory)}`, or delete it"
        return "this stands among learned lines; put it under a `##` heading, or delete it"
