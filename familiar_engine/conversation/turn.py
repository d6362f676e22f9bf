"""One reply. Preparing it changes nothing in the conversation; committing it happens once."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from familiar_engine.context.last_context import LastContext
from familiar_engine.context.prompt import build_prompt
from familiar_engine.context.window import SteadyStart, choose_window
from familiar_engine.conversation.delivery import Delivery, tidy_reply
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.conversation.record import Recorder
from familiar_engine.domain.calls import Prompt, Slot
from familiar_engine.domain.chat import Place, Turn, TurnState
from familiar_engine.domain.errors import DeliveryError, FamiliarError
from familiar_engine.domain.events import DraftChanged, Events
from familiar_engine.domain.ports import Clock, Outlet
from familiar_engine.providers.models import Models, Request

log = logging.getLogger(__name__)

# The cause stays in the panel: it may name the operator's accounts or machines.
NOTICE = "I can't answer just now. Your message is kept, and the operator can see why."


@dataclass(frozen=True, slots=True)
class Replier:
    files: LiveFiles
    recorder: Recorder
    last_context: LastContext
    models: Models
    events: Events
    clock: Clock
    _steady_start: SteadyStart = field(default_factory=SteadyStart)

    async def reply(
        self, place: Place, outlet: Outlet, due: Sequence[Turn], latest: Sequence[Turn]
    ) -> None:
        """Answers `due`, or else marks it failed with the cause."""
        window = choose_window(due, latest, self.files.profile.settings.providers.history)
        if self.models.targets(Slot.MAIN_PROSE)[0].is_embedded:
            window = self._steady_start.trim(window)
        self.events.publish(DraftChanged(place.id, status="thinking"))
        try:
            async with outlet.typing(place):
                text = await self._prepare(place, window)
            await self._commit(place, outlet, window, text)
        except FamiliarError as error:
            await self._give_up(place, outlet, due, error)
        except Exception as error:
            log.exception("A reply in %s failed", place)
            fault = FamiliarError(f"a fault in Familiar ({type(error).__name__}); see the log")
            await self._give_up(place, outlet, due, fault)
        finally:
            self.events.publish(DraftChanged(place.id))

    async def _prepare(self, place: Place, window: Sequence[Turn]) -> str:
        persona = self.files.persona
        messages = build_prompt(self.files.profile, persona, place.id, window)
        tidy = partial(tidy_reply, name=persona.name)
        request = Request(
            Slot.MAIN_PROSE,
            messages,
            place.id,
            tidy=lambda text: self.files.secrets.redact(tidy(text)),
            on_text=lambda text: self.events.publish(DraftChanged(place.id, tidy(text), "writing")),
            on_delay=lambda why: self.events.publish(DraftChanged(place.id, status=why)),
        )
        # Written while the model works, and so on disk by the time the reply is seen.
        recording = asyncio.create_task(
            self.last_context.record(Prompt(place.id, messages, self.clock.now()))
        )
        try:
            return (await self.models.answer(request)).text
        finally:
            await recording

    async def _commit(
        self, place: Place, outlet: Outlet, window: Sequence[Turn], text: str
    ) -> None:
        # A message that failed earlier was in this prompt, so this reply answers it too.
        answers = [turn for turn in window if turn.state in (TurnState.DUE, TurnState.FAILED)]
        delivery = Delivery(text)
        reason = "stopped while sending"
        try:
            await delivery.send(outlet, place, answering=answers[-1].platform_id)
        except DeliveryError as error:
            if not delivery.delivered:
                raise
            reason = str(error)
        finally:
            if delivery.delivered:
                state, reason = (
                    (TurnState.DELIVERED, "") if delivery.is_whole else (TurnState.CUT_OFF, reason)
                )
                reply = Turn(0, place.id, None, delivery.delivered, self.clock.now(), state, reason)
                await self.recorder.reply(reply, delivery.platform_ids, answers)
                log.info("%s: reply to turn %d %s", place, answers[-1].id, state)

    async def _give_up(
        self, place: Place, outlet: Outlet, due: Sequence[Turn], error: FamiliarError
    ) -> None:
        await self.recorder.mark(due, TurnState.FAILED, str(error))
        if isinstance(error, DeliveryError):
            log.warning("A reply in %s was not delivered: %s", place, error)
            return
        with suppress(DeliveryError):
            await outlet.notify(place, NOTICE)
