"""Gathers a stream's news, so that a rush of it gets one reply."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from familiar_engine.config.profile import Profile
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.tasks import Tasks
from familiar_engine.platforms.twitch.topics import News, followers_line

MOST_LINES = 20


class Batches:
    def __init__(
        self, profile: Profile, clock: Clock, tell: Callable[[str], Awaitable[None]]
    ) -> None:
        self._profile = profile
        self._clock = clock
        self._tell = tell
        self._lines: list[str] = []
        self._followers: dict[str, None] = {}  # Someone may follow, leave and follow again.
        self._has_news = asyncio.Event()
        self._is_urgent = asyncio.Event()
        self._ad_breaks = Tasks()

    def add(self, news: News) -> None:
        if news.ad_break_s:
            self._ad_breaks.start(self._ad_break(news), "An ad break")
            return
        if news.follower:
            self._followers[news.follower] = None
        else:
            self._lines.append(news.line)
        self._has_news.set()

    async def run(self) -> None:
        """Until cancelled. What has been gathered by then is still told."""
        try:
            while True:
                await self._has_news.wait()
                with suppress(TimeoutError):
                    async with self._clock.timeout(self._profile.settings.twitch.batch_s):
                        await self._is_urgent.wait()
                await self._flush()
        finally:
            await self._ad_breaks.cancel()
            await self._flush()

    async def _ad_break(self, news: News) -> None:
        """Twitch announces its start alone."""
        self._tell_of_ads(news.line)
        await self._clock.sleep(news.ad_break_s)
        self._tell_of_ads("The ad break is over.")

    def _tell_of_ads(self, line: str) -> None:
        settings = self._profile.settings.twitch
        if settings.enabled and settings.ads:
            self.add(News(line))
            if settings.ads_immediate:
                self._is_urgent.set()

    async def _flush(self) -> None:
        lines, followers = self._lines, list(self._followers)
        self._lines, self._followers = [], {}
        self._has_news.clear()
        self._is_urgent.clear()
        if (earlier := len(lines) - MOST_LINES) > 0:
            lines[:earlier] = [f"(Earlier events, not listed: {earlier:,})"]
        if followers:
            lines.insert(0, followers_line(followers))
        if lines:
            await self._tell("\n".join(lines))
