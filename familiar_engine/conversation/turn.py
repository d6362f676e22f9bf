"""One reply. Preparing it changes nothing in the conversation; committing it happens once."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from familiar_engine.context.last_context import LastContext
from familiar_engine.context.prompt import Prompter
from familiar_engine.context.window import Window
from familiar_engine.conversation.delivery import tidy_reply
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.conversation.record import Recorder
from familiar_engine.domain.calls import PromptMessage, Slot
from familiar_engine.domain.chat import Place, Room, Turn, TurnState
from familiar_engine.domain.errors import DeliveryError, FamiliarError
from familiar_engine.domain.events import DraftChanged, Events
from familiar_engine.domain.ports import Clock, Outlet, Reply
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
    prompter: Prompter

    async def reply(
        self, place: Place, outlet: Outlet, due: list[Turn], latest: list[Turn]
    ) -> None:
        """Answers as much of `due` as fits one prompt, or else marks it failed with the cause."""
        window = self.prompter.window(due, latest)
        reply = Reply(place, window.answers, partial(self._prepare, place, window))
        failure = None
        self.events.publish(DraftChanged(place.id, status="thinking"))
        try:
            await outlet.deliver(reply)
        except FamiliarError as error:
            failure = error
        except Exception as error:
            log.exception("A reply in %s failed", place)
            failure = FamiliarError(f"a fault in Familiar ({type(error).__name__}); see the log")
        finally:
            try:
                if reply.delivered:
                    await self._store(reply, str(failure or reply.shortfall))
            finally:
                self.events.publish(DraftChanged(place.id))
        if failure and not reply.delivered:
            await self._give_up(place, outlet, window.due, failure)

    async def warm_up(self, place_id: int, thread: str) -> None:
        """Readies the model for a conversation there."""
        opening = self.prompter.opening(Room(place_id, thread))
        await self.models.warm_up([opening, PromptMessage("user", "Hello.")])

    async def _prepare(self, place: Place, window: Window, on_text: Callable[[str], None]) -> str:
        passes = self.prompter.side_passes(window)
        prompt = await self.prompter.prompt(window, passes)
        tidy = partial(tidy_reply, name=self.files.persona.name)

        def show(text: str) -> None:
            on_text(text)
            self.events.publish(DraftChanged(place.id, tidy(text), "thinking"))

        request = Request(
            Slot.MAIN_PROSE,
            prompt.messages,
            place.id,
            urgent=prompt.is_spoken,
            tidy=lambda text: self.files.secrets.redact(tidy(text)),
            on_text=show,
            on_delay=lambda why: self.events.publish(DraftChanged(place.id, status=why)),
        )
        # Written while the model works, and so on disk by the time the reply is seen.
        recording = asyncio.create_task(self.last_context.record(prompt))
        try:
            text = (await self.models.answer(request)).text
        finally:
            await recording
        text = await passes.recast(text)
        if len(passes.account) > len(prompt.passes):
            await self.last_context.record(replace(prompt, passes=tuple(passes.account)))
        return text

    async def _store(self, reply: Reply, shortfall: str) -> None:
        last = reply.answers[-1]
        state = TurnState.CUT_OFF if shortfall else TurnState.DELIVERED
        turn = Turn(
            0,
            last.place_id,
            None,
            reply.delivered,
            self.clock.now(),
            state,
            shortfall,
            thread=last.thread,
        )
        await self.recorder.reply(turn, reply.platform_ids, reply.answers)
        log.info("%s: reply to turn %d %s", reply.place, last.id, state)

    async def _give_up(
        self, place: Place, outlet: Outlet, due: Sequence[Turn], error: FamiliarError
    ) -> None:
        await self.recorder.mark(due, TurnState.FAILED, str(error))
        if isinstance(error, DeliveryError):
            log.warning("A reply in %s was not delivered: %s", place, error)
            return
        with suppress(DeliveryError):
            await outlet.notify(place, NOTICE)
