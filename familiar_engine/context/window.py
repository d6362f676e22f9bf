"""Which of a channel's turns the model sees, and in what order."""

from collections.abc import Sequence

from familiar_engine.config.settings import HistorySettings
from familiar_engine.domain.calls import estimate_tokens
from familiar_engine.domain.chat import Turn, TurnState


def choose_window(
    due: Sequence[Turn], latest: Sequence[Turn], limits: HistorySettings
) -> list[Turn]:
    """Every turn that is due, and as many of the latest as fit beside them."""
    chosen = {turn.id: turn for turn in due}
    tokens = sum(estimate_tokens(turn.text) for turn in due)
    for turn in reversed(latest):
        # A turn that is due but not in `due` gets the next reply.
        if turn.state in (TurnState.DUE, TurnState.ARRIVED, TurnState.HELD):
            continue
        tokens += estimate_tokens(turn.text)
        if len(chosen) >= limits.window_size or tokens > limits.window_tokens:
            break
        chosen[turn.id] = turn
    last_reply = max((turn.order for turn in chosen.values() if not turn.author), default=(0, 0))

    def position(turn: Turn) -> tuple[bool, tuple[int, int]]:
        # What arrived while the last reply was being written belongs after that reply.
        return turn.state is TurnState.DUE or turn.order > last_reply, turn.order

    return sorted(chosen.values(), key=position)


class SteadyStart:
    """Moves the start of a window in strides, not at every turn.

    An embedded model rereads everything after the first change in its prompt, which is slow.
    """

    def __init__(self) -> None:
        self._first_ids: dict[tuple[int, str], int] = {}

    def trim(self, window: list[Turn]) -> list[Turn]:
        where = window[0].place_id, window[0].thread
        ids = [turn.id for turn in window]
        first_id = self._first_ids.get(where, ids[0])
        start = ids.index(first_id) if first_id in ids else len(window) // 2
        first_due = next(i for i, turn in enumerate(window) if turn.state is TurnState.DUE)
        window = window[min(start, first_due) :]
        self._first_ids[where] = window[0].id
        return window
