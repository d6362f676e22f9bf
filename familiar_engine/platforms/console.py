"""The operator's own keyboard, in the panel or the shell."""

from contextlib import AbstractAsyncContextManager, nullcontext

from familiar_engine.conversation.inbox import Inbox
from familiar_engine.domain.chat import CONSOLE, Address, Author, Message, Place, PlaceKind
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.text import well_formed
from familiar_engine.store.places import Places

PLATFORM = "console"


class Console:
    """As an outlet it has nothing to do: the panel and the shell show replies from events."""

    max_length = 2**31

    def __init__(self, inbox: Inbox, places: Places, clock: Clock) -> None:
        self._inbox = inbox
        self._places = places
        self._clock = clock

    def place(self, channel_id: int, server_id: int | None = None) -> Place:
        """A known channel stays as it is known, so that its audience never widens."""
        if channel_id == CONSOLE.id:
            return CONSOLE
        kind = PlaceKind.DM if server_id is None else PlaceKind.CHANNEL
        new = Place(channel_id, kind, str(channel_id), server_id, str(server_id or ""))
        return self._places.known.get(channel_id, new)

    async def say(self, name: str, text: str, place: Place = CONSOLE) -> None:
        name = well_formed(name).strip()
        author = Author(PLATFORM, name.casefold(), name)
        message = Message(place, author, text, self._clock.now(), address=Address.DIRECT)
        await self._inbox.receive(message)

    def typing(self, place: Place) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    async def send(self, place: Place, text: str, answering: str | None = None) -> None:
        return None

    async def notify(self, place: Place, notice: str) -> None:
        return None
