"""What routes and wake triggers make of a message as it arrives."""

from dataclasses import replace

from familiar_engine.config.rhythm_settings import NEW_THREAD
from familiar_engine.conversation.gate import Gate, Verdict
from familiar_engine.conversation.rhythm.reach import cue_kind
from familiar_engine.domain.chat import SPOKEN, Address, Message, TurnState
from familiar_engine.rhythm.pacing import Pacing
from familiar_engine.rhythm.parts import RhythmParts
from familiar_engine.rhythm.routes import Routing, thread_of
from familiar_engine.rhythm.sleep import Sleep


class Arrivals:
    def __init__(self, parts: RhythmParts, gate: Gate, sleep: Sleep, pacing: Pacing) -> None:
        self._parts = parts
        self._gate = gate
        self._sleep = sleep
        self._pacing = pacing

    async def sort(self, message: Message) -> Message:
        """Before it is stored."""
        route = Routing.of(self._parts.profile).route_of(message)
        if route.thread:
            message = replace(message, thread=thread_of(route.thread, message.author))
        if route.mode == "all" and not message.address:
            message = replace(message, address=Address.ROUTE)
        if route.interrupt is not None:
            message = replace(message, interrupts=route.interrupt)
        # The cast's follow-on belongs to the scene that it answers.
        if message.thread == NEW_THREAD and (message.author.is_person or cue_kind(message)):
            await self._parts.history.scenes.begin_in(message.room)
        return message

    async def check(self, message: Message) -> Verdict | None:
        """One of the gate's checks."""
        if kind := cue_kind(message):
            return Verdict(TurnState.DUE, f"its {kind} is due")
        if message.thread == SPOKEN:
            return None
        if self._sleep.is_asleep and self._sleep.is_roused_by(message):
            self._sleep.rouse(message.place.id)
            self._parts.announce()
        route = Routing.of(self._parts.profile).route_of(message)
        if route.batch_debounce_s:
            self._pacing.gather(message, route)
            if not message.address:  # It may have ended the batch, and will not be held itself.
                self._parts.announce()
        is_addressed = message.address or self._gate.name_in(message.text)
        if route.mode == "mention" and not is_addressed:
            return Verdict(TurnState.HEARD, "its route answers only when it is addressed")
        return None
