"""What the memory writer's model is shown in one pass."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from zoneinfo import ZoneInfo

from familiar_engine.domain.chat import Audience, Turn
from familiar_engine.domain.memory import Hand, Memory
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.memory.people import People
from familiar_engine.memory.projectors.wording import content_words, one_line
from familiar_engine.store.unread import BATCH_CHARACTERS, Unread

MOST_SHOWN = 40
_MOST_PEOPLE = 12
_MOST_TOPICS = 8
_CANDIDATES_PER_SUBJECT = 100
_NOTE_CHARACTERS = 500


@dataclass(frozen=True, slots=True)
class Reading:
    """The model refers to turns and to memories by their place in these lists, from 1."""

    audience: Audience
    turns: Sequence[Turn]
    shown: Sequence[Memory]
    # The turns that those memories cite, by id. The model does not see them.
    behind: dict[int, Turn]
    # By slug. No two are alike, and none is the familiar's.
    names: dict[str, str]
    own_name: str

    def speaker(self, turn: Turn) -> str:
        return self.names[turn.author.slug] if turn.author else self.own_name

    def dated(self, memory: Memory) -> datetime:
        """When a shown memory was said, or when the operator wrote it."""
        said = [self.behind[each].at for each in memory.source_ids if each in self.behind]
        return max(said) if said and memory.written_by is not Hand.OPERATOR else memory.recorded_at

    def as_text(self, zone: ZoneInfo) -> str:
        lines = ["Notes:"] if self.shown else []
        for number, memory in enumerate(self.shown, 1):
            kind, _, key = memory.subject.partition("/")
            about = f"person: {self.names[key]}" if kind == "people" else f"topic: {key}"
            text = one_line(memory.text, _NOTE_CHARACTERS)
            lines.append(f"N{number} ({about}; {memory.valid_from.astimezone(zone).date()}) {text}")
        day = None
        for number, turn in enumerate(self.turns, 1):
            if day != (day := turn.at.astimezone(zone).date()):
                lines.append(f"\nMessages of {day:%A %Y-%m-%d}:")
            lines.append(
                f"[{number}] {self.speaker(turn)}: {one_line(turn.text, BATCH_CHARACTERS)}"
            )
        return "\n".join(lines).strip()


async def prepare(
    parts: MemoryParts, people: People, unread: Unread, turns: Sequence[Turn]
) -> Reading:
    audience, own_name = parts.audiences.of(turns[0].room), parts.persona().name
    said = "\n".join(turn.text for turn in turns)
    labels = {turn.author.slug: turn.author.label for turn in turns if turn.author}
    slugs = list(dict.fromkeys([*labels, *people.named_in(said)]))[:_MOST_PEOPLE]
    heard = await asyncio.to_thread(content_words, *(turn.text for turn in turns))
    topics = await asyncio.to_thread(_topics_touched, await unread.topics(), heard)
    subjects = [*(f"people/{slug}" for slug in slugs), *topics]
    now = parts.clock.now()
    known = [
        memory
        for memory in await unread.standing(subjects, _CANDIDATES_PER_SUBJECT)
        if audience.may_know(memory.rooms) and not (memory.valid_to and memory.valid_to <= now)
    ]
    shown = await asyncio.to_thread(_nearest, known, heard)
    others = {slug: people.name_of(slug, audience) for slug in slugs if slug not in labels}
    behind = await parts.history.turns.by_ids({id for each in shown for id in each.source_ids})
    names = _told_apart(labels | others, own_name)
    return Reading(audience, turns, shown, {turn.id: turn for turn in behind}, names, own_name)


def _topics_touched(subjects: Iterable[str], heard: set[str]) -> list[str]:
    shares = {}
    for subject in subjects:
        name = content_words(subject.removeprefix("topics/"))
        if shared := name & heard:
            shares[subject] = len(shared) / len(name)
    return sorted(shares, key=lambda subject: -shares[subject])[:_MOST_TOPICS]


def _nearest(memories: Iterable[Memory], heard: set[str]) -> list[Memory]:
    def nearness(memory: Memory) -> tuple[int, int, int]:
        return len(content_words(memory.text) & heard), memory.importance, memory.id

    return sorted(sorted(memories, key=nearness)[-MOST_SHOWN:], key=lambda memory: memory.id)


def _told_apart(labels: dict[str, str], own_name: str) -> dict[str, str]:
    """Anyone can take another's display name."""
    names, taken = {}, {own_name.casefold()}
    for slug, label in labels.items():
        name, numbers = label, count(2)
        while name.casefold() in taken:
            name = f"{label} ({next(numbers)})"
        names[slug] = name
        taken.add(name.casefold())
    return names
