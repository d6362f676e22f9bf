"""Seams in a conversation: sleep, a long pause, a compaction. Only a tail crosses one verbatim.

The window leaves out what lies before that tail, and the summariser takes it in.
"""

import logging
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta

from familiar_engine.domain.calls import estimate_tokens
from familiar_engine.domain.chat import Turn, TurnState
from familiar_engine.memory.parts import MemoryParts

log = logging.getLogger(__name__)


class Seams:
    """Turns are given oldest first, and answers are counts of them."""

    def __init__(self, parts: MemoryParts, write_memories: Callable[[], Awaitable[None]]) -> None:
        self.woke_at: Callable[[], datetime | None] = lambda: None
        self._parts = parts
        self._write_memories = write_memories

    def before_rest(self, turns: Sequence[Turn]) -> int:
        """How many came before its last sleep or long pause."""
        minutes = self._parts.profile.settings.memory.recollection.cold_reset_minutes
        long_pause = timedelta(minutes=minutes) or timedelta.max
        settled, woke_at = _settled(turns), self.woke_at()
        for count in reversed(range(1, len(turns))):
            before, after = turns[count - 1].at, turns[count].at
            if after - before >= long_pause:
                return min(count, settled)
            # What was held overnight arrived before it woke, and is answered after.
            is_new = count == settled or (woke_at and after >= woke_at)
            if woke_at and before < woke_at and is_new:
                return min(count, settled)
        return 0

    def lost_to_rest(self, turns: Sequence[Turn]) -> int:
        seed_tokens = self._parts.profile.settings.continuity.seed_tokens
        return _before_tail(turns[: self.before_rest(turns)], seed_tokens)

    def is_overfull(self, unsummarised: Sequence[Turn]) -> bool:
        most = self._parts.profile.settings.compaction.max_context_tokens
        return 0 < most <= sum(estimate_tokens(turn.text) for turn in unsummarised)

    def lost_to_compaction(self, unsummarised: Sequence[Turn]) -> int:
        """None until it has replied with the history overfull, and so has had its warning."""
        turns, settings = unsummarised[: _settled(unsummarised)], self._parts.profile.settings
        last_reply = max((at for at, turn in enumerate(turns) if not turn.author), default=0)
        if not self.is_overfull(turns[:last_reply]):
            return 0
        # A longer tail would soon be overfull again.
        tail = min(settings.continuity.seed_tokens, settings.compaction.max_context_tokens // 2)
        return min(_before_tail(turns, tail), last_reply + 1)

    async def compacted(self, turns: Sequence[Turn]) -> None:
        """For turns that a summary has just taken in."""
        await self._parts.history.scenes.cut_after(turns[-1])
        place = self._parts.history.places.known.get(turns[-1].place_id)
        log.info("%s: compacted %d turns into its summary", place, len(turns))
        await self._write_memories()


def _settled(turns: Sequence[Turn]) -> int:
    return next((at for at, turn in enumerate(turns) if turn.state is TurnState.DUE), len(turns))


def _before_tail(turns: Sequence[Turn], tokens: int) -> int:
    for count in range(len(turns), 0, -1):
        tokens -= estimate_tokens(turns[count - 1].text)
        if tokens < 0:
            return count
    return 0
