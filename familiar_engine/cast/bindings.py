"""Where an entity takes part, or where someone plays it."""

import re
from dataclasses import dataclass
from enum import StrEnum

from familiar_engine.domain.chat import Place

_SPELLING = re.compile(
    r"(?:(?P<player>\w+-[\w-]+)(?: in | |$))?"
    r"(?:(?P<reach>channel|server)[ :]*(?P<id>[0-9]{1,19})|everywhere)?"
)


class Reach(StrEnum):
    CHANNEL = "channel"
    SERVER = "server"
    EVERYWHERE = "everywhere"


@dataclass(frozen=True, slots=True, order=True)
class Binding:
    """With `player`, an author's slug, the entity is that person's persona there."""

    reach: Reach
    id: int = 0
    player: str = ""

    @classmethod
    def parse(cls, text: str) -> "Binding":
        found = _SPELLING.fullmatch(" ".join(text.casefold().split()))
        if not found or not (found["player"] or found["reach"]):
            raise ValueError('write each as "channel 123", "server 45" or "discord-6 in server 45"')
        reach = Reach(found["reach"] or Reach.EVERYWHERE)
        return cls(reach, int(found["id"] or 0), found["player"] or "")

    def __str__(self) -> str:
        if self.reach is Reach.EVERYWHERE:
            return f"{self.player} everywhere"
        where = f"{self.reach} {self.id}"
        return f"{self.player} in {where}" if self.player else where


def covering(place: Place, player: str = "") -> list[Binding]:
    """The bindings that hold in a place, narrowest first."""
    reaches = (
        (Reach.CHANNEL, place.id),
        (Reach.CHANNEL, place.parent_id),
        (Reach.SERVER, place.server_id),
        (Reach.EVERYWHERE, 0),
    )
    return [Binding(reach, id, player) for reach, id in reaches if id is not None]
