"""What the Memory pane looks at: from which room, as of when, and for which words."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from familiar_engine.domain.chat import Audience, Room
from familiar_engine.domain.memory import Memory, Passage, Recollection
from familiar_engine.engine import Engine
from familiar_tui.panes.memory.rows import ALL, TO_MEND, Entry, Subject, subjects_of

EVERY_ROOM = "every room"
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

    @property
    def where(self) -> str:
        return self.engine.audiences.label(self.room) if self.room else EVERY_ROOM

    @property
    def when(self) -> str:
        zone = self.engine.settings.zone
        return f"{self.as_of.astimezone(zone):%d %b %Y}" if self.as_of else "now"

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

    def why_empty(self, subject: str) -> str:
        if self.query and subject == ALL:
            return "Nothing is recalled for that. Try other words, or press esc to browse."
        if self.room or self.as_of:
            return "Nothing is known from there and then. Press a or d to look more widely."
        if subject != ALL:
            return "Nothing has been learned of them yet. Press w to run the writer now."
        return (
            "Nothing has been learned yet. Talk to it in Live (1), then press w to run the "
            "writer. Markdown that you put in memory/lore/ shows here too."
        )

    def entries(self, subject: str) -> Sequence[Entry]:
        if subject == TO_MEND:
            return self.engine.mind.library.problems
        if subject == ALL:
            return self._found if self.query else self._known
        return [each for each in self._known if each.subject == subject]
