"""Taking back the last reply, asking for another, and starting a new scene."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from familiar_engine.conversation.cast.director import is_prompted
from familiar_engine.conversation.inbox import Inbox
from familiar_engine.conversation.permissions import require_listening, require_steward
from familiar_engine.conversation.tools.undoing import Undoing
from familiar_engine.domain.chat import SPOKEN, Caller, Place, Turn, TurnState
from familiar_engine.domain.errors import NotAllowedError
from familiar_engine.domain.events import TurnsRevised
from familiar_engine.domain.proxied import account_id_of
from familiar_engine.memory.mind import Mind
from familiar_engine.store.takes import Take, Takes

_ASKED_AGAIN = "asked for a second take"
_LOOK_BACK = 50


class SecondTakes:
    """With no `caller`, it is the operator at the panel who asks."""

    def __init__(
        self,
        inbox: Inbox,
        mind: Mind,
        undoing: Undoing,
        retract: Callable[[Place, Sequence[str]], Awaitable[None]],
    ) -> None:
        self._undoing = undoing
        self._profile = mind.parts.profile
        self._retract = retract
        self._inbox = inbox
        self._mind = mind
        self._takes = Takes(mind.parts.history.connection)
        self._one_at_a_time = asyncio.Lock()

    async def undo(self, place: Place, caller: Caller | None = None) -> None:
        async with self._one_at_a_time:
            take = await self._last(place, caller)
            await self._withdraw(place, take, TurnState.HEARD, "its reply was taken back")

    async def regenerate(self, place: Place, caller: Caller | None = None) -> None:
        if caller:
            require_listening(self._profile, self._mind.parts.history.places, place)
        async with self._one_at_a_time:
            if await self._try_again(place, caller):
                return
            take = await self._last(place, caller)
            if not take.answered or take.reply.thread == SPOKEN:
                raise NotAllowedError(
                    "That reply answered no typed message. It can only be undone."
                )
            self._count(caller)
            await self._withdraw(place, take, TurnState.DUE, _ASKED_AGAIN)

    async def new_scene(self, place: Place, caller: Caller | None = None) -> None:
        """What was said before leaves the window. It can still be recalled."""
        if caller and place.server_id is not None:
            require_steward(self._profile, caller, place)
        await self._inbox.hush(place.id, "a new scene began")
        await self._mind.parts.history.scenes.begin(place.id)
        self._mind.parts.events.publish(TurnsRevised(frozenset({place.id})))

    async def _try_again(self, place: Place, caller: Caller | None) -> bool:
        """After a failure it is that answer which is wanted, and the one before is to stay."""
        take, turns = await self._takes.last(place.id), self._mind.parts.history.turns
        # A message that came while the last reply was being written stands before that reply.
        dealt_with = take and (take.answered or [take.reply])[-1].order
        failed = [
            turn
            for turn in await turns.in_state(place.id, TurnState.FAILED)
            if turn.thread != SPOKEN and (not dealt_with or turn.order > dealt_with)
        ]
        if not (failed and await self._has_a_say(place, caller, failed)):
            return False
        self._count(caller)
        await self._inbox.settle(failed, TurnState.DUE, _ASKED_AGAIN)
        return True

    def _count(self, caller: Caller | None) -> None:
        if caller:
            self._inbox.gate.flooding.count_request(caller, self._mind.parts.clock.now())

    async def _last(self, place: Place, caller: Caller | None) -> Take:
        """A reply that is partly posted is the last that people see, so it ends here."""
        floor = self._inbox.floor
        for room in floor.rooms_in([place.id]):
            if reply := floor.partly_posted(room):
                await self._require_a_say(place, caller, reply.answers)
                await floor.stop([room])
                floor.wake(room)
        due = await self._mind.parts.history.turns.in_state(place.id, TurnState.DUE)
        if any(turn.reason == _ASKED_AGAIN for turn in due):
            raise NotAllowedError("Another take is on its way. Wait for it.")
        if not (take := await self._takes.last(place.id)):
            raise NotAllowedError("There is no reply here to take back.")
        await self._require_a_say(place, caller, take.answered)
        return take

    async def _require_a_say(
        self, place: Place, caller: Caller | None, answered: Sequence[Turn]
    ) -> None:
        if not await self._has_a_say(place, caller, answered):
            raise NotAllowedError(
                "Only someone whom it answered, or who manages this channel, can do that."
            )

    async def _has_a_say(
        self, place: Place, caller: Caller | None, answered: Sequence[Turn]
    ) -> bool:
        if answered and is_prompted(answered[-1]):  # It is theirs who set the cast talking.
            latest = await self._mind.parts.history.turns.latest_in(answered[-1].room, _LOOK_BACK)
            asked = [t for t in latest if t.state is TurnState.ANSWERED and not is_prompted(t)]
            answered = [*asked[-1:], *answered]
        if caller and not any(_is_by(caller, turn) for turn in answered):
            try:
                require_steward(self._profile, caller, place)
            except NotAllowedError:
                return False
        return True

    async def _withdraw(self, place: Place, take: Take, state: TurnState, reason: str) -> None:
        async with self._inbox.floor.paused([place.id]):
            due = await self._mind.parts.history.turns.in_state(place.id, TurnState.DUE)
            following = [turn for turn in due if is_prompted(turn)]
            await self._inbox.settle(following, TurnState.HEARD, "what it followed was taken back")
            await self._undoing.answers_to(take.answered)
            await self._mind.erasure.withdraw([take.reply])
            await self._inbox.settle(take.answered, state, reason)
            await self._retract(place, take.platform_ids)


def _is_by(caller: Caller, turn: Turn) -> bool:
    """Under their own name, or through a proxy."""
    account = turn.author and (turn.author.platform, account_id_of(turn.author))
    return account == (caller.author.platform, caller.author.user_id)
