"""Reads the sheets of a room's entities against its latest message."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from familiar_engine.cast.cast import Cast
from familiar_engine.cast.checking import name_for
from familiar_engine.cast.entity import FAMILIAR, Entity
from familiar_engine.context.situation import situation_in
from familiar_engine.domain.chat import Address, Place, Turn
from familiar_engine.domain.staging import Player, Staging
from familiar_engine.facts import Channel, Outcome, Situation, Speaker
from familiar_engine.memory.parts import MemoryParts


@dataclass(frozen=True, slots=True)
class Casting:
    """Who answers a message, and what their sheets were told of it."""

    ids: tuple[int, ...] = (FAMILIAR,)
    # How long `$retry` has waited, and how many times.
    retry_ms: float = 0
    passes: int = 0
    # Set by /trigger: they count as mentioned.
    verb: str | None = None
    # Those who were called on while their `$retry` waited, and how, unless it was only by name.
    called: Mapping[int, Address | None] = field(default_factory=dict)

    def without(self, ids: Collection[int]) -> "Casting":
        return replace(
            self,
            ids=tuple(id for id in self.ids if id not in ids),
            called={id: how for id, how in self.called.items() if id not in ids},
        )


@dataclass(frozen=True)
class Reading:
    """`turns` end with the message."""

    parts: MemoryParts
    cast: Cast
    turns: Sequence[Turn]
    casting: Casting

    @cached_property
    def place(self) -> Place:
        return self.parts.history.places.known[self.turns[-1].place_id]

    @cached_property
    def present(self) -> list[Entity]:
        return [self.cast.familiar, *self.cast.bound_in(self.place)]

    def of(self, entity: Entity, responding: Sequence[str] = ()) -> tuple[Situation, Outcome]:
        since = self._turns_since_it_spoke(entity)
        address = self.address_to(entity)
        is_direct = entity.id == FAMILIAR and address not in (None, Address.REPLY)
        situation = replace(
            self._situation,
            name=entity.name,
            mentioned=address is Address.MENTION or is_direct or self.casting.verb is not None,
            replied=Address.REPLY in (address, self._address),
            responding=responding,
            is_self=since == 0,
            unread_count=math.inf if since is None else since,
            response_ms=math.inf if since is None else self._age_ms(self.turns[-1 - since]),
            entity_name=partial(name_for, self.cast, entity),
        )
        audience = self.parts.audiences.of(self.turns[-1].room)
        outcome = self.cast.amendments.sheet_for(entity, audience).evaluate(situation)
        if outcome.failure:
            self.cast.note_failure(entity, audience.room, outcome.failure)
        return situation, outcome

    def address_to(self, entity: Entity) -> Address | None:
        return self.casting.called.get(entity.id) or self._address

    def may_be_used(self, entity: Entity, outcome: Outcome) -> bool:
        """By whoever spoke last, so that one entity cannot be made to call up another."""
        people = (turn for turn in reversed(self.turns) if turn.author and turn.author.is_person)
        if not (turn := next(people, None)) or not turn.author:
            return True
        message = turn.arrived_as
        roles = message.role_ids if message else frozenset()
        is_operator = bool(message and message.from_operator)
        return self.cast.may_use(entity, turn.author, roles, is_operator, outcome.permissions)

    def is_open_to_them(self, entity_id: int) -> bool:
        entity = self.cast.by_id(entity_id)
        return not entity or self.may_be_used(entity, self.of(entity)[1])

    def speakers_of(self, reply: Turn) -> set[str]:
        return {lines.player.name for lines in self._everyone.split(reply.text)}

    @cached_property
    def _everyone(self) -> Staging:
        return Staging(tuple(Player(entity.name) for entity in self.present))

    @property
    def _address(self) -> Address | None:
        message = self.turns[-1].arrived_as
        return message.address if message else None

    @cached_property
    def _situation(self) -> Situation:
        last = self.turns[-1]
        situation = replace(
            situation_in(self.parts, self.place.id, self.turns),
            user="user",
            chars=[entity.name for entity in self.present],
            retry_ms=self.casting.retry_ms,
            interaction_type=self.casting.verb or "",
        )
        if not self.turns[:-1]:
            situation = replace(situation, idle_ms=math.inf)
        if last.author and (persona := self.cast.persona_of(last.author, self.place)):
            situation = replace(situation, author=persona.name)
        if not (message := last.arrived_as):
            return situation
        about = message.surroundings
        return replace(
            situation,
            speaker=Speaker.BOT if message.from_bot else Speaker.USER,
            replied_to=message.replied_to,
            is_forward=message.is_forward,
            silent=message.is_silent,
            channel=Channel.of(
                self.place, about.channel_description, is_nsfw=about.channel_is_nsfw
            ),
            server=replace(
                situation.server,
                description=about.server_description,
                nsfw_level=about.server_nsfw_level,
            ),
        )

    def _turns_since_it_spoke(self, entity: Entity) -> int | None:
        for count, turn in enumerate(reversed(self.turns)):
            if not turn.author and entity.name in self.speakers_of(turn):
                return count
        return None

    def _age_ms(self, turn: Turn) -> float:
        return (self.parts.clock.now() - turn.at).total_seconds() * 1000
