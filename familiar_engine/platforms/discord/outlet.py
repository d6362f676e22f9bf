"""Posts replies."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

import aiohttp
import discord

from familiar_engine.conversation.delivery import send_in_parts
from familiar_engine.domain.chat import Place
from familiar_engine.domain.errors import DeliveryError
from familiar_engine.domain.ports import Clock, Reply

NETWORK_ERRORS = (discord.HTTPException, aiohttp.ClientError, OSError)
MESSAGE_LIMIT = 2000
_TYPING_RENEWAL_S = 8  # The indicator lasts for ten.
_RECEIPT_PATIENCE_S = 5


class DiscordOutlet:
    def __init__(self, current_client: Callable[[], discord.Client | None], clock: Clock) -> None:
        self._current_client = current_client
        self._clock = clock
        self._posting: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def deliver(self, reply: Reply) -> None:
        indicator = asyncio.create_task(self._keep_typing(reply.place))
        try:
            text = await reply.write(lambda _: None)
        finally:
            indicator.cancel()
            await asyncio.wait([indicator])

        async def send(part: str) -> str:
            answering = None if reply.delivered else reply.answers[-1].platform_id
            sending = asyncio.create_task(self.send(reply.place, part, answering))
            try:
                return await asyncio.shield(sending)
            except asyncio.CancelledError:
                await self._await_receipt(sending, reply, part)
                raise

        async with self._posting.setdefault(reply.place.id, asyncio.Lock()):
            await send_in_parts(reply, text, MESSAGE_LIMIT, send)

    async def posted(self, place_id: int) -> None:
        """Waits for a reply that is being posted there, whose messages are not yet stored."""
        async with self._posting.get(place_id) or asyncio.Lock():
            pass

    async def send(self, place: Place, text: str, answering: str | None = None) -> str:
        client = self._client()
        channel = client.get_partial_messageable(place.id, guild_id=place.server_id)
        try:
            return str((await channel.send(text, **_quoting(client, place, answering))).id)
        except discord.Forbidden as error:
            raise DeliveryError(f"Discord does not let it write here ({error.text})") from error
        except discord.HTTPException as error:
            raise DeliveryError(f"Discord refused the reply ({error.text[:200]})") from error
        except NETWORK_ERRORS as error:
            raise DeliveryError("Discord cannot be reached") from error

    async def notify(self, place: Place, notice: str) -> None:
        await self.send(place, f"-# {notice}")  # Small grey text, unlike the character's.

    async def _await_receipt(self, sending: asyncio.Task[str], reply: Reply, part: str) -> None:
        """A part that is on its way will be seen. Unrecorded, it would be said a second time."""
        with suppress(DeliveryError, TimeoutError):
            reply.platform_ids.append(await asyncio.wait_for(sending, _RECEIPT_PATIENCE_S))
            reply.delivered = f"{reply.delivered}\n{part}".lstrip("\n")

    async def _keep_typing(self, place: Place) -> None:
        with suppress(DeliveryError, *NETWORK_ERRORS):
            while True:
                await self._client().get_partial_messageable(place.id).typing()
                await self._clock.sleep(_TYPING_RENEWAL_S)

    def _client(self) -> discord.Client:
        if client := self._current_client():
            return client
        raise DeliveryError("Discord is not connected")


def _quoting(client: discord.Client, place: Place, message_id: str | None) -> dict[str, Any]:
    """Quotes the message being answered if the conversation has moved on since."""
    channel = client.get_channel(place.id)
    if (
        not message_id
        or not isinstance(channel, discord.TextChannel | discord.Thread)
        or channel.last_message_id == int(message_id)
        or not channel.permissions_for(channel.guild.me).read_message_history
    ):
        return {}
    reference = discord.MessageReference(
        message_id=int(message_id), channel_id=place.id, fail_if_not_exists=False
    )
    return {"reference": reference}
