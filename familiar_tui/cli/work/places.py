"""The place that --channel and --server name."""

from familiar_engine.domain.chat import Place
from familiar_engine.domain.unplatformed import place_numbered
from familiar_engine.store.history import History
from familiar_tui.cli.common import notice


def place_asked_for(history: History, channel: int, server: int | None) -> Place:
    """A known channel stays as it is known, so that its audience never widens."""
    place = history.places.known.get(channel) or place_numbered(channel, server)
    if server is not None and place.server_id != server:
        known_as = f"part of server {place.server_id}" if place.server_id else "private"
        notice(f"Channel {channel} is known as {known_as}, and stays so.")
    return place
