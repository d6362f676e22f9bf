"""Messages that a bot such as PluralKit deletes, and posts again under a chosen name."""

import asyncio
import hashlib
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field

import discord

from familiar_engine.domain.chat import Author, TurnState
from familiar_engine.domain.events import Event, Events, TurnRecorded
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.proxied import PROXY
from familiar_engine.platforms.discord.translate import PLATFORM, author_of

PLURALKIT, TUPPERBOX = 466378653216014359, 431544605209788416
HOLD_S = 1.5  # How long a copy is waited for, where there is a proxy bot.
DELETION_S = 3  # PluralKit deletes the original a second after it has posted the copy.
_RECENT_S, _MOST_RECENT = 15, 2000
_LINK = r"\(<?https://(?:\w+\.)?discord(?:app)?\.com/channels/\d+/(\d+)/(\d+)>?\)"
# A webhook cannot reply, so a proxy quotes: in an embed, or in lines at the top.
_QUOTING_EMBED = re.compile(rf"\A[^\n\[]*\[[^\]\n]*\]{_LINK}")
_QUOTING_LINES = re.compile(rf"\A(?=(?:>.*\n)*?>.*?{_LINK})(?:>.*(?:\n|\Z))+")


@dataclass(slots=True, eq=False)
class Arrival:
    message: discord.Message
    at_s: float
    # For a webhook's message, those of which it may be a copy.
    originals: list["Arrival"] = field(default_factory=list)
    copied_at_s: float | None = None
    is_deleted: bool = False
    is_claimed: bool = False
    was_answered: bool = False


class Proxies:
    """Knows the two common bots by their ids, and any other by what it does."""

    def __init__(self, events: Events, clock: Clock) -> None:
        self._clock = clock
        self._applications = {PLURALKIT, TUPPERBOX}
        self._servers: set[int] = set()
        self._recent: dict[str, Arrival] = {}
        self._deletion = asyncio.Event()
        events.listen(self._note_answer)

    def is_copy(self, message: discord.Message) -> bool:
        return _is_from_an_application(message) and message.application_id in self._applications

    def author_of(self, message: discord.Message) -> Author:
        """A proxy's name is the same throughout a server, whichever webhook posts it."""
        if not (message.guild and self.is_copy(message)):
            return author_of(message.author)
        name = message.author.name
        digest = hashlib.sha256(f"{message.guild.id} {name}".encode()).hexdigest()
        # With no username, or it could pass for the account of that name.
        return Author(PLATFORM, f"{PROXY}{digest[:16]}", "", name)

    def note(self, message: discord.Message) -> Arrival:
        """Called as it comes, before it waits for its turn."""
        arrival = Arrival(message, self._clock.monotonic())
        while (oldest := next(iter(self._recent.values()), None)) and (
            oldest.at_s < arrival.at_s - _RECENT_S or len(self._recent) > _MOST_RECENT
        ):
            del self._recent[str(oldest.message.id)]
        if not message.author.bot:
            self._recent[str(message.id)] = arrival
        elif _is_from_an_application(message):
            arrival.originals = [e for e in self._recent.values() if _copies(message, e.message)]
            for original in arrival.originals:
                original.copied_at_s = arrival.at_s
        return arrival

    def note_deleted(self, message_ids: Collection[int]) -> None:
        for arrival in filter(None, map(self._recent.get, map(str, message_ids))):
            arrival.is_deleted = True
        self._deletion.set()
        self._deletion = asyncio.Event()

    async def wait_for_copy(self, arrival: Arrival) -> None:
        """Returns once it has been deleted, or looks like staying."""
        server = arrival.message.guild
        if server and not arrival.message.author.bot and self._work_in(server):
            await self._wait(lambda: arrival.is_deleted, arrival.at_s + HOLD_S)
        if arrival.copied_at_s is not None:
            await self._wait(lambda: arrival.is_deleted, arrival.copied_at_s + DELETION_S)

    async def original_of(self, copy: Arrival) -> Arrival | None:
        """Only a deletion tells a proxy from a bot that repeats what it is told."""

        def deleted() -> Arrival | None:
            return next((e for e in copy.originals if e.is_deleted and not e.is_claimed), None)

        if all(each.is_claimed for each in copy.originals):
            return None
        await self._wait(deleted, copy.at_s + DELETION_S)
        message = copy.message
        if (original := deleted()) and message.application_id and message.guild:
            original.is_claimed = True
            self._applications.add(message.application_id)
            self._servers.add(message.guild.id)
        return original

    def _work_in(self, server: discord.Guild) -> bool:
        """Inviting a bot makes a role for it, which needs no list of members to see."""
        return server.id in self._servers or any(
            role.tags and role.tags.bot_id in self._applications for role in server.roles
        )

    async def _wait(self, is_done: Callable[[], object], until_s: float) -> None:
        if not is_done() and (left_s := until_s - self._clock.monotonic()) > 0:
            with suppress(TimeoutError):
                async with self._clock.timeout(left_s):
                    while not is_done():
                        await self._deletion.wait()

    def _note_answer(self, event: Event) -> None:
        if isinstance(event, TurnRecorded) and (
            arrival := self._recent.get(event.turn.platform_id or "")
        ):
            arrival.was_answered |= event.turn.state is TurnState.ANSWERED


def own_words(copy: discord.Message) -> str:
    return _QUOTING_LINES.sub("", copy.content).strip()


def own_embeds(copy: discord.Message) -> list[discord.Embed]:
    return [each for each in copy.embeds if not _QUOTING_EMBED.match(each.description or "")]


def quoted_id(copy: discord.Message) -> int | None:
    """The message that it replies to. A link to another channel is no reply."""
    quotes = [_QUOTING_EMBED.match(each.description or "") for each in copy.embeds]
    found = filter(None, [_QUOTING_LINES.match(copy.content), *quotes])
    return next((int(each[2]) for each in found if int(each[1]) == copy.channel.id), None)


def _is_from_an_application(message: discord.Message) -> bool:
    return bool(message.webhook_id and message.application_id and not message.interaction_metadata)


def _copies(copy: discord.Message, original: discord.Message) -> bool:
    if copy.channel.id != original.channel.id:
        return False
    if words := own_words(copy):
        return words in original.content  # Less the tags that asked for the proxy.
    return bool(copy.attachments) and len(copy.attachments) == len(original.attachments)
