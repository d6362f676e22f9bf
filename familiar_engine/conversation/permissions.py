"""Who may steer the familiar from a chat platform. Whoever is at the panel may do anything."""

from familiar_engine.config.profile import Profile
from familiar_engine.domain.chat import CONSOLE, Caller, Place
from familiar_engine.domain.errors import NotAllowedError
from familiar_engine.rhythm.routes import listens_in
from familiar_engine.store.places import Places


def is_operator(profile: Profile, caller: Caller) -> bool:
    listed = profile.settings.discord
    return (
        caller.owns_application
        or caller.author.user_id in map(str, listed.operators)
        or not caller.role_ids.isdisjoint(listed.operator_roles)
    )


def is_welcome(profile: Profile, place: Place) -> bool:
    """Whether an operator has brought the familiar into this server or DM."""
    subscriptions = profile.subscriptions
    return place.server_id in subscriptions.servers or subscriptions.covers(place)


def require_steward(profile: Profile, caller: Caller, place: Place) -> None:
    """Raises unless the caller may change this channel and read its context."""
    if is_operator(profile, caller):
        return
    if place.server_id is None:
        raise NotAllowedError("In a DM, only an operator can do that.")
    require_manager(caller)
    require_welcome(profile, caller, place)


def require_welcome(profile: Profile, caller: Caller, place: Place) -> None:
    if not is_operator(profile, caller) and not is_welcome(profile, place):
        raise NotAllowedError(
            "An operator has yet to accept this server. Ask with /subscribe-text."
        )


def require_manager(caller: Caller) -> None:
    if not caller.manages_channel:
        raise NotAllowedError("That needs the Manage Channels permission.")


def require_listening(profile: Profile, places: Places, place: Place) -> None:
    """For a command that has it speak."""
    if place.id != CONSOLE.id and not listens_in(place, profile, places):
        raise NotAllowedError("I am not listening here. Use /subscribe-text first.")
