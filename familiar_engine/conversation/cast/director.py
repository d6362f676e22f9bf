"""Turns the sheets of those who answer into the direction of their reply."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from familiar_engine.cast.cast import Cast
from familiar_engine.cast.entity import FAMILIAR, Entity
from familiar_engine.context.direction import Direction, Part
from familiar_engine.conversation.asides import Asides
from familiar_engine.conversation.cast.reading import Casting, Reading
from familiar_engine.conversation.gate import CUT_IN, WENT_ON
from familiar_engine.domain.calls import Slot
from familiar_engine.domain.chat import EVENT, SPOKEN, Author, Place, Room, Turn
from familiar_engine.domain.recent import Recent
from familiar_engine.domain.staging import Player, Staging, Streaming
from familiar_engine.facts import ROLES, Outcome, default_window
from familiar_engine.facts.directives import MAX_RETRY_MS
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.providers.requests import Overrides

PROMPTER = Author(EVENT, "stage", "Scene")
MOST_SPEAKERS = 6
_MOST_IN_THE_BACKGROUND = 12
_CASTINGS_KEPT = 2000
_RECALLING = ("channel", "guild", "global")
# That model copies this tag from its history into every reply.
_STRIPPED_UNASKED = {"gemini-2.5-flash-preview": "</blockquote>"}


class Director:
    def __init__(self, parts: MemoryParts, cast: Cast, asides: Asides) -> None:
        self._parts = parts
        self._cast = cast
        self._asides = asides
        self._castings: Recent[int, Casting] = Recent(_CASTINGS_KEPT)
        # Who was cast in each room's latest reply, and whether they shared one passage.
        self._latest: dict[Room, tuple[tuple[int, ...], bool]] = {}

    def has_sheets_in(self, place: Place) -> bool:
        familiar = self._cast.familiar
        return bool(familiar.text or familiar.memories or self._cast.bound_in(place))

    def assign(self, turn: Turn, casting: Casting) -> None:
        self._castings[turn.id] = casting

    def assigned(self, turn: Turn) -> tuple[int, ...]:
        return self._castings.get(turn.id, Casting(())).ids

    def sharing_a_passage(self, room: Room) -> tuple[int, ...]:
        """Those who spoke in its latest reply with no name in front."""
        ids, is_freeform = self._latest.get(room, ((), False))
        return ids if is_freeform else ()

    def direct(self, due: Sequence[Turn], latest: Sequence[Turn]) -> Direction:
        room, castings = due[0].room, [self._casting_of(turn, latest) for turn in due]
        earlier = [turn for turn in latest if turn.order < due[-1].order]
        reading = Reading(self._parts, self._cast, [*earlier, due[-1]], castings[-1])
        personas = {
            turn.author.slug: persona
            for turn in reading.turns
            if turn.author and (persona := self._cast.persona_of(turn.author, reading.place))
        }
        ids = dict.fromkeys(chain.from_iterable(each.ids for each in castings))
        speakers = [*filter(None, map(self._cast.by_id, ids))] or _willing(reading)[:1]
        speakers = speakers or [self._cast.familiar]
        # In a call one voice answers at a time.
        speakers = speakers[: 1 if room.thread == SPOKEN else MOST_SPEAKERS]
        speakers.sort(key=lambda each: each.id != FAMILIAR)  # No other's sheet steers its words.
        self._latest.pop(room, None)
        if not personas and not self.has_sheets_in(reading.place) and speakers[0].id == FAMILIAR:
            return Direction(Staging((Player(self._parts.persona().name, is_familiar=True),)))

        outcomes = [reading.of(each, [one.name for one in speakers])[1] for each in speakers]
        cast = list(zip(speakers, outcomes, strict=True))
        parts = [_played(each, outcome) for each, outcome in cast]
        parts += self._background(reading, cast, list(personas.values()))
        staging = _staging(cast, self._is_freeform(cast))
        self._latest[room] = tuple(each.id for each in speakers), staging.is_freeform
        direction = Direction(
            staging,
            tuple(part for part in parts if part.facts or part.memories or part.id),
            {slug: persona.name for slug, persona in personas.items()},
            _company([*reading.present, *speakers]),
        )
        return self._led_by(*cast[0], direction, due[-1])

    def _casting_of(self, turn: Turn, latest: Sequence[Turn]) -> Casting:
        casting = self._castings.get(turn.id)
        if casting and turn.reason in (CUT_IN, WENT_ON) and turn.room in self._latest:
            casting = replace(casting, ids=self._latest[turn.room][0])
            self.assign(turn, casting)
        is_for_anyone = turn.author and (turn.author.is_person or is_prompted(turn))
        if not casting and not turn.arrived_as and is_for_anyone:
            return self._cast_afresh([*(each for each in latest if each.order < turn.order), turn])
        return casting or Casting()

    def _cast_afresh(self, turns: Sequence[Turn]) -> Casting:
        """For a message of an earlier run, whose wait is over."""
        casting = Casting(retry_ms=MAX_RETRY_MS)
        reading = Reading(self._parts, self._cast, turns, casting)
        read = {each.id: reading.of(each) for each in _willing(reading)}
        called = (id for id, (situation, said) in read.items() if said.decide(situation).answers)
        return replace(casting, ids=tuple(called))

    def _is_freeform(self, cast: list[tuple[Entity, Outcome]]) -> bool:
        """A shared passage goes out under the first name, and no member borrows the familiar's."""
        is_familiars = cast[0][0].id == FAMILIAR
        return any(
            said.freeform
            for each, said in cast
            if not is_familiars or each.id == FAMILIAR or self._cast.is_trusted(each)
        )

    def _led_by(self, lead: Entity, said: Outcome, direction: Direction, turn: Turn) -> Direction:
        """Where the first to speak has no directive, the familiar keeps to its settings."""
        is_cast, is_trusted = lead.id != FAMILIAR, self._cast.is_trusted(lead)
        model = said.model if said.model and self._cast.may_call(lead, said.model) else ""
        if said.model and not model:
            self._asides.add(turn, f"{lead.name} may not use {said.model}: see cast.allowed_models")
        in_use = model or self._parts.profile.settings.llm.slot(Slot.MAIN_PROSE).model
        unasked = tuple(text for name, text in _STRIPPED_UNASKED.items() if name in in_use)
        memory = said.memory or ("none" if is_cast else None)
        return replace(
            direction,
            window=said.context or (default_window() if is_cast else None),
            memory="guild" if memory == "global" and not is_trusted else memory,
            strip=unasked if said.strip is None else said.strip,
            collapse=ROLES if said.collapse is None and is_cast else said.collapse or frozenset(),
            overrides=Overrides(model, said.thinking or ("minimal" * is_cast), said.safety),
        )

    def _background(
        self, reading: Reading, cast: list[tuple[Entity, Outcome]], personas: list[Entity]
    ) -> Iterator[Part]:
        """Players' personas, what the speakers' facts name, and what else is bound here."""
        named = filter(None, (self._cast.by_id(id) for _, said in cast for id in said.references))
        roles = {each.id: (each, "a player's character") for each in personas}
        for each in chain(named, reading.present[1:]):
            roles.setdefault(each.id, (each, "for reference"))
        others = [pair for id, pair in roles.items() if all(id != each.id for each, _ in cast)]
        for entity, role in others[:_MOST_IN_THE_BACKGROUND]:
            outcome = reading.of(entity)[1]
            if reading.may_be_used(entity, outcome) or entity not in reading.present:
                yield Part(entity.id, entity.name, role, outcome.facts)


def is_prompted(turn: Turn) -> bool:
    """Whether it is the cue by which the cast answers itself."""
    return bool(turn.author and turn.author.slug == PROMPTER.slug)


def _played(entity: Entity, outcome: Outcome) -> Part:
    recalls = outcome.memory != "none" if entity.id == FAMILIAR else outcome.memory in _RECALLING
    memories = entity.memories if recalls else []
    return Part(entity.id, entity.name, "whom you play", outcome.facts, memories)


def _willing(reading: Reading) -> list[Entity]:
    """Those whose sheets do not rule out an answer, the familiar first."""
    outcomes = ((each, reading.of(each)[1]) for each in reading.present)
    return [
        each
        for each, outcome in outcomes
        if outcome.respond is not False and reading.may_be_used(each, outcome)
    ]


def _company(entities: list[Entity]) -> Staging | None:
    names = dict.fromkeys(each.name for each in entities)
    return Staging(tuple(map(Player, names))) if len(names) > 1 else None


def _staging(cast: list[tuple[Entity, Outcome]], is_freeform: bool) -> Staging:
    players = tuple(
        Player(each.name, each.id == FAMILIAR, said.avatar or "", said.voice or "")
        for each, said in cast
    )
    streaming = None
    if stream := cast[0][1].stream:
        is_live = stream.mode == "full"
        streaming = Streaming(stream.delimiters or (() if is_live else ("\n",)), is_live)
    return Staging(players, is_freeform, streaming)
