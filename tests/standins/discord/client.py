"""Aims discord.py at a stand-in, which may be running in another process."""

from contextlib import ExitStack
from unittest.mock import patch

from discord import Asset
from discord.gateway import DiscordWebSocket
from discord.http import Route
from yarl import URL

API_PATH = "/api/v10"
CDN_PATH = "/cdn"
GATEWAY_PATH = "/gateway"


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
    return patches
