"""Asks each sheet in a room whether it answers one message."""

from collections.abc import Callable
from dataclasses import replace

from familiar_engine.cast.entity import FAMILIAR, Entity
from familiar_engine.conversation.cast.reading import Reading
from familiar_engine.conversation.gate import Verdict
from familiar_engine.domain.chat import Address, TurnState
from familiar_engine.facts import Decision, Outcome, Situation

_CALLED_EARLIER = "called before its $retry"
# These say that the familiar is meant only because nobody else was named.
_BY_DEFAULT = (Address.DIRECT, Address.ALONE, Address.FOLLOW_UP, Address.INTERRUPTION)


class RollCall:
    """`own` is what the familiar would do with no sheet, and `if_named` if only its name counted.

    After a `$retry`, only those who asked for it are asked again.
    """

    def __init__(
        self, reading: Reading, own: Verdict | None, if_named: Callable[[str], Verdict | None]
    ) -> None:
        # By entity: why it answers, how long it waits, and how it was called on if it waits.
        self.reasons: dict[int, str] = {}
        self.waits_ms: dict[int, int] = {}
        self.called: dict[int, Address | None] = {}
        self._reading = reading
        self._own = own
        casting = reading.casting
        asked = [each for each in reading.present if not casting.passes or each.id in casting.ids]
        for entity in asked:
            if entity.id != FAMILIAR:
                self._ask_entity(entity)
        if reading.present[0] in asked:  # Last, since it gives way to whoever is named.
            self._ask_familiar(if_named)

    @property
    def verdict(self) -> Verdict | None:
        if self.reasons:
            return Verdict(TurnState.DUE, "; ".join(self.reasons.values()))
        waiting = Verdict(TurnState.HEARD, "waiting on a $retry") if self.waits_ms else None
        return self._own or waiting

    def _ask_entity(self, entity: Entity) -> None:
        situation, outcome = self._reading.of(entity)
        usual = replace(outcome, retry_ms=None, respond=None).decide(situation)
        if entity.id in self._reading.casting.called and not usual.answers:
            usual = Decision(True, _CALLED_EARLIER)
        answers, why = self._ruling(entity, situation, outcome, usual.answers) or usual
        if answers:
            self.reasons[entity.id] = f"{entity.label}: {why}"

    def _ask_familiar(self, if_named: Callable[[str], Verdict | None]) -> None:
        reading, called = self._reading, self._reading.casting.called
        familiar = reading.present[0]
        if FAMILIAR in called:
            earlier = Verdict(TurnState.DUE, str(called[FAMILIAR] or _CALLED_EARLIER))
            self._own = self._own or earlier
        elif self._is_for_another():
            self._own = if_named(reading.turns[-1].text)
        is_called = bool(self._own and self._own.state is TurnState.DUE)
        if ruling := self._ruling(familiar, *reading.of(familiar), is_called):
            self._own = Verdict(TurnState.DUE if ruling.answers else TurnState.HEARD, ruling.reason)
        if self._own and self._own.state is TurnState.DUE:
            self.reasons = {FAMILIAR: self._own.reason} | self.reasons

    def _ruling(
        self, entity: Entity, situation: Situation, outcome: Outcome, is_called: bool
    ) -> Decision | None:
        """What its sheet says, if that has a say. Notes any `$retry`."""
        if not self._reading.may_be_used(entity, outcome):
            return Decision(False, "its sheet shuts them out")
        if outcome.failure:
            return Decision(False, f"its sheet fails at line {outcome.failure.line}")
        if outcome.retry_ms is not None:
            self.waits_ms[entity.id] = outcome.retry_ms
            if is_called:
                self.called[entity.id] = self._reading.address_to(entity)
        elif outcome.respond is None and not outcome.keyword_match:
            return None
        return outcome.decide(situation)

    def _is_for_another(self) -> bool:
        """Whether what seemed to single out the familiar was meant for one of its cast."""
        if not (message := self._reading.turns[-1].arrived_as):
            return False
        if message.address is Address.REPLY:
            return any(message.replied_to == each.name for each in self._reading.present[1:])
        return bool(self.reasons or self.called) and message.address in _BY_DEFAULT
