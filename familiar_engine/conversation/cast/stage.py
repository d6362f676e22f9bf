"""The sheets' say at the gate: who answers a message, after what wait, and who follows on."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from familiar_engine.cast.cast import Cast
from familiar_engine.cast.entity import FAMILIAR, Entity
from familiar_engine.conversation.cast.director import PROMPTER, Director
from familiar_engine.conversation.cast.reading import Casting, Reading
from familiar_engine.conversation.gate import Verdict
from familiar_engine.conversation.inbox import Inbox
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
from familiar_engine.domain.errors import NotAllowedError
from familiar_engine.domain.events import Event, TurnRecorded
from familiar_engine.domain.tasks import Tasks
from familiar_engine.facts import MAX_HISTORY, Outcome, Situation
from familiar_engine.facts.directives import MAX_RETRY_MS
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.rhythm.routes import Routing

_MOST_RETRIES = 20
_TURNS_READ = 20
_CALLED_EARLIER = "called before its $retry"
_UNANSWERED = (TurnState.DUE, TurnState.HELD, TurnState.FAILED)
# These say that the familiar is meant only because nobody else was named.
_BY_DEFAULT = (Address.DIRECT, Address.ALONE, Address.FOLLOW_UP, Address.INTERRUPTION)


class Stage:
    def __init__(self, parts: MemoryParts, cast: Cast, director: Director, inbox: Inbox) -> None:
        self._parts = parts
        self._cast = cast
        self._director = director
        self._inbox = inbox
        self._tasks = Tasks()
        self._retries: dict[Room, tuple[asyncio.Task[None], Mapping[int, Address | None]]] = {}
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
        casting = Casting(())
        if turn.id != MAX_ID and (waiting := self._retries.pop(turn.room, None)):
            waiting[0].cancel()
            casting = Casting((), called=waiting[1])
        return await self._judge(turn, own, casting)

    async def trigger(self, entity: Entity, place: Place, caller: Caller, verb: str = "") -> None:
        """It answers whatever its sheet says. Whether the caller may ask is decided above."""
        if not Routing.of(self._parts.profile).reaches(place) and place.id:
            raise NotAllowedError("I am not listening here. Ask with /subscribe-text.")
        self._chained.pop(Room(place.id), None)
        text, now = f"*{verb or 'turns to'} {entity.name}*", self._parts.clock.now()
        self._inbox.gate.count_request(caller, now)
        # As the caller's own message, so that it goes when they are forgotten.
        message = Message(place, caller.author, text, now, role_ids=caller.role_ids)
        await self._cue(message, Casting((entity.id,), verb=verb))

    async def close(self) -> None:
        await self._tasks.cancel()

    async def _judge(
        self, turn: Turn, own: Verdict | None, casting: Casting, passes: int = 0
    ) -> Verdict | None:
        """On a later pass, `casting.ids` are those who asked for it."""
        reading = await self._read(turn, casting)
        own = own or _if_called_earlier(casting)
        reasons: dict[int, str] = {}
        waits: dict[int, int] = {}
        called: dict[int, Address | None] = {}
        for entity in reversed(reading.present):  # The familiar gives way to whoever is named.
            if passes and entity.id not in casting.ids:
                continue
            situation, outcome = reading.of(entity)
            answers, why = outcome.decide(situation)
            is_called = entity.id in casting.called
            if entity.id == FAMILIAR:
                if not is_called and _is_for_another(turn, reading, bool(reasons or called)):
                    own = self._inbox.gate.if_named(turn.text)
                is_called = bool(own and own.state is TurnState.DUE)
            if outcome.failure:
                why = f"its sheet fails at line {outcome.failure.line}"
            if not reading.may_be_used(entity, outcome):
                answers, why = False, "its sheet shuts them out"
            elif outcome.retry_ms is not None:
                waits[entity.id] = outcome.retry_ms
                if is_called or (entity.id != FAMILIAR and _calls_on(situation, outcome)):
                    called[entity.id] = reading.address_to(entity)
            elif not _has_a_say(outcome):
                if entity.id == FAMILIAR:
                    continue
                if is_called and not answers:
                    answers, why = True, _CALLED_EARLIER
            if entity.id == FAMILIAR:
                own = Verdict(TurnState.DUE if answers else TurnState.HEARD, why)
            elif answers:
                reasons[entity.id] = f"{entity.label}: {why}"
        if waits and turn.id != MAX_ID and passes < _MOST_RETRIES:
            again = replace(casting, ids=tuple(waits), called=called)
            retry = self._retry(turn, again, min(waits.values()), passes + 1)
            self._retries[turn.room] = self._tasks.start(retry, "A $retry"), called
        if own and own.state is TurnState.DUE:
            reasons[FAMILIAR] = own.reason
        if reasons or not passes:
            self._assign(turn, replace(casting, ids=tuple(reversed(reasons)) or (FAMILIAR,)))
        if not reasons:
            return own or (Verdict(TurnState.HEARD, "waiting on a $retry") if waits else None)
        return Verdict(TurnState.DUE, "; ".join(reversed(reasons.values())))

    def _assign(self, turn: Turn, casting: Casting) -> None:
        """Those who were cast before a `$retry` ran out, and have yet to answer, stay cast."""
        if turn.id != MAX_ID and turn.state in _UNANSWERED:
            casting = replace(casting, ids=(*self._director.assigned(turn), *casting.ids))
        self._director.assign(turn, casting)

    async def _retry(self, turn: Turn, casting: Casting, wait_ms: int, passes: int) -> None:
        casting = replace(casting, retry_ms=casting.retry_ms + wait_ms)
        if casting.retry_ms > MAX_RETRY_MS:
            return
        await self._parts.clock.sleep(wait_ms / 1000)
        async with self._inbox.floor.speaking(turn.room):
            self._retries.pop(turn.room, None)
            stored = await self._parts.history.turns.by_ids([turn.id])  # It may have been erased.
            for turn in self._inbox.floor.as_arrived(stored):
                verdict = await self._judge(turn, None, casting, passes)
                if verdict and (verdict.state is TurnState.DUE or turn.state is TurnState.HEARD):
                    await self._inbox.settle([turn], verdict.state, verdict.reason)

    async def _read(self, turn: Turn, casting: Casting) -> Reading:
        place = self._parts.history.places.known[turn.place_id]
        present = (self._cast.familiar, *self._cast.bound_in(place))
        count = MAX_HISTORY if any(each.sheet.reads_history for each in present) else _TURNS_READ
        latest = await self._parts.history.turns.latest_in(turn.room, count)
        earlier = self._inbox.floor.as_arrived(each for each in latest if each.order < turn.order)
        return Reading(self._parts, self._cast, [*earlier, turn], casting)

    def _notice_reply(self, event: Event) -> None:
        if isinstance(event, TurnRecorded) and event.turn.state is TurnState.DELIVERED:
            reply, known = event.turn, self._parts.history.places.known
            if reply.thread != SPOKEN and self._cast.bound_in(known[reply.place_id]):
                sharing = self._director.sharing_a_passage(reply.room)
                self._tasks.start(self._follow_on(reply, sharing), "Letting the cast follow on")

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
        if following:
            self._chained[reply.room] += 1
            text = f"({', '.join(each.name for each in following)} may answer that)"
            now = self._parts.clock.now()
            message = Message(reading.place, PROMPTER, text, now, thread=reply.thread)
            await self._cue(message, Casting(tuple(each.id for each in following)))

    async def _cue(self, message: Message, casting: Casting) -> None:
        await self._inbox.receive(
            replace(message, address=Address.CUE),
            on_stored=lambda turn: self._director.assign(turn, casting),
        )


def _if_called_earlier(casting: Casting) -> Verdict | None:
    if FAMILIAR not in casting.called:
        return None
    return Verdict(TurnState.DUE, str(casting.called[FAMILIAR] or _CALLED_EARLIER))


def _calls_on(situation: Situation, outcome: Outcome) -> bool:
    """Whether it would answer, but for its directives."""
    return replace(outcome, retry_ms=None, respond=None).decide(situation).answers


def _has_a_say(outcome: Outcome) -> bool:
    return bool(outcome.failure or outcome.keyword_match) or outcome.respond is not None


def _is_for_another(turn: Turn, reading: Reading, another_answers: bool) -> bool:
    """Whether what seemed to single out the familiar was meant for one of its cast."""
    if not (message := turn.arrived_as):
        return False
    if message.address is Address.REPLY:
        return any(message.replied_to == each.name for each in reading.present[1:])
    return another_answers and message.address in _BY_DEFAULT
