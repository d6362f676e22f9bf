"""Current memories and the operator's passages. They are few, so all are compared with a query."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from familiar_engine.domain.chat import Audience
from familiar_engine.domain.memory import Memory, Passage
from familiar_engine.memory.recall.vectors import Sense, unit_rows
from familiar_engine.memory.recall.words import terms_in
from familiar_engine.store.search import Search

_MEANING_SHARE = 1.5


@dataclass(frozen=True, slots=True)
class Note:
    source: Memory | Passage
    # With its topic, which the text itself often leaves out.
    text: str
    terms: tuple[str, ...]
    digest: str

    def is_for(self, audience: Audience | None, now: datetime) -> bool:
        if isinstance(self.source, Passage):
            return True
        is_true = self.source.valid_to is None or self.source.valid_to > now
        return is_true and (audience is None or audience.may_know(self.source.rooms))


class Shelf:
    """Used on the reading thread only."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self.forget()

    def forget(self) -> None:
        self.notes: list[Note] = []
        self.vectors: dict[str, bytes] = {}
        self._model = ""
        self._memory_changes = -1
        self._memories: dict[int, tuple[list[str], Note]] = {}
        self._passages: tuple[Passage, ...] = ()
        self._passage_notes: dict[Passage, Note] = {}
        self._holders: dict[str, list[int]] = {}
        self._rows = unit_rows([], 0)

    def refresh(self, passages: tuple[Passage, ...], model: str) -> None:
        """Costs little unless something has changed, and then only what is new is read."""
        if model != self._model:
            self.forget()
            self._model = model
        changes = self._search.state().memory_changes
        if changes == self._memory_changes and passages is self._passages:
            return
        self._read_memories()
        self._passage_notes = {
            each: self._passage_notes.get(each) or self._note(each) for each in passages
        }
        self.notes = [*(note for _, note in self._memories.values()), *self._passage_notes.values()]
        self._holders = defaultdict(list)
        for number, note in enumerate(self.notes):
            for term in note.terms:
                self._holders[term].append(number)
        digests = {note.digest for note in self.notes}
        self.vectors = {each: self.vectors[each] for each in digests & self.vectors.keys()}
        self.add_vectors(self._search.note_vectors(digests - self.vectors.keys()))
        self._memory_changes, self._passages = changes, passages

    def add_vectors(self, vectors: Mapping[str, bytes]) -> None:
        self.vectors |= vectors
        width = len(next(iter(self.vectors.values()), b""))
        self._rows = unit_rows([self.vectors.get(note.digest) for note in self.notes], width)

    def unembedded(self) -> dict[str, str]:
        """The texts under their digests, passages and the newest memories first."""
        return {
            each.digest: each.text for each in self.notes[::-1] if each.digest not in self.vectors
        }

    def count_with(self, term: str) -> int:
        return len(self._holders.get(term, ()))

    def likely(self, shares: Mapping[str, float], sense: Sense | None) -> Iterator[Note]:
        """Best first, by the shares of the terms that each holds and by meaning."""
        scores = np.zeros(len(self.notes), np.float32)
        for term, share in shares.items():
            scores[self._holders.get(term, [])] += share
        if sense and self._rows.shape[1] == sense.width:
            scores += _MEANING_SHARE * sense.likeness(self._rows)
        for number in np.argsort(-scores)[: np.count_nonzero(scores)].tolist():
            yield self.notes[number]

    def _read_memories(self) -> None:
        current = self._search.current_memories()
        kept = {id: each for id, each in self._memories.items() if each[0] == current.get(id)}
        for memory in self._search.memories(current.keys() - kept.keys()):
            kept[memory.id] = current[memory.id], self._note(memory)
        self._memories = kept

    def _note(self, source: Memory | Passage) -> Note:
        folder, _, topic = source.subject.rpartition("/")
        text = source.text
        if folder not in ("people", "sessions"):
            text = f"{topic.replace('-', ' ').replace('_', ' ')}: {text}"
        digest = hashlib.blake2b(f"{self._model}\n{text}".encode(), digest_size=12).hexdigest()
        return Note(source, text, terms_in(text), digest)
