"""Keeps one person from running up the bill. What they say past their share is only heard."""

from collections import OrderedDict, deque
from datetime import datetime, timedelta

from familiar_engine.config.profile import Profile
from familiar_engine.conversation.permissions import is_operator
from familiar_engine.domain import unplatformed
from familiar_engine.domain.chat import SPOKEN, Caller, Message, TurnState
from familiar_engine.domain.errors import NotAllowedError
from familiar_engine.domain.events import Event, Events, TurnRecorded

_SPANS = {"a minute": timedelta(minutes=1), "an hour": timedelta(hours=1), "a day": timedelta(1)}
# As multiples of `discord.flood_limit`. Any message may cost a side call, and an answer costs more.
MESSAGES = {"a minute": 1, "an hour": 12}
ANSWERS = {"an hour": 4, "a day": 16}


class Flooding:
    """Counts a person across all places, by when each message was sent."""

    def __init__(self, profile: Profile, events: Events) -> None:
        self._profile = profile
        self._messages = _Tally("messages", MESSAGES)
        self._answers = _Tally("answers", ANSWERS)
        events.listen(self._notice)

    def count_message(self, message: Message) -> str:
        """What its author has had too many of, if anything. Then it does not count."""
        if not self._is_limited(message):
            return ""
        who, at, limit = message.author.slug, message.sent_at, self._limit
        excess = self._messages.excess(who, at, limit) or self._answers.excess(who, at, limit)
        if not excess:
            self._messages.add(who, at)
        return excess

    def count_request(self, caller: Caller, at: datetime) -> None:
        """For a command that gets an answer without passing the gate."""
        if self._limit and not is_operator(self._profile, caller):
            if excess := self._answers.excess(caller.author.slug, at, self._limit):
                raise NotAllowedError(f"You have had {excess}. Try again later.")
            self._answers.add(caller.author.slug, at)

    @property
    def _limit(self) -> int:
        return self._profile.settings.discord.flood_limit

    def _is_limited(self, message: Message) -> bool:
        author = message.author
        is_trusted = message.from_operator or author.platform == unplatformed.PLATFORM
        return self._limit > 0 and author.is_person and message.thread != SPOKEN and not is_trusted

    def _notice(self, event: Event) -> None:
        if isinstance(event, TurnRecorded) and event.turn.state is TurnState.DUE:
            message = event.turn.arrived_as
            if message and self._is_limited(message):
                who, at = message.author.slug, message.sent_at
                if self._answers.is_after_last(who, at):  # Or else it has been counted.
                    self._answers.add(who, at)


class _Tally:
    def __init__(self, noun: str, shares: dict[str, int]) -> None:
        self._noun = noun
        self._shares = shares
        self._longest = max(_SPANS[span] for span in shares)
        self._times: OrderedDict[str, deque[datetime]] = OrderedDict()

    def excess(self, who: str, at: datetime, limit: int) -> str:
        times = self._times.get(who, ())
        for span, share in self._shares.items():
            most = share * limit
            if len(times) >= most and abs(at - times[-most]) < _SPANS[span]:
                return f"{most} {self._noun} in {span}"
        return ""

    def is_after_last(self, who: str, at: datetime) -> bool:
        return who not in self._times or at > self._times[who][-1]

    def add(self, who: str, at: datetime) -> None:
        times = self._times.setdefault(who, deque())
        self._times.move_to_end(who)
        times.append(max(at, times[-1]) if times else at)  # Discord's clock may be ahead of ours.
        while at - times[0] > self._longest:
            times.popleft()
        while at - next(iter(self._times.values()))[-1] > self._longest:
            self._times.popitem(last=False)
