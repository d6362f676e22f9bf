"""Which way a reply goes: back the way that its message came. An event's goes to its place."""

from dataclasses import dataclass, replace

from familiar_engine.domain.chat import CONSOLE, SPOKEN, Author, Room
from familiar_engine.domain.ports import Outlet
from familiar_engine.domain.unplatformed import PLATFORM as AT_THE_KEYBOARD

_DISCORD = "discord"


@dataclass(frozen=True, slots=True)
class Outlets:
    call: Outlet
    keyboard: Outlet
    discord: Outlet

    def to(self, room: Room, author: Author | None = None) -> Outlet:
        if room.thread == SPOKEN:
            return self.call
        return self.discord if needs_discord(author, room.place_id) else self.keyboard


def way_back(author: Author) -> str:
    """The platform that an answer goes to, outside the console."""
    if author.is_person:
        return author.platform
    return AT_THE_KEYBOARD if author.username == AT_THE_KEYBOARD else _DISCORD


def at_the_keyboard(event: Author) -> Author:
    """For one that was set off there. Its username is what says which way its answer goes."""
    return replace(event, username=AT_THE_KEYBOARD)


def needs_discord(author: Author | None, place_id: int) -> bool:
    return place_id != CONSOLE.id and not (author and way_back(author) == AT_THE_KEYBOARD)
