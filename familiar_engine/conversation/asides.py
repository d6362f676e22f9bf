"""What the operator is told beside a turn: a tool's call and result, or why it joined in.

They may quote anyone, so they are never stored, and go when anything is edited or erased.
"""

from familiar_engine.domain.chat import Turn
from familiar_engine.domain.events import AsideNoted, Event, Events, TurnsRevised
from familiar_engine.domain.recent import Recent

_MOST_TURNS = 500


class Asides:
    def __init__(self, events: Events) -> None:
        self._events = events
        self._by_turn: Recent[int, tuple[str, ...]] = Recent(_MOST_TURNS)
        events.listen(self._forget)

    def of(self, turn: Turn) -> tuple[str, ...]:
        return self._by_turn.get(turn.id, ())

    def add(self, turn: Turn, text: str) -> None:
        self._by_turn[turn.id] = (*self.of(turn), " ".join(text.split()))
        self._events.publish(AsideNoted(turn.place_id))

    def _forget(self, event: Event) -> None:
        if isinstance(event, TurnsRevised):
            self._by_turn.clear()
