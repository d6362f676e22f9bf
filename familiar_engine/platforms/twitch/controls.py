"""What can be done about Twitch. The slash command and the panel both come here."""

import asyncio
from functools import partial

from familiar_engine.config.editing import change_settings
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.domain.chat import CONSOLE, Place
from familiar_engine.domain.errors import NotAllowedError
from familiar_engine.domain.events import Event, Events, Link, TwitchChanged
from familiar_engine.platforms.twitch.connection import TwitchConnection
from familiar_engine.platforms.twitch.tokens import ShowLink
from familiar_engine.platforms.twitch.topics import chosen, title_key


class TwitchControls:
    def __init__(self, files: LiveFiles, connection: TwitchConnection, events: Events) -> None:
        self.connection = connection
        self.profile = files.profile
        self._files = files
        self._events = events

    @property
    def events_in_words(self) -> str:
        return ", ".join(topic.name for topic in chosen(self.profile.settings.twitch)) or "none"

    async def connect(self, show_link: ShowLink | None = None) -> None:
        """With `show_link`, the streamer is asked to sign in if that is what is missing."""
        await self._try()
        if show_link and self.connection.is_signed_out and self.connection.tokens.client_id:
            await self.sign_in(show_link)

    async def sign_in(self, show_link: ShowLink) -> None:
        await self.connection.tokens.sign_in(show_link)
        await self._try()

    async def disconnect(self) -> None:
        await self.change(enabled=False)

    async def send_to(self, place: Place) -> None:
        if place != CONSOLE and not self.profile.subscriptions.covers(place):
            raise NotAllowedError("This channel is not subscribed. Use /subscribe-text first.")
        await self.change(channel_id=place.id)

    async def allow_reward(self, title: str) -> None:
        if not title.strip():
            raise NotAllowedError("Give the reward's title, as Twitch shows it.")
        await self.change(redemptions=[*self._rewards_but(title), " ".join(title.split())])

    async def disallow_reward(self, title: str) -> None:
        if (kept := self._rewards_but(title)) == self.profile.settings.twitch.redemptions:
            raise NotAllowedError("That reward is not on the list.")
        await self.change(redemptions=kept)

    async def change(self, **changes: object) -> None:
        keys = {f"twitch.{key}": value for key, value in changes.items()}
        await self._files.edit(partial(change_settings, self._files.folder, keys))

    def _rewards_but(self, title: str) -> list[str]:
        listed = self.profile.settings.twitch.redemptions
        return [each for each in listed if title_key(each) != title_key(title)]

    async def _try(self) -> None:
        """Returns once the first try has worked or failed."""
        tried = asyncio.Event()

        def note(event: Event) -> None:
            if isinstance(event, TwitchChanged) and event != TwitchChanged(Link.CONNECTING):
                tried.set()

        await self.change(enabled=True)
        self._events.listen(note)
        try:
            self.connection.reconnect()
            await tried.wait()
        finally:
            self._events.ignore(note)
