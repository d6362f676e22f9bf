"""Why a voice connection ended, and whether another may be tried."""

from familiar_engine.domain.errors import FamiliarError


class LineLostError(Exception):
    """Joining again may help. The message is a clause in plain words."""


class ServerMovedError(LineLostError):
    """We are still in the channel, and Discord names another voice server for it."""


class DismissedError(FamiliarError):
    """The voice server sent us away. Only the main gateway can say whether that is a move."""


REMOVED = "The bot was disconnected from the voice channel."
_DISMISSALS = {4014: REMOVED, 4022: "Discord ended the call."}
_REFUSALS = {
    4017: "Discord refused the call's end-to-end encryption. Update Familiar.",
    4021: "Discord is limiting the bot's voice connections. Wait a few minutes, then try again.",
}


def ending_for(close_code: int | None) -> Exception:
    if close_code in _DISMISSALS:
        return DismissedError(_DISMISSALS[close_code])
    if close_code in _REFUSALS:
        return FamiliarError(_REFUSALS[close_code])
    return LineLostError(f"the voice server hung up (code {close_code})")
