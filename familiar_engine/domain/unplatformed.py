"""People and places known only by a name or a number: from the keyboard, or from a chat log."""

from familiar_engine.domain.chat import CONSOLE, Author, Place, PlaceKind
from familiar_engine.domain.readers import OPEN
from familiar_engine.domain.text import well_formed

PLATFORM = "console"


def person_called(name: str) -> Author:
    name = well_formed(name).strip()
    return Author(PLATFORM, name.casefold(), name)


def place_numbered(channel_id: int, server_id: int | None) -> Place:
    """With a server it is open to that server, and without one it is private."""
    if channel_id == CONSOLE.id:
        return CONSOLE
    if server_id is None:
        return Place(channel_id, PlaceKind.DM, str(channel_id))
    return Place(
        channel_id, PlaceKind.CHANNEL, str(channel_id), server_id, str(server_id), readers=OPEN
    )
