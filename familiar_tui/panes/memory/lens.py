"""What the Memory pane looks at: from which room, as of when, and for which words."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from familiar_engine.domain.chat import Audience, Room
from familiar_engine.domain.memory import Memory, Passage, Recollection
from familiar_engine.engine import Engine
from familiar_tui.panes.memory.rows import ALL, TO_MEND, Entry, Subject, subjects_of

_MOST_FOUND = 50


@dataclass(slots=True)
class Lens:
    engine: Engine
    room: Room | None = None
    as_of: datetime | None = None
    # The words that `_found` answers, which may be behind what has been typed.
    query: str = ""
    _known: list[Memory | Passage] = field(default_factory=list)
    _subjects: list[Subject] = field(default_factory=list)
    _found: list[Recollection] = field(default_factory=list)

    @property
    def audience(self) -> Audience | None:
        return self.engine.audiences.of(self.room) if self.room else None

    async def refresh(self) -> None:
        engine, audience = self.engine, self.audience
        memories = await engine.history.memories.believed(self.as_of or engine.clock.now())
        self._known = [
            *(each for each in reversed(memories) if not audience or audience.may_know(each.rooms)),
            # The operator's text has no history to look back in.
            *(() if self.as_of else engine.mind.library.passages),
        ]
        self._subjects = await asyncio.to_thread(subjects_of, engine, self._known)

    async def search(self, query: str) -> None:
        if self.as_of:  # Recall knows only the present.
            words = query.casefold().split()
            self._found = [e for e in self._known if all(w in e.text.casefold() for w in words)]
        else:
            self._found = await self.engine.mind.recall.find(query, self.audience, _MOST_FOUND)
        self.query = query

    def subjects(self) -> list[Subject]:
        first = [Subject(ALL, "Found" if self.query else "Everything", len(self.entries(ALL)))]
        if problems := self.engine.mind.library.problems:
            first.append(Subject(TO_MEND, "To mend", len(problems)))
        wanted = self.query.casefold()
        people = {f"people/{slug}" for slug in self.engine.mind.people.called(wanted)}
        return first + [e for e in self._subjects if wanted in e.name.casefold() or e.key in people]

    def entries(self, subject: str) -> Sequence[Entry]:
        if subject == TO_MEND:
            return self.engine.mind.library.problems
        if subject == ALL:
            return self._found if self.query else self._known
        return [each for each in self._known if each.subject == subject]
