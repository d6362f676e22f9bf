"""Which of a room's turns the model sees, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass

from familiar_engine.domain.calls import estimate_tokens
from familiar_engine.domain.chat import Room, Turn, TurnState

_NOT_YET = (TurnState.DUE, TurnState.ARRIVED, TurnState.HELD)


@dataclass(frozen=True, slots=True)
class Window:
    """`turns` end with those being answered. `passed_over` were recent enough, but did not fit."""

    turns: tuple[Turn, ...]
    passed_over: tuple[Turn, ...] = ()

    @property
    def room(self) -> Room:
        return self.turns[-1].room

    @property
    def due(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.state is TurnState.DUE]

    @property
    def answers(self) -> list[Turn]:
        """A message that failed earlier is in this prompt, so this reply answers it too."""
        return [turn for turn in self.turns if turn.state in (TurnState.DUE, TurnState.FAILED)]

    def without_first(self, count: int) -> "Window":
        return Window(self.turns[count:], self.passed_over + self.turns[:count])

    def as_stored(self, answers: Sequence[Turn]) -> "Window":
        """With the stored turns in place of those that were only foreseen."""
        kept = [turn for turn in self.turns if turn not in self.answers]
        return Window((*kept, *answers), self.passed_over)


def choose_window(due: Sequence[Turn], latest: Sequence[Turn], size: int, tokens: int) -> Window:
    """The turns that are due, and as many of the latest as fit beside them.

    A turn that is due and does not fit gets the next reply. The first is never left out.
    """
    earlier = [turn for turn in reversed(latest) if turn.state not in _NOT_YET]
    candidates = [*due, *earlier][:size]
    chosen: list[Turn] = []
    for turn in candidates:
        tokens -= estimate_tokens(turn.text)
        if tokens < 0 and chosen:
            break
        chosen.append(turn)
    last_reply = max((turn.order for turn in chosen if not turn.author), default=(0, 0))

    def position(turn: Turn) -> tuple[bool, tuple[int, int]]:
        # What arrived while the last reply was being written belongs after that reply.
        return turn.state is TurnState.DUE or turn.order > last_reply, turn.order

    passed_over = candidates[max(len(chosen), len(due)) :]
    return Window(tuple(sorted(chosen, key=position)), tuple(reversed(passed_over)))


class SteadyStart:
    """Moves the start of a window in strides, not at every turn.

    An embedded model rereads everything after the first change in its prompt, which is slow.
    """

    def __init__(self) -> None:
        self._first_ids: dict[Room, int] = {}

    def trim(self, window: Window) -> Window:
        ids = [turn.id for turn in window.turns]
        first_id = self._first_ids.get(window.room, ids[0])
        start = ids.index(first_id) if first_id in ids else len(ids) // 2
        start = min(start, ids.index(window.due[0].id))
        self._first_ids[window.room] = ids[start]
        return window.without_first(start)
