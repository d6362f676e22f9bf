"""The sheets' say at the gate: who answers a message, after what wait, and who follows on."""

from collections import Counter
from dataclasses import replace
from functools import partial

from familiar_engine.cast.cast import Cast
from familiar_engine.cast.entity import FAMILIAR, Entity
from familiar_engine.conversation.cast.director import PROMPTER, Director
from familiar_engine.conversation.cast.reading import Casting, Reading
from familiar_engine.conversation.cast.retries import Retries
from familiar_engine.conversation.cast.roll_call import RollCall
from familiar_engine.conversation.delivery.outlets import at_the_keyboard
from familiar_engine.conversation.gate import Verdict
from familiar_engine.conversation.inbox import Inbox
from familiar_engine.conversation.permissions import is_operator, require_listening
from familiar_engine.domain.chat import (
    MAX_ID,
    SPOKEN,
    Address,
    Caller,
    Message,
    Place,
    Room,
    Turn,
    TurnState,
)
from familiar_engine.domain.events import Event, TurnRecorded
from familiar_engine.facts import MAX_HISTORY
from familiar_engine.memory.parts import MemoryParts

_TURNS_READ = 20
_UNANSWERED = (TurnState.DUE, TurnState.HELD, TurnState.FAILED)


class Stage:
    def __init__(self, parts: MemoryParts, cast: Cast, director: Director, inbox: Inbox) -> None:
        self._parts = parts
        self._cast = cast
        self._director = director
        self._inbox = inbox
        self._retries = Retries(inbox.floor, parts.clock)
        self._chained: Counter[Room] = Counter()
        parts.events.listen(self._notice_reply)

    async def judge(self, turn: Turn, message: Message, own: Verdict | None) -> Verdict | None:
        """`own` is what the familiar would do if there were no sheets."""
        if message.address is Address.CUE:
            return own
        if not message.from_bot:
            self._chained.pop(turn.room, None)
        if not self._director.has_sheets_in(message.place):
            return own
        reading = await self._read(turn, Casting(()))
        if turn.id != MAX_ID and (called := self._retries.end(turn.room, reading.is_open_to_them)):
            reading = replace(reading, casting=Casting((), called=called))
        return self._judge(reading, own)

    async def trigger(self, entity: Entity, place: Place, caller: Caller, verb: str = "") -> None:
        """It answers whatever its sheet says. Whether the caller may ask is decided above."""
        require_listening(self._parts.profile, self._parts.history.places, place)
        self._chained.pop(Room(place.id), None)
        text, now = f"*{verb or 'turns to'} {entity.name}*", self._parts.clock.now()
        self._inbox.gate.flooding.count_request(caller, now)
        # As the caller's own message, so that it goes when they are forgotten.
        message = Message(place, caller.author, text, now, role_ids=caller.role_ids)
        message = replace(message, from_operator=is_operator(self._parts.profile, caller))
        await self._cue(message, Casting((entity.id,), verb=verb))

    async def close(self) -> None:
        await self._retries.close()

    def _judge(self, reading: Reading, own: Verdict | None) -> Verdict | None:
        turn, casting = reading.turns[-1], reading.casting
        roll = RollCall(reading, own, self._inbox.gate.if_named)
        if roll.waits_ms and turn.id != MAX_ID:
            waiting = replace(casting, ids=tuple(roll.waits_ms), called=roll.called)
            wait_ms = min(roll.waits_ms.values())
            self._retries.begin(turn.room, waiting, wait_ms, partial(self._judge_again, turn.id))
        if roll.reasons or not casting.passes:
            self._assign(turn, replace(casting, ids=tuple(roll.reasons) or (FAMILIAR,)))
        return roll.verdict

    def _assign(self, turn: Turn, casting: Casting) -> None:
        """Those who were cast before a `$retry` ran out, and have yet to answer, stay cast."""
        if turn.id != MAX_ID and turn.state in _UNANSWERED:
            casting = replace(casting, ids=(*self._director.assigned(turn), *casting.ids))
        self._director.assign(turn, casting)

    async def _judge_again(self, turn_id: int, casting: Casting) -> None:
        stored = await self._parts.history.turns.by_ids([turn_id])  # It may have been erased.
        for turn in self._inbox.recorder.as_arrived(stored):
            verdict = self._judge(await self._read(turn, casting), None)
            if verdict and (verdict.state is TurnState.DUE or turn.state is TurnState.HEARD):
                await self._inbox.settle([turn], verdict.state, verdict.reason)

    async def _read(self, turn: Turn, casting: Casting) -> Reading:
        place = self._parts.history.places.known[turn.place_id]
        present = (self._cast.familiar, *self._cast.bound_in(place))
        count = MAX_HISTORY if any(each.sheet.reads_history for each in present) else _TURNS_READ
        latest = await self._parts.history.turns.latest_in(turn.room, count)
        earlier = self._inbox.recorder.as_arrived(
            each for each in latest if each.order < turn.order
        )
        return Reading(self._parts, self._cast, [*earlier, turn], casting)

    def _notice_reply(self, event: Event) -> None:
        if isinstance(event, TurnRecorded) and event.turn.state is TurnState.DELIVERED:
            reply, known = event.turn, self._parts.history.places.known
            if reply.thread != SPOKEN and self._cast.bound_in(known[reply.place_id]):
                sharing = self._director.sharing_a_passage(reply.room)
                self._inbox.floor.follow_up(self._follow_on(reply, sharing), "Following on")

    async def _follow_on(self, reply: Turn, sharing: tuple[int, ...]) -> None:
        """Those who did not speak in a reply may answer it."""
        if self._chained[reply.room] >= self._parts.profile.settings.cast.max_chain:
            return
        reading = await self._read(reply, Casting())
        spoke, following = reading.speakers_of(reply), []
        for entity in reading.present:
            situation, outcome = reading.of(entity)
            has_spoken = entity.name in spoke or entity.id in sharing
            is_called = not has_spoken and outcome.decide(situation).answers
            if is_called and reading.may_be_used(entity, outcome):
                following.append(entity)
        if following and (stored := await self._parts.history.turns.by_ids([reply.id])):
            self._chained[reply.room] += 1
            text = f"({', '.join(each.name for each in following)} may answer that)"
            now = self._parts.clock.now()
            author = PROMPTER if stored[0].platform_id else at_the_keyboard(PROMPTER)
            message = Message(reading.place, author, text, now, thread=reply.thread)
            await self._cue(message, Casting(tuple(each.id for each in following)))

    async def _cue(self, message: Message, casting: Casting) -> None:
        await self._inbox.receive(
            replace(message, address=Address.CUE),
            on_stored=lambda turn: self._director.assign(turn, casting),
        )
