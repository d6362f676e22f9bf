"""What the sheets of the familiar and its cast ask of one reply."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from familiar_engine.context.budget import fill
from familiar_engine.domain.calls import Item, Layer, PromptMessage
from familiar_engine.domain.chat import EVENT, Author, Turn
from familiar_engine.domain.staging import Staging
from familiar_engine.facts import Window
from familiar_engine.providers.requests import Overrides

_ONE = (
    "You are {names}. Each message from someone else starts with their name. "
    "Write only what {names} says next, with no name or time in front."
)
_SEVERAL = (
    "You play {names}. Each message from someone else starts with their name. Write what your "
    "characters say next. Start each one's part on a new line with their name and a colon. "
    "Leave out any who would say nothing, and never speak for anyone else."
)
_FREEFORM = (
    "You play {names}. Each message from someone else starts with their name. Write what your "
    "characters say and do next as one passage, and never speak for anyone else."
)


@dataclass(frozen=True, slots=True)
class Part:
    """An entity in the prompt. `role` says why it is there."""

    id: int
    name: str
    role: str
    facts: tuple[str, ...]
    # All that it may recall.
    memories: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Direction:
    """A field that is None or empty leaves the matter to the settings."""

    staging: Staging
    parts: tuple[Part, ...] = ()
    # The names that people play under, by their slugs.
    personas: Mapping[str, str] = field(default_factory=dict)
    # The familiar and all its cast who are here, whether or not they speak now.
    company: Staging | None = None
    window: Window | None = None
    memory: str | None = None
    strip: tuple[str, ...] = ()
    collapse: frozenset[str] = frozenset()
    overrides: Overrides = field(default_factory=Overrides)

    @property
    def has_familiar(self) -> bool:
        return any(player.is_familiar for player in self.staging.players)

    @property
    def names(self) -> str:
        *others, last = (player.name for player in self.staging.players)
        return f"{', '.join(others)} and {last}" if others else last

    @property
    def frame(self) -> str:
        several = _FREEFORM if self.staging.is_freeform else _SEVERAL
        return (several if self.staging.players[1:] else _ONE).format(names=self.names)

    def layers(self, tokens_each: int) -> list[Layer]:
        """The familiar's own sheet is part of its persona, and has no budget."""
        layers = []
        for part in self.parts:
            origin = f"entity {part.id}" if part.id else "facts.txt"
            items, name = [Item(fact, origin) for fact in part.facts], f"Facts of {part.name}"
            layer = fill(name, items, tokens_each) if part.id else Layer(name, tuple(items))
            layers.append(replace(layer, heading=f"{part.name} [{part.id}], {part.role}:"))
        return layers

    def as_shown(self, turns: Iterable[Turn]) -> list[Turn]:
        return [*map(self._shown, turns)] if self.strip or self.personas else [*turns]

    def as_heard(self, turns: Iterable[Turn]) -> list[Turn]:
        """As shown, and with a reply in which none of these had a part as someone else's."""
        return [turn if turn.author else self._heard(turn) for turn in self.as_shown(turns)]

    def collapsed(self, messages: Sequence[PromptMessage]) -> list[PromptMessage]:
        merged: list[PromptMessage] = []
        for message in messages:
            if merged and merged[-1].role == message.role and message.role in self.collapse:
                last = merged.pop()
                content = f"{last.content}\n{message.content}"
                message = PromptMessage(last.role, content, "", last.pictures + message.pictures)
            merged.append(message)
        return merged

    def _heard(self, reply: Turn) -> Turn:
        if not (self.company and (said := self.company.split(reply.text))):
            return reply
        playing = {player.name for player in self.staging.players}
        labelled = "\n".join(each.labelled for each in said)
        if any(each.player.name in playing for each in said):
            return reply if self.staging.is_solo else replace(reply, text=labelled)
        name = said[0].player.name
        text = labelled.removeprefix(f"{name}: ")
        return replace(reply, author=Author(EVENT, "cast", name), text=text)

    def _shown(self, turn: Turn) -> Turn:
        text, author = turn.text, turn.author
        for unwanted in self.strip:
            text = text.replace(unwanted, "")
        if author and author.slug in self.personas:
            author = replace(author, display_name=self.personas[author.slug])
        return replace(turn, text=text or "…", author=author)
