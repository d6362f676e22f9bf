"""The memories as they stood at one moment, to compare the files with."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from familiar_engine.domain.chat import Room
from familiar_engine.domain.memory import Memory
from familiar_engine.memory.files.markup import heading_for, words

_RUN = 5  # Letters in a row. Whole words would not serve a script without spaces.
_ALIKE = 0.5
_SHORTEST_PIECE = 8


@dataclass(frozen=True)
class Known:
    memories: Mapping[int, Memory]  # Retired ones too, oldest first.
    erased: Collection[Memory]  # Since the files were last put right.
    last_id: int
    key: str
    place_ids: Collection[int]
    label: Callable[[Room], str]
    name_of: Callable[[str], str]
    is_shown: bool
    now: datetime

    @cached_property
    def by_subject(self) -> dict[str, list[Memory]]:
        subjects: dict[str, list[Memory]] = {}
        for memory in self.memories.values():
            subjects.setdefault(memory.subject, []).append(memory)
        return subjects

    def versions(self, subject: str) -> list[Memory]:
        return self.by_subject.get(subject, [])

    def current(self, subject: str) -> list[Memory]:
        return [each for each in self.versions(subject) if not each.retired_at]

    def onward(self, memory: Memory) -> Iterator[Memory]:
        """It, and then each that superseded the last."""
        yield memory
        while later := self.memories.get(memory.replaced_by or 0):
            yield (memory := later)

    def was_erased(self, memory_id: int) -> bool:
        return 0 < memory_id <= self.last_id and memory_id not in self.memories

    def heading(self, memory: Memory) -> str:
        return heading_for(memory.rooms, self.label)


class Likeness:
    """Recognises memories in a text that has lost its marks, and may have been edited."""

    def __init__(self, memories: Iterable[Memory]) -> None:
        self._memories = list(memories)

    @cached_property
    def _runs(self) -> list[tuple[Memory, set[str]]]:
        return [(each, _runs_in(each.text)) for each in self._memories]

    def found_in(self, text: str) -> list[Memory]:
        """Those of which the text holds much, or is a piece. Likest first."""
        if not self._memories:
            return []
        held = _runs_in(text)
        could_be_piece = len(held) >= _SHORTEST_PIECE
        scored = [
            (share, each)
            for each, runs in self._runs
            if (share := len(runs & held) / len(runs)) >= _ALIKE
            or (could_be_piece and held <= runs)
        ]
        return [each for _, each in sorted(scored, key=lambda pair: -pair[0])]


def _runs_in(text: str) -> set[str]:
    letters = f" {words(text)} "
    return {letters[at : at + _RUN] for at in range(max(1, len(letters) - _RUN + 1))}
