"""How a connection to Twitch ends."""

from familiar_engine.domain.errors import FamiliarError


class RefusedError(FamiliarError):
    """Another try would be refused too."""


class SignedOutError(RefusedError):
    """There is no token that works, and none to be had without the streamer."""


class LostError(Exception):
    """Another try may work."""
