"""What reading Discord needs that outlasts a login."""

from collections.abc import Callable
from datetime import datetime

from familiar_engine.conversation.floor import Floor
from familiar_engine.memory.mind import Mind
from familiar_engine.platforms.discord.incoming.attachments import Attachments
from familiar_engine.platforms.discord.incoming.glimpses import Glimpses
from familiar_engine.platforms.discord.incoming.proxies import Proxies
from familiar_engine.store.erasures import Erasures
from familiar_engine.store.listening import Listening


class Senses:
    def __init__(self, mind: Mind, floor: Floor, is_capped: Callable[[], bool]) -> None:
        self.mind = mind
        self.parts = parts = mind.parts
        self.erasure = mind.erasure
        self.floor = floor
        self.stored = Erasures(parts.history.connection).stored
        self.attachments = Attachments(parts, is_capped)
        self.glimpses = Glimpses(mind, self.attachments)
        self.proxies = Proxies(parts.events, parts.clock)
        self._listening = Listening(parts.history.connection)
        self._since: dict[int, datetime] | None = None

    async def follow_subscriptions(self) -> dict[int, datetime]:
        """Notes any that began or ended, and says since when each has stood."""
        subscribed = self.parts.profile.subscriptions.text_channels
        if self._since is None or self._since.keys() != subscribed:
            self._since = await self._listening.follow(subscribed, self.parts.clock.now())
        return self._since
