"""A route's batches and its limit on replies. Both start afresh with the process."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from familiar_engine.config.rhythm_settings import Route
from familiar_engine.domain.chat import SPOKEN, Message, Room, Turn
from familiar_engine.domain.events import Event, TurnRecorded
from familiar_engine.rhythm.parts import RhythmParts

BATCHING = "gathering a batch"
RATE_LIMITED = "at its route's rate limit"
_BATCH_SIZE = 50
_MOST_REPLIES_COUNTED = 1000


@dataclass(slots=True)
class _Batch:
    latest_end: datetime
    ends_at: datetime
    messages: list[Message] = field(default_factory=list)


class Pacing:
    def __init__(self, parts: RhythmParts) -> None:
        self._parts = parts
        self._batches: dict[Room, _Batch] = {}
        self._replies: defaultdict[int, deque[datetime]] = defaultdict(
            lambda: deque(maxlen=_MOST_REPLIES_COUNTED)
        )
        parts.events.listen(self._count_reply)

    def gather(self, message: Message, route: Route) -> None:
        now = self._parts.now
        self._batches = {room: each for room, each in self._batches.items() if each.ends_at > now}
        latest_end = now + timedelta(seconds=route.batch_max_wait_s)
        batch = self._batches.setdefault(message.room, _Batch(latest_end, latest_end))
        batch.messages.append(message)
        text = message.text.casefold()
        is_whole = len(batch.messages) >= _BATCH_SIZE or any(
            trigger.casefold() in text for trigger in route.batch_triggers
        )
        quiet = timedelta(seconds=0 if is_whole else route.batch_debounce_s)
        batch.ends_at = min(now + quiet, batch.latest_end)

    def wait_of(self, turn: Turn, route: Route) -> tuple[str, datetime] | None:
        """Why the turn must wait, and until when."""
        now, batch = self._parts.now, self._batches.get(turn.room)
        is_gathering = route.batch_debounce_s and batch and batch.ends_at > now
        if batch and is_gathering and any(each is turn.arrived_as for each in batch.messages):
            return BATCHING, batch.ends_at
        if (
            route.rate_limit_max
            and len(replies := self._replies[turn.place_id]) >= route.rate_limit_max
        ):
            window = timedelta(minutes=route.rate_limit_window_minutes)
            if (free_at := replies[-route.rate_limit_max] + window) > now:
                return RATE_LIMITED, free_at
        return None

    def _count_reply(self, event: Event) -> None:
        if (
            isinstance(event, TurnRecorded)
            and not event.turn.author
            and event.turn.thread != SPOKEN
        ):
            self._replies[event.turn.place_id].append(self._parts.now)
