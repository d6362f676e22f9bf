"""Why a message must wait, and the release of those whose wait is over."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from familiar_engine.config.rhythm_settings import Route
from familiar_engine.conversation.delivery.outlets import needs_discord
from familiar_engine.conversation.gate import HAD_WAITED
from familiar_engine.conversation.inbox import Inbox
from familiar_engine.conversation.rhythm.reach import Reach, cue_kind
from familiar_engine.domain.chat import SPOKEN, Surroundings, Turn, TurnState
from familiar_engine.domain.errors import HeldError
from familiar_engine.providers.requests import Request
from familiar_engine.rhythm.pacing import RATE_LIMITED, Pacing
from familiar_engine.rhythm.parts import RhythmParts
from familiar_engine.rhythm.routes import PLAIN, Routing, as_message
from familiar_engine.rhythm.sleep import Sleep
from familiar_engine.rhythm.spend import Spend
from familiar_engine.rhythm.timetable import SCHEDULE
from familiar_engine.store.rhythm import Waiting

ASLEEP = "asleep"
AT_THE_CAP = "at the spend cap"
NO_CALL = "until the next call there"
NO_DISCORD = "until Discord is connected"


class Holds:
    def __init__(
        self,
        parts: RhythmParts,
        inbox: Inbox,
        reach: Reach,
        sleep: Sleep,
        spend: Spend,
        pacing: Pacing,
    ) -> None:
        self._parts = parts
        self._inbox = inbox
        self._reach = reach
        self._sleep = sleep
        self._spend = spend
        self._pacing = pacing
        self._waiting = Waiting(parts.history.connection)
        self._let_through: set[int] = set()

    async def held(self) -> list[Turn]:
        return self._inbox.recorder.as_arrived(await self._waiting.held())

    def why(self, turn: Turn) -> str:
        """One of the gate's holds."""
        return self._by_rhythm(turn) or self._out_of_reach(turn)

    def guard(self, request: Request) -> None:
        """Asked again as a call goes out, since others may have used up what was left."""
        if any(turn.id in self._let_through for turn in request.due):
            return
        if self._spend.is_capped and SCHEDULE not in map(cue_kind, request.due):
            raise HeldError(AT_THE_CAP)
        waits = [self._paced(turn) for turn in request.due]
        if waits and all(wait and wait[0] == RATE_LIMITED for wait in waits):
            raise HeldError(RATE_LIMITED)

    def route_of(self, turn: Turn) -> Route:
        place = self._parts.history.places.known.get(turn.place_id)
        if not (place and turn.author):
            return PLAIN
        message = as_message(turn, place)
        if not turn.arrived_as:  # As after a restart. No bot but an allowed one is ever answered.
            bots = map(str, self._parts.settings.discord.allowed_bots)
            about = Surroundings(server_members=self._reach.members_in(place))
            message = replace(message, from_bot=turn.author.user_id in bots, surroundings=about)
        return Routing.of(self._parts.profile).route_of(message)

    async def release(self) -> datetime | None:
        """Frees what it can. Returns when a route's next wait ends."""
        free, others, stale = [], [], []
        for turn in await self.held():
            why = self._inbox.gate.why_held(turn)
            if turn.thread == SPOKEN and not cue_kind(turn) and not self._is_in_call(turn):
                stale.append(turn)
            elif not why:
                free.append(turn)
            else:
                others.append((turn, why))
        waits = filter(None, (self._paced(turn) for turn, _ in others))
        look_again_at = min((until for _, until in waits), default=None)
        await self._inbox.settle(free, TurnState.DUE, HAD_WAITED)
        # These wait on, for another reason.
        await self._inbox.settle(
            [t for t, why in others if why != t.reason], TurnState.DUE, HAD_WAITED
        )
        await self._inbox.settle(stale, TurnState.HEARD, "the call ended while it was held")
        return look_again_at

    async def let_through(self, turns: Sequence[Turn]) -> None:
        """In spite of sleep, the cap and routes."""
        self._let_through.update(turn.id for turn in turns)
        await self.release()

    def forget(self, turn: Turn) -> None:
        """It has been dealt with, so a second take of it is asked about afresh."""
        self._let_through.discard(turn.id)

    def _by_rhythm(self, turn: Turn) -> str:
        if turn.id in self._let_through:
            return ""
        if turn.thread != SPOKEN and self._sleep.sleeps_through(turn.place_id):
            return ASLEEP
        if self._spend.is_capped and cue_kind(turn) != SCHEDULE:
            return AT_THE_CAP
        return wait[0] if (wait := self._paced(turn)) else ""

    def _out_of_reach(self, turn: Turn) -> str:
        if turn.thread == SPOKEN:
            return NO_CALL if cue_kind(turn) and not self._is_in_call(turn) else ""
        # What has only just arrived from Discord can go back there.
        is_late = turn.state is TurnState.HELD or cue_kind(turn)
        is_bound_there = turn.author and needs_discord(turn.author, turn.place_id)
        return NO_DISCORD if is_late and is_bound_there and not self._reach.is_on_discord() else ""

    def _is_in_call(self, turn: Turn) -> bool:
        return self._reach.call_place_id() == turn.place_id

    def _paced(self, turn: Turn) -> tuple[str, datetime] | None:
        if not self._parts.settings.routes:
            return None
        return self._pacing.wait_of(turn, self.route_of(turn))
