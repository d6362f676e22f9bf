"""How a connection to Twitch ends."""

from familiar_engine.domain.errors import FamiliarError

EXPIRED = (
    "Twitch refused the token: it has expired or was withdrawn. "
    "Make a new one under Twitch in the panel's set-up."
)


class RefusedError(FamiliarError):
    """Another try would be refused too."""


class LostError(Exception):
    """Another try may work."""
