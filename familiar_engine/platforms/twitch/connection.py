"""Keeps the familiar following the stream as its settings say, or says why it cannot."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from familiar_engine.conversation.inbox import Inbox
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.domain.chat import CONSOLE, EVENT, Address, Author, Message, Place
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.events import Event, Events, FilesChanged, Link, TwitchChanged
from familiar_engine.domain.ports import Clock
from familiar_engine.platforms.backoff import Backoff
from familiar_engine.platforms.twitch.batches import Batches
from familiar_engine.platforms.twitch.errors import LostError, RefusedError, SignedOutError
from familiar_engine.platforms.twitch.tokens import Tokens
from familiar_engine.platforms.twitch.topics import Topic, chosen, news_of

log = logging.getLogger(__name__)

TWITCH = Author(EVENT, "twitch", "Twitch")
_FIRST_WAIT_S, _LONGEST_WAIT_S = 1, 120
_STEADY_S = 60


class TwitchConnection:
    """`find_place` gives the place that has an id, if it is known or can be seen."""

    def __init__(
        self,
        files: LiveFiles,
        inbox: Inbox,
        find_place: Callable[[int], Place | None],
        events: Events,
        clock: Clock,
    ) -> None:
        self.status = TwitchChanged(Link.OFF)
        self.tokens = Tokens(files.secrets, clock)
        self.is_signed_out = False
        self._files = files
        self._profile = files.profile
        self._inbox = inbox
        self._find_place = find_place
        self._events = events
        self._clock = clock
        self._batches = Batches(files.profile, clock, self._tell)
        self._in_use: object = None
        self._restart = asyncio.Event()

    @property
    def place(self) -> Place | None:
        """Where events go, if the familiar still listens there."""
        if (place_id := self._profile.settings.twitch.channel_id) == CONSOLE.id:
            return CONSOLE
        place = self._find_place(place_id)
        return place if place and self._profile.subscriptions.covers(place) else None

    @property
    def trouble(self) -> str:
        if self.status.trouble or self.status.link is not Link.CONNECTED or self.place:
            return self.status.trouble
        return "Twitch's events are dropped: their channel is not subscribed. Choose another."

    def reconnect(self) -> None:
        self._restart.set()

    async def run(self) -> None:
        """Until cancelled. A refusal is not retried until something changes or someone asks."""
        self._events.listen(self._notice_change)
        async with asyncio.TaskGroup() as group:
            group.create_task(self._batches.run())
            while True:
                self._restart.clear()
                self._in_use = self._wanted
                staying = group.create_task(self._stay_connected())
                await self._restart.wait()
                staying.cancel()
                await asyncio.wait([staying])

    @property
    def _wanted(self) -> tuple[object, tuple[Topic, ...]] | None:
        settings = self._profile.settings.twitch
        return (self.tokens.grant, chosen(settings)) if settings.enabled else None

    def _notice_change(self, event: Event) -> None:
        if isinstance(event, FilesChanged) and self._wanted != self._in_use:
            self.reconnect()

    async def _stay_connected(self) -> None:
        self.is_signed_out = False
        if not self._wanted:
            self._set_status(Link.OFF)
            return
        self._set_status(Link.CONNECTING)
        backoff = Backoff(self._clock, _FIRST_WAIT_S, _LONGEST_WAIT_S, _STEADY_S)
        while True:
            try:
                await self._follow(chosen(self._profile.settings.twitch))
            except RefusedError as error:
                self.is_signed_out = isinstance(error, SignedOutError)
                self._set_status(Link.FAILED, trouble=str(error))
                return
            except Exception as error:
                if not isinstance(error, LostError):
                    log.exception("The connection to Twitch failed")
            await backoff.wait("Twitch", partial(self._set_status, Link.CONNECTING, ""))

    async def _follow(self, topics: tuple[Topic, ...]) -> None:
        self.tokens.require()
        if not topics:
            raise RefusedError("None of Twitch's events is chosen.")
        eventsub = await asyncio.to_thread(import_module, f"{__package__}.eventsub")

        def on_ready(account: str, trouble: str) -> None:
            self._set_status(Link.CONNECTED, account, trouble)

        feed = eventsub.Feed(self.tokens, topics, on_ready, self._gather)
        await eventsub.follow(feed, self._clock)

    def _gather(self, kind: str, event: Any) -> None:
        if news := news_of(kind, event, self._profile.settings.twitch):
            self._batches.add(news)

    async def _tell(self, text: str) -> None:
        if not (place := self.place):
            log.warning("Twitch's events were dropped: their channel is not subscribed")
            return
        try:
            now = self._clock.now()
            await self._inbox.receive(Message(place, TWITCH, text, now, address=Address.CUE))
        except FamiliarError as error:
            log.warning("Twitch's events could not be stored: %s", error)

    def _set_status(self, link: Link, account: str = "", trouble: str = "") -> None:
        trouble = self._files.secrets.redact(trouble)
        if (status := TwitchChanged(link, account, trouble)) != self.status:
            self.status = status
            log.log(logging.WARNING if trouble else logging.INFO, "Twitch: %s", trouble or link)
            self._events.publish(status)
