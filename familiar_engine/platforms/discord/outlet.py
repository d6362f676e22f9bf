"""Posts replies."""

import asyncio
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import aiohttp
import discord

from familiar_engine.config.profile import Profile
from familiar_engine.conversation.delivery.text import deliver_as_text
from familiar_engine.domain.chat import Place
from familiar_engine.domain.errors import DeliveryError
from familiar_engine.domain.ports import Clock, Reply
from familiar_engine.domain.staging import Lines, Player
from familiar_engine.platforms.discord.webhooks import Webhooks, in_thread, posing_as

NETWORK_ERRORS = (discord.HTTPException, aiohttp.ClientError, OSError)
MESSAGE_LIMIT = 2000
_TYPING_RENEWAL_S = 8  # The indicator lasts for ten.
_SIGNATURE = re.compile(r"\*\*([^\n:]+):\*\* ")


class DiscordOutlet:
    def __init__(
        self, current_client: Callable[[], discord.Client | None], profile: Profile, clock: Clock
    ) -> None:
        self._current_client = current_client
        self._profile = profile
        self._clock = clock
        self._webhooks = Webhooks()
        self._posting: WeakValueDictionary[int, asyncio.Event] = WeakValueDictionary()

    async def deliver(self, reply: Reply) -> None:
        place, done = reply.place, asyncio.Event()
        poster = _Poster(self, place, lambda: self._posting.update({place.id: done}))
        try:
            await deliver_as_text(reply, poster, self._profile.typing(place.id), self._clock)
        finally:
            done.set()

    async def posted(self, place_id: int) -> None:
        """Waits for a reply that is being posted there, whose messages are not yet stored."""
        if done := self._posting.get(place_id):
            await done.wait()

    async def send(self, place: Place, text: str, answering: str | None = None) -> str:
        with _explained("write"):
            quoting = _quoting(self._client(), place, answering)
            return str((await self._channel(place).send(text, **quoting)).id)

    async def notify(self, place: Place, notice: str) -> None:
        await self.send(place, f"-# {notice}")  # Small grey text, unlike the character's.

    async def send_as(self, place: Place, lines: Lines, answering: str | None) -> tuple[str, bool]:
        """The message's id, and whether it went through a webhook."""
        for _ in range(0 if lines.player.is_familiar else 2):
            with _explained("write"):
                if not (webhook := await self._webhooks.of(self._client(), place)):
                    break
                try:
                    posing = posing_as(lines.player) | in_thread(place)
                    return str((await webhook.send(lines.text, wait=True, **posing)).id), True
                except discord.NotFound:  # Someone has deleted it.
                    self._webhooks.forget(place)
        return await self.send(place, _signed(lines), answering), False

    async def edit(self, place: Place, message_id: str, lines: Lines, *, by_webhook: bool) -> None:
        with _explained("edit its reply"):
            if by_webhook and (webhook := await self._webhooks.of(self._client(), place)):
                await webhook.edit_message(int(message_id), content=lines.text, **in_thread(place))
            else:
                message = self._channel(place).get_partial_message(int(message_id))
                await message.edit(content=_signed(lines))

    async def retract(self, place: Place, message_ids: Sequence[str]) -> None:
        for message_id in map(int, message_ids):
            with _explained("delete its reply"), suppress(discord.NotFound):
                try:
                    await self._channel(place).get_partial_message(message_id).delete()
                except discord.Forbidden:  # What a webhook posted is not the bot's own.
                    if not (webhook := await self._webhooks.of(self._client(), place)):
                        raise
                    await webhook.delete_message(message_id, **in_thread(place))

    async def react(self, place: Place, message_id: str, emoji: str) -> None:
        """A server's own emoji may be given by its name."""
        server = self._client().get_guild(place.server_id or 0)
        own = discord.utils.get(server.emojis if server else (), name=emoji.strip(":"))
        if not own and (emoji.isascii() or any(mark in emoji for mark in "/?%. ")):
            raise DeliveryError("give the emoji itself, such as 👍")
        with _explained("react"):
            message = self._channel(place).get_partial_message(int(message_id))
            await message.add_reaction(own or emoji)

    async def keep_typing(self, place: Place) -> None:
        with suppress(DeliveryError, *NETWORK_ERRORS):
            while True:
                await self._channel(place).typing()
                await self._clock.sleep(_TYPING_RENEWAL_S)

    def _channel(self, place: Place) -> discord.PartialMessageable:
        return self._client().get_partial_messageable(place.id, guild_id=place.server_id)

    def _client(self) -> discord.Client:
        if client := self._current_client():
            return client
        raise DeliveryError("Discord is not connected")


@dataclass(slots=True)
class _Poster:
    outlet: DiscordOutlet
    place: Place
    on_posting: Callable[[], None]
    _by_webhook: dict[str, bool] = field(default_factory=dict)

    def limit_for(self, player: Player) -> int:
        return MESSAGE_LIMIT - len(_signed(Lines(player, "")))

    async def send(self, lines: Lines, answering: str | None) -> str:
        self.on_posting()
        message_id, by_webhook = await self.outlet.send_as(self.place, lines, answering)
        self._by_webhook[message_id] = by_webhook
        return message_id

    async def edit(self, message_id: str, lines: Lines) -> None:
        by_webhook = self._by_webhook[message_id]
        await self.outlet.edit(self.place, message_id, lines, by_webhook=by_webhook)

    async def retract(self, message_ids: Sequence[str]) -> None:
        await self.outlet.retract(self.place, message_ids)

    async def show_typing(self) -> None:
        await self.outlet.keep_typing(self.place)


def _signed(lines: Lines) -> str:
    """As the bot's own account posts it."""
    name = discord.utils.escape_markdown(lines.player.name)
    return lines.text if lines.player.is_familiar else f"**{name}:** {lines.text}"


def signer_of(text: str) -> str:
    """The name in bold that it starts with, if any."""
    found = _SIGNATURE.match(text)
    return re.sub(r"\\(\W|_)", r"\1", found[1]) if found else ""


@contextmanager
def _explained(action: str) -> Iterator[None]:
    try:
        yield
    except discord.Forbidden as error:
        raise DeliveryError(f"Discord does not let it {action} here ({error.text})") from error
    except discord.HTTPException as error:
        raise DeliveryError(f"Discord refused to let it {action} ({error.text[:200]})") from error
    except NETWORK_ERRORS as error:
        raise DeliveryError("Discord cannot be reached") from error


def _quoting(client: discord.Client, place: Place, message_id: str | None) -> dict[str, Any]:
    """Quotes the message being answered if the conversation has moved on since."""
    channel = client.get_channel(place.id)
    if (
        not message_id
        or not message_id.isdecimal()
        or not isinstance(channel, discord.TextChannel | discord.Thread)
        or channel.last_message_id == int(message_id)
        or not channel.permissions_for(channel.guild.me).read_message_history
    ):
        return {}
    reference = discord.MessageReference(
        message_id=int(message_id), channel_id=place.id, fail_if_not_exists=False
    )
    return {"reference": reference}
