"""Compares the words of new memories with what is known, and with what the model was shown."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from familiar_engine.domain.memory import Memory
from familiar_engine.memory.projectors.reading import Reading
from familiar_engine.memory.projectors.wording import content_words, words
from familiar_engine.store.unread import Lesson

_SHARE_OF_A_PARAPHRASE = 0.6


def sift(
    lessons: Iterable[Lesson],
    reading: Reading,
    known: Sequence[Memory],
    overruled: Sequence[Memory],
) -> list[Lesson]:
    """Leaves out duplicates, and whatever the operator has ruled on since it was said."""
    kept: list[Lesson] = []
    for lesson in lessons:
        new = lesson.memory
        others = [old for old in known if old.id not in lesson.replacing or _same_term(old, new)]
        if any(_repeats(new, old) for old in (*others, *(each.memory for each in kept))):
            continue
        said_at = max(turn.at for turn in reading.turns if turn.id in new.source_ids)
        ruled_since = (old for old in overruled if old.retired_at and old.retired_at >= said_at)
        if not any(_revives(new, old, reading) for old in ruled_since):
            kept.append(lesson)
    return kept


def trace(lessons: Iterable[Lesson], reading: Reading) -> list[Lesson]:
    """Adds the rooms and turns that a memory's words came from, whatever the model cited.

    Rooms keep it from a wider audience, and turns let an erasure find it.
    """
    names = content_words(*map(reading.speaker, reading.turns))
    turns = (*reading.behind.values(), *reading.turns)
    in_turn = {turn.id: content_words(turn.text) for turn in turns}
    in_memory = {memory.id: content_words(memory.text, _topic(memory)) for memory in reading.shown}
    in_batch = names.union(*(in_turn[turn.id] for turn in reading.turns))
    traced = []
    for lesson in lessons:
        memory = lesson.memory
        used = content_words(memory.text, _topic(memory)) - names
        lenders = [old for old in reading.shown if (used - in_batch) & in_memory[old.id]]
        sources = list(memory.source_ids)
        untraced = used.difference(*(in_turn[turn_id] for turn_id in sources))
        # A person's own words are likelier to be the origin than the familiar's echo of them.
        nearby = [turn.id for turn in sorted(reading.turns, key=lambda turn: not turn.author)]
        for turn_id in (*nearby, *(each for old in lenders for each in old.source_ids)):
            if shared := untraced & in_turn.get(turn_id, set()):
                sources.append(turn_id)
                untraced -= shared
        rooms = memory.rooms.union(*(old.rooms for old in lenders))
        traced.append(replace(lesson, memory=replace(memory, rooms=rooms, source_ids=(*sources,))))
    return traced


def _topic(memory: Memory) -> str:
    kind, _, name = memory.subject.partition("/")
    return name if kind == "topics" else ""


def _same_term(old: Memory, new: Memory) -> bool:
    return old.valid_to == new.valid_to


def _repeats(new: Memory, old: Memory) -> bool:
    had_lapsed = old.valid_to and old.valid_to <= new.valid_from
    return new.subject == old.subject and not had_lapsed and words(new.text) == words(old.text)


def _revives(new: Memory, old: Memory, reading: Reading) -> bool:
    is_session, was_session = (each.subject.startswith("sessions/") for each in (new, old))
    if is_session == was_session and not set(new.source_ids).isdisjoint(old.source_ids):
        return True
    if new.subject != old.subject and all(
        each.subject.startswith("people/") for each in (new, old)
    ):
        return False
    claim = content_words(old.text) - content_words(*reading.names.values())
    return len(claim & content_words(new.text)) > _SHARE_OF_A_PARAPHRASE * len(claim)
