"""The webhooks through which the cast posts under its own names: one for each channel."""

import asyncio
import re
from typing import Any

import discord

from familiar_engine.domain.chat import Place
from familiar_engine.domain.staging import Player

_NAME = "Familiar"
_LONGEST_NAME = 80
_REFUSED_IN_A_NAME = re.compile(r"clyde|discord|```|^everyone$|^here$", re.IGNORECASE)
_HAIR_SPACE = "\u200a"


class Webhooks:
    def __init__(self) -> None:
        self._known: dict[int, discord.Webhook] = {}
        self._client: discord.Client | None = None
        self._finding = asyncio.Lock()

    async def of(self, client: discord.Client, place: Place) -> discord.Webhook | None:
        """None where it may have none."""
        if client is not self._client:  # Each holds the session of the login that found it.
            self._client, self._known = client, {}
        channel = client.get_channel(_home_of(place))
        if not isinstance(
            channel, discord.TextChannel | discord.VoiceChannel | discord.ForumChannel
        ):
            return None
        if (
            channel.id not in self._known
            and channel.permissions_for(channel.guild.me).manage_webhooks
        ):
            async with self._finding:
                await self._find(channel)
        return self._known.get(channel.id)

    def forget(self, place: Place) -> None:
        self._known.pop(_home_of(place), None)

    async def _find(
        self, channel: discord.TextChannel | discord.VoiceChannel | discord.ForumChannel
    ) -> None:
        try:
            listed = await channel.webhooks()
            ours = (each for each in listed if each.token and each.user == channel.guild.me)
            self._known[channel.id] = next(ours, None) or await channel.create_webhook(name=_NAME)
        except discord.HTTPException as error:  # As when the channel has all that it may.
            if error.status >= 500:
                raise


def in_thread(place: Place) -> dict[str, Any]:
    return {"thread": discord.Object(place.id)} if place.parent_id else {}


def posing_as(player: Player) -> dict[str, Any]:
    name = _REFUSED_IN_A_NAME.sub(lambda word: word[0][0] + _HAIR_SPACE + word[0][1:], player.name)
    return {"username": name[:_LONGEST_NAME], "avatar_url": player.avatar or None}


def posed_as(message: discord.Message) -> str:
    return message.author.name.replace(_HAIR_SPACE, "")


def _home_of(place: Place) -> int:
    return place.parent_id or place.id
