"""How other parts add to a prompt: cards, lore, the cast, pictures, schedules."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto

from familiar_engine.context.direction import Direction
from familiar_engine.context.window import Window
from familiar_engine.domain.calls import Layer, Role
from familiar_engine.domain.chat import Audience, Mode, Place


class Position(Enum):
    """The first two are in the system message, where a change spoils the provider's cache."""

    BEFORE_PERSONA = auto()
    AFTER_PERSONA = auto()
    AMONG_NOTES = auto()
    IN_HISTORY = auto()


@dataclass(frozen=True, slots=True)
class Addition:
    """In the history it is a message of its own, which `depth` messages follow."""

    layer: Layer
    position: Position
    depth: int = 0
    role: Role = "system"
    pictures: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Scene:
    """What a reply is being written for."""

    place: Place
    window: Window
    mode: Mode
    audience: Audience
    is_embedded: bool
    direction: Direction

    @property
    def entity_ids(self) -> tuple[int, ...]:
        """Of those in its prompt."""
        return tuple(part.id for part in self.direction.parts)


# It must change nothing, since its reply may be thrown away, and be quick: speech waits for it.
Source = Callable[[Scene], Awaitable[Iterable[Addition]]]
