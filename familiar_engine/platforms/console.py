"""The operator's own keyboard, in the panel or the shell."""

from familiar_engine.conversation.inbox import Inbox
from familiar_engine.domain.chat import CONSOLE, Address, Message, Place
from familiar_engine.domain.ports import Clock, Reply
from familiar_engine.domain.unplatformed import person_called, place_numbered
from familiar_engine.store.places import Places


class Console:
    """As an outlet it has nothing to do: the panel and the shell show replies from events."""

    def __init__(self, inbox: Inbox, places: Places, clock: Clock) -> None:
        self._inbox = inbox
        self._places = places
        self._clock = clock

    def place(self, channel_id: int, server_id: int | None = None) -> Place:
        """A known channel stays as it is known, so that its audience never widens."""
        return self._places.known.get(channel_id) or place_numbered(channel_id, server_id)

    async def say(self, name: str, text: str, place: Place = CONSOLE) -> None:
        author, now = person_called(name), self._clock.now()
        message = Message(place, author, text, now, address=Address.DIRECT, from_operator=True)
        await self._inbox.receive(message)

    async def deliver(self, reply: Reply) -> None:
        reply.delivered, reply.shortfall = await reply.write(lambda _: None), ""

    async def notify(self, place: Place, notice: str) -> None:
        return None
