"""From what the model proposes to what is remembered. The model is trusted with wording alone."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta

from familiar_engine.domain.chat import Turn
from familiar_engine.domain.memory import Hand, Memory
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.memory.people import People
from familiar_engine.memory.projectors.answer import Answer, Note
from familiar_engine.memory.projectors.reading import Reading
from familiar_engine.memory.projectors.sifting import sift, trace
from familiar_engine.memory.projectors.wording import one_line, topic_slug, words
from familiar_engine.store.unread import Lesson, Unread

MOST_CHARACTERS = 400
FICTION = "In role-play: "
_PARTS_OF_A_DAY = ("night", "morning", "afternoon", "evening")
_SESSION_IMPORTANCE = 3
_COMPARED_PER_SUBJECT = 1000


class Vetting:
    """Good for one pass."""

    def __init__(
        self, parts: MemoryParts, people: People, unread: Unread, reading: Reading
    ) -> None:
        self._parts = parts
        self._people = people
        self._unread = unread
        self._reading = reading
        self._room = reading.audience.room
        self._zone = parts.profile.settings.zone
        self._now = parts.clock.now()

    async def lessons(self, answer: Answer) -> list[Lesson]:
        reading = self._reading
        proposed = [lesson for note in answer.notes if (lesson := self._lesson(note))]
        if words(answer.session):
            proposed.append(Lesson(self._session(answer.session)))
        subjects = list({lesson.memory.subject for lesson in proposed})
        standing = await self._unread.standing(subjects, _COMPARED_PER_SUBJECT)
        known = [memory for memory in standing if reading.audience.may_know(memory.rooms)]
        overruled = await self._unread.overruled()
        return await asyncio.to_thread(
            lambda: trace(sift(proposed, reading, known, overruled), reading)
        )

    def _lesson(self, note: Note) -> Lesson | None:
        turns = self._reading.turns
        if not (note.turns and all(1 <= number <= len(turns) for number in note.turns)):
            return None
        cited = [turns[number - 1] for number in sorted(set(note.turns))]
        slug = self._person(note.person)
        topic = topic_slug(self._parts.secrets.redact(note.topic or note.person))
        opening = self._opening(note, slug, cited)
        if opening is None or not (slug or topic) or not words(note.text):
            return None
        text = opening + note.text.strip().removeprefix(opening)
        memory = self._memory(f"people/{slug}" if slug else f"topics/{topic}", text, cited)
        start = self._midnight(note.valid_from) if note.valid_from else memory.valid_from
        end = self._midnight(note.valid_to + timedelta(days=1)) if note.valid_to else None
        end = end if end and end > start else None
        memory = replace(memory, importance=note.importance, valid_from=start, valid_to=end)

        shown = self._reading.shown
        named = [shown[number - 1] for number in set(note.replaces) if 1 <= number <= len(shown)]
        if any(cited[-1].at < self._reading.dated(old) for old in named):
            return None  # An old turn, read late, does not correct what was learned since.
        replaced = [old for old in named if self._may_replace(old, memory, opening)]
        rooms = memory.rooms.union(*(old.rooms for old in replaced))
        return Lesson(replace(memory, rooms=rooms), tuple(old.id for old in replaced))

    def _person(self, name: str) -> str | None:
        """Only someone whom this room knows."""
        if not (name := " ".join(name.split()).removeprefix("@")):
            return None
        reading = self._reading
        speakers = {turn.author.slug for turn in reading.turns if turn.author}
        listed = (
            slug for slug, shown in reading.names.items() if shown.casefold() == name.casefold()
        )
        if slug := next((each for each in listed if each in speakers), None):
            return slug
        found = self._people.known_to(reading.audience, self._people.called(name))
        found = [slug for slug in found if slug in speakers] or found
        return found[0] if len(found) == 1 else None

    def _opening(self, note: Note, slug: str | None, cited: Sequence[Turn]) -> str | None:
        """The words that keep it from passing as fact. None if there is no evidence for it."""
        kind = note.kind.strip().casefold()
        is_fiction = kind in ("fiction", "role-play", "roleplay")
        tellers = [turn.author.slug for turn in cited if turn.author]
        if not tellers:
            return FICTION if is_fiction and not slug else None
        if is_fiction:
            return FICTION
        # Filing it under a topic does not make a claim about someone else first-hand.
        about = [slug] if slug else self._people.named_in(note.text)
        is_of_a_stranger = note.person and not slug
        if kind == "fact" and set(about) <= set(tellers) and not is_of_a_stranger:
            return ""
        teller = next((each for each in tellers if each != slug), tellers[0])
        return f"{self._reading.names[teller]} says that "

    def _may_replace(self, old: Memory, new: Memory, opening: str) -> bool:
        # Otherwise a correction made in private would take a memory from those who had it.
        reaches_as_far = bool(old.rooms) and all(
            self._parts.audiences.of(room).may_know([self._room]) for room in old.rooms
        )
        are_topics = all(each.subject.startswith("topics/") for each in (old, new))
        return (
            reaches_as_far
            and old.written_by is not Hand.OPERATOR
            and (are_topics or old.subject == new.subject)
            # Fiction corrects only fiction, and hearsay only the same person's.
            and old.text.startswith(opening)
        )

    def _session(self, text: str) -> Memory:
        turns = self._reading.turns
        began = turns[0].at.astimezone(self._zone)
        subject = f"sessions/{began:%Y-%m-%d}-{_PARTS_OF_A_DAY[began.hour // 6]}"
        memory = self._memory(subject, text, turns)
        return replace(memory, importance=_SESSION_IMPORTANCE, valid_from=turns[0].at)

    def _memory(self, subject: str, text: str, sources: Sequence[Turn]) -> Memory:
        return Memory(
            subject=subject,
            text=one_line(self._parts.secrets.redact(text), MOST_CHARACTERS),
            rooms=frozenset({self._room}),
            source_ids=tuple(turn.id for turn in sources),
            written_by=Hand.WRITER,
            valid_from=sources[-1].at,
            recorded_at=self._now,
        )

    def _midnight(self, day: date) -> datetime:
        return datetime.combine(day, time.min, self._zone)
