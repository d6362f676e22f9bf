"""One reply. Preparing it changes nothing in the conversation; committing it happens once."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from familiar_engine.context.last_context import LastContext
from familiar_engine.context.prompt import Prompter
from familiar_engine.context.window import Window
from familiar_engine.conversation.delivery import tidy_reply
from familiar_engine.conversation.draft import Draft
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.conversation.record import Recorder
from familiar_engine.domain.calls import PromptMessage
from familiar_engine.domain.chat import Place, Room, Turn, TurnState
from familiar_engine.domain.errors import DeliveryError, FamiliarError
from familiar_engine.domain.events import DraftChanged, Events
from familiar_engine.domain.ports import Clock, Outlet, Reply
from familiar_engine.providers.models import Models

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
    _early: dict[Room, Draft] = field(default_factory=dict)

    def begin_early(self, due: list[Turn], latest: list[Turn]) -> Draft:
        """The next reply there carries on from it, if nothing has changed. The caller closes it."""
        draft = self._early[due[0].room] = self._draft(self.prompter.window(due, latest))
        return draft

    def distrust_early(self) -> None:
        self._early.clear()

    async def reply(
        self, place: Place, outlet: Outlet, due: list[Turn], latest: list[Turn]
    ) -> None:
        """Answers as much of `due` as fits one prompt, or else marks it failed with the cause."""
        window = self.prompter.window(due, latest)
        early = self._early.pop(window.room, None)
        draft = early if early and early.serves(window) else self._draft(window)
        reply = Reply(place, window.answers, partial(self._commit, draft), draft)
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
                await draft.close()
                self.events.publish(DraftChanged(place.id))
        if failure and not reply.delivered:
            await self._give_up(place, outlet, window.due, failure)

    async def warm_up(self, place_id: int, thread: str) -> None:
        """Readies the model for a conversation there."""
        opening = self.prompter.opening(Room(place_id, thread))
        await self.models.warm_up([opening, PromptMessage("user", "Hello.")])

    def _draft(self, window: Window) -> Draft:
        return Draft(window, self.prompter, self.models, self._tidy)

    def _tidy(self, text: str) -> str:
        return self.files.secrets.redact(tidy_reply(text, self.files.persona.name))

    async def _commit(self, draft: Draft, on_text: Callable[[str], None]) -> str:
        place_id, publish = draft.window.room.place_id, self.events.publish
        draft.on_delay = lambda why: publish(DraftChanged(place_id, status=why))
        draft.follow(on_text)
        draft.follow(lambda text: publish(DraftChanged(place_id, self._tidy(text), "thinking")))
        prompt = await draft.prompt
        # Written while the model works, and so on disk by the time the reply is seen.
        recording = asyncio.create_task(self.last_context.record(prompt))
        try:
            text = (await draft.answer).text
        finally:
            await recording
        text = await draft.passes.recast(text)
        if len(draft.passes.account) > len(prompt.passes):
            await self.last_context.record(replace(prompt, passes=tuple(draft.passes.account)))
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
