"""Fetches what people attach, from Discord and from nowhere else."""

import aiohttp
import discord
from yarl import URL

from familiar_engine.domain.errors import FamiliarError

_MEDIA = "https://media.discordapp.net"


class UnopenedError(FamiliarError):
    """Says why an attachment cannot be opened, in words for the model."""


async def download(address: str, most_bytes: int) -> bytes:
    """The start of the file, if it is longer."""
    try:
        url = URL(address, encoded=True)
        if url.origin() not in (URL(discord.Asset.BASE).origin(), URL(_MEDIA)):
            raise UnopenedError("it is not on Discord")
        async with (
            aiohttp.ClientSession() as session,
            session.get(url, allow_redirects=False) as response,
        ):
            if response.status != 200:
                raise UnopenedError("it could not be fetched")
            content = bytearray()
            while chunk := await response.content.read(most_bytes - len(content)):
                content += chunk
            return bytes(content)
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise UnopenedError("it could not be fetched") from error
