"""Opening a conversation with one of a card's greetings."""

from familiar_engine.context.situation import situation_in
from familiar_engine.conversation.inbox import Inbox
from familiar_engine.conversation.permissions import require_listening, require_steward
from familiar_engine.domain.chat import Caller, Place
from familiar_engine.domain.errors import NotAllowedError
from familiar_engine.memory.parts import MemoryParts


class Greetings:
    """With no `caller`, it is the operator at the panel who asks."""

    def __init__(self, parts: MemoryParts, inbox: Inbox) -> None:
        self._parts = parts
        self._inbox = inbox

    def choices(self, place: Place, user: str, caller: Caller | None = None) -> list[str]:
        """Each as it would be said to `user`."""
        self._check(place, caller)
        persona, situation = self._parts.persona(), situation_in(self._parts, place.id, user=user)
        written = persona.greetings(in_group=place.server_id is not None)
        texts = [self._parts.secrets.redact(persona.expand(each, situation)) for each in written]
        if not any(texts):
            raise NotAllowedError("I have no greeting. Mine would be in memory/self/first_mes.md.")
        return list(filter(None, texts))

    async def post(self, place: Place, greeting: str, caller: Caller | None = None) -> None:
        self._check(place, caller)
        await self._inbox.announce(place, greeting)

    def _check(self, place: Place, caller: Caller | None) -> None:
        if not caller:
            return
        if place.server_id is not None:
            require_steward(self._parts.profile, caller, place)
        require_listening(self._parts.profile, self._parts.history.places, place)
