"""The operator's own keyboard, in the panel or the shell."""

from familiar_engine.conversation.inbox import Inbox
from familiar_engine.domain.chat import CONSOLE, Address, Author, Message, Place, PlaceKind
from familiar_engine.domain.ports import Clock, Reply
from familiar_engine.domain.readers import OPEN
from familiar_engine.domain.text import well_formed
from familiar_engine.store.places import Places

PLATFORM = "console"


def at_the_keyboard(name: str) -> Author:
    name = well_formed(name).strip()
    return Author(PLATFORM, name.casefold(), name)


class Console:
    """As an outlet it has nothing to do: the panel and the shell show replies from events."""

    def __init__(self, inbox: Inbox, places: Places, clock: Clock) -> None:
        self._inbox = inbox
        self._places = places
        self._clock = clock

    def place(self, channel_id: int, server_id: int | None = None) -> Place:
        """A known channel stays as it is known, so that its audience never widens."""
        if channel_id == CONSOLE.id:
            return CONSOLE
        kind = PlaceKind.DM if server_id is None else PlaceKind.CHANNEL
        new = Place(
            channel_id,
            kind,
            str(channel_id),
            server_id,
            str(server_id or ""),
            readers=None if server_id is None else OPEN,
        )
        return self._places.known.get(channel_id, new)

    async def say(self, name: str, text: str, place: Place = CONSOLE) -> None:
        message = Message(
            place, at_the_keyboard(name), text, self._clock.now(), address=Address.DIRECT
        )
        await self._inbox.receive(message)

    async def deliver(self, reply: Reply) -> None:
        reply.delivered, reply.shortfall = await reply.write(lambda _: None), ""

    async def notify(self, place: Place, notice: str) -> None:
        return None
