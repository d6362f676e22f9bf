"""What memory has to offer one turn. All of it is fetched for the turn's audience."""

from collections.abc import Iterable
from itertools import chain, zip_longest

from familiar_engine.context.transcript import as_line
from familiar_engine.context.window import Window
from familiar_engine.domain.calls import Item
from familiar_engine.domain.chat import Audience, Room, Turn
from familiar_engine.domain.memory import Memory, Recollection, Span, Summary
from familiar_engine.memory.mind import Mind

_MOST_PEOPLE = 4
_MEMORIES_PER_PERSON = 12
_MOST_RECALLED = 8
_OTHER_ROOMS = 2
_MESSAGES_IN_A_QUERY = 3
_SHORT_QUERY_CHARACTERS = 24


class Remembered:
    def __init__(self, mind: Mind, audience: Audience, window: Window) -> None:
        self._mind = mind
        self._parts = mind.parts
        self._audience = audience
        self._window = window

    async def about_people(self) -> list[Item]:
        """Those being answered, then those whom they name. Each gets a line in turn."""
        due = self._window.due
        speakers = [turn.author.slug for turn in reversed(due) if turn.author]
        named = self._mind.people.named_in("\n".join(turn.text for turn in due))
        known: list[list[Recollection]] = []
        for slug in list(dict.fromkeys(speakers + named))[:_MOST_PEOPLE]:
            subject = f"people/{slug}"
            memories = await self._parts.history.memories.about(
                subject, self._audience, self._parts.clock.now(), _MEMORIES_PER_PERSON
            )
            notes = [each for each in self._mind.library.passages if each.subject == subject]
            known.append([*notes, *memories])
        return [self._item(each) for each in chain(*zip_longest(*known)) if each]

    async def recalled(self, query: str = "") -> list[Item]:
        """What bears on the query, or else on the messages being answered."""
        shown = {turn.id for turn in self._window.turns}
        query = query or self._query()
        found = await self._mind.recall.find(query, self._audience, _MOST_RECALLED, shown)
        # A reply that was begun early could otherwise recall the very message that it answers.
        asked = {turn.text for turn in self._window.due}
        return [self._item(each) for each in found if each.text not in asked]

    async def summaries(self) -> tuple[list[Item], list[Item]]:
        """Of this room, and of others."""
        found = await self._parts.history.summaries.to_show(self._audience, _OTHER_ROOMS)
        return (
            [Item(each.text, "this channel") for each in found if each.span is Span.EARLIER],
            [self._news(each) for each in found if each.span is Span.LATELY],
        )

    def _query(self) -> str:
        due = self._window.due
        query = "\n".join(turn.text for turn in due[-_MESSAGES_IN_A_QUERY:])
        before = [turn for turn in self._window.turns if turn not in due]
        # "And then?" is about whatever came before it.
        if before and len(query) < _SHORT_QUERY_CHARACTERS:
            return f"{query}\n{before[-1].text}"
        return query

    def _item(self, found: Recollection) -> Item:
        zone = self._parts.profile.settings.zone
        if isinstance(found, Turn):
            day = f"{found.at.astimezone(zone):%Y-%m-%d}"
            said = as_line(found, self._parts.persona().name)
            return Item(f"({day}) {said}", f"said in {self._labels([found.room])}, {day}")
        text = " ".join(found.text.split())
        if isinstance(found, Memory):
            day = f"{found.valid_from.astimezone(zone):%Y-%m-%d}"
            kind, _, slug = found.subject.partition("/")
            name = self._mind.people.name_of(slug, self._audience) if kind == "people" else ""
            # Under the name that they go by now, which the memory may not use.
            about = f"About {name}: " if name and name not in text else ""
            origin = f"memory {found.id}, learned in {self._labels(found.rooms)}"
            return Item(f"({day}) {about}{text}", origin)
        return Item(text, f"memory/{found.subject}.md")

    def _news(self, summary: Summary) -> Item:
        where = self._labels([summary.room])
        at = summary.last_turn_at.astimezone(self._parts.profile.settings.zone)
        return Item(f"({at:%Y-%m-%d %H:%M}, {where}) {' '.join(summary.text.split())}", where)

    def _labels(self, rooms: Iterable[Room]) -> str:
        return ", ".join(map(self._mind.audiences.label, sorted(rooms)))
