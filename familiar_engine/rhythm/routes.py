"""Where it listens, and which route a message takes. A subscription is the plain route."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from familiar_engine.config.profile import Profile
from familiar_engine.config.rhythm_settings import Route
from familiar_engine.config.subscriptions import Subscriptions
from familiar_engine.domain.chat import SPOKEN, Author, Message, Place, PlaceKind, Standing, Turn
from familiar_engine.rhythm.patterns import names_place, names_sender
from familiar_engine.store.places import Places

PLAIN = Route.model_construct()
SHUT_OUT = frozenset({Standing.DECLINED, Standing.LEFT})


@dataclass(frozen=True, slots=True)
class Routing:
    subscriptions: Subscriptions
    routes: Sequence[Route]

    @classmethod
    def of(cls, profile: Profile) -> "Routing":
        return cls(profile.subscriptions, profile.settings.routes)

    @classmethod
    def at(cls, place: Place, profile: Profile, places: Places) -> "Routing":
        """With no routes if the place has been shut out of them, or a thread's channel has."""
        standings = map(places.standing, filter(None, (place.id, place.parent_id)))
        routes = profile.settings.routes if SHUT_OUT.isdisjoint(standings) else ()
        return cls(profile.subscriptions, routes)

    def route_of(self, message: Message) -> Route:
        """The first that matches. Calls, alarms and schedules take none."""
        if message.thread == SPOKEN or not message.author.is_person:
            return PLAIN
        return next((each for each in self.routes if _matches(each, message)), PLAIN)

    def reaches(self, place: Place) -> bool:
        """Whether it listens there, at least to some."""
        return self.subscriptions.covers(place) or bool(self._into(place))

    def lets_in(self, message: Message) -> bool:
        return self.subscriptions.covers(message.place) or any(
            _matches(each, message) for each in self._into(message.place)
        )

    def accepts_dm(self, message: Message) -> bool:
        return any(each.is_dm and _matches(each, message) for each in self.routes)

    def _into(self, place: Place) -> list[Route]:
        return [each for each in self.routes if _covers(each, place) and self._opens(each, place)]

    def _opens(self, route: Route, place: Place) -> bool:
        """A pattern opens no DM, no private thread, and no server that is not accepted."""
        if route.channel == str(place.id):
            return True
        if not route.channel or place.kind in (PlaceKind.DM, PlaceKind.PRIVATE_THREAD):
            return False
        return route.channel.isdecimal() or place.server_id in self.subscriptions.servers


def listens_in(place: Place, profile: Profile, places: Places) -> bool:
    """By a subscription, or by a route unless the place has been shut out."""
    return Routing.at(place, profile, places).reaches(place)


def as_message(turn: Turn, place: Place) -> Message:
    """As much as is still known of how someone's turn arrived."""
    assert turn.author
    return turn.arrived_as or Message(place, turn.author, turn.text, turn.at, thread=turn.thread)


def thread_of(template: str, author: Author) -> str:
    # A thread's name outlasts an erasure, so it must not spell anyone's.
    sender = hashlib.sha256(author.slug.encode()).hexdigest()[:10]
    # Every thread is within one channel already.
    return template.replace("${sender}", sender).replace("${channel}", "channel")


def _covers(route: Route, place: Place) -> bool:
    return route.is_dm in (None, place.kind is PlaceKind.DM) and (
        not route.channel or names_place(route.channel, place)
    )


def _matches(route: Route, message: Message) -> bool:
    return (
        _covers(route, message.place)
        and (not route.sender or names_sender(route.sender, message.author))
        and route.sender_kind in ("any", "bot" if message.from_bot else "human")
        and route.participants in (0, _participants(message))
    )


def _participants(message: Message) -> int:
    """Discord tells a bot how many a server has, but not who of them can read a channel."""
    return 2 if message.place.server_id is None else message.surroundings.server_members
