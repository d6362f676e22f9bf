"""Aims discord.py at a stand-in, which may be running in another process."""

import ssl
from contextlib import ExitStack
from unittest.mock import patch

from aiohttp import ClientSession
from discord import Asset
from discord.gateway import DiscordWebSocket
from discord.http import HTTPClient, Route
from yarl import URL

API_PATH = "/api/v10"
CDN_PATH = "/cdn"
GATEWAY_PATH = "/gateway"
AUTHORITY_PATH = "/voice-authority.pem"


def gateway_url(url):
    return URL(url).with_scheme("ws").with_path(GATEWAY_PATH)


def point_discord_py_at(url):
    """Takes effect at once. Close the result, or use it in a `with`, to undo it."""
    url = str(url).rstrip("/")
    patches = ExitStack()
    # The webhook adapter builds its addresses from this same Route class.
    patches.enter_context(patch.object(Route, "BASE", url + API_PATH))
    patches.enter_context(patch.object(Asset, "BASE", url + CDN_PATH))
    patches.enter_context(patch.object(DiscordWebSocket, "DEFAULT_GATEWAY", gateway_url(url)))
    patches.enter_context(patch.object(HTTPClient, "ws_connect", _trusting_voice_server_of(url)))
    return patches


def _trusting_voice_server_of(url, plain_connect=HTTPClient.ws_connect):
    """Voice is always wss, so a client first learns who signed the stand-in's certificate."""

    async def ws_connect(http, address, **options):
        if address.startswith("wss://"):
            async with ClientSession() as session, session.get(url + AUTHORITY_PATH) as response:
                http.connector._ssl = ssl.create_default_context(cadata=await response.text())
        return await plain_connect(http, address, **options)

    return ws_connect
