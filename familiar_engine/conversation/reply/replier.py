"""One reply. Preparing it changes nothing in the conversation; committing it happens once."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from familiar_engine.context.additions import Scene
from familiar_engine.conversation.recorder import Recorder
from familiar_engine.conversation.reply.draft import Draft
from familiar_engine.conversation.reply.writer import Writer
from familiar_engine.conversation.tools.undoing import Undoing
from familiar_engine.domain.calls import PromptMessage
from familiar_engine.domain.chat import SPOKEN, Place, Room, Turn, TurnState
from familiar_engine.domain.errors import ChoseSilenceError, DeliveryError, FamiliarError, HeldError
from familiar_engine.domain.events import DraftChanged, Events
from familiar_engine.domain.ports import Clock, Outlet, Reply
from familiar_engine.domain.staging import Lines

log = logging.getLogger(__name__)

# The cause stays in the panel: it may name the operator's accounts or machines.
NOTICE = "I can't answer just now. Your message is kept, and the operator can see why."


@dataclass(frozen=True, slots=True)
class Underway:
    reply: Reply
    _stopper: asyncio.Timeout

    def stop(self, why: str) -> None:
        """What was delivered is stored. If nothing was, its messages are answered afresh."""
        if not self._stopper.expired():
            self.reply.shortfall = why
            self._stopper.reschedule(0)


@dataclass(frozen=True, slots=True)
class Replier:
    writer: Writer
    recorder: Recorder
    undoing: Undoing
    events: Events
    clock: Clock
    underway: dict[Room, Underway] = field(default_factory=dict)
    # Messages for which tools ran, and whose reply then never came.
    _acted_in_vain: dict[Room, Sequence[Turn]] = field(default_factory=dict)
    _early: dict[Room, Draft] = field(default_factory=dict)

    def begin_early(self, due: list[Turn], latest: list[Turn]) -> Draft:
        """The next reply there carries on from it, if nothing has changed. The caller closes it."""
        scene = self.writer.scene(due, latest)
        draft = self._early[scene.window.room] = self.writer.begin(scene)
        return draft

    def distrust_early(self) -> None:
        self._early.clear()

    async def undo_what_was_in_vain(self, room: Room) -> None:
        """Or else the next try would run the same tools twice."""
        if answered := self._acted_in_vain.pop(room, None):
            await self.undoing.answers_to(answered)

    async def reply(
        self, place: Place, outlet: Outlet, due: list[Turn], latest: list[Turn]
    ) -> None:
        """Answers as much of `due` as fits one prompt, or else marks it with the cause."""
        try:
            await self._reply(place, outlet, self.writer.scene(due, latest))
        except Exception as error:  # Left due, they would fail again ahead of every later message.
            await self.recorder.mark(due, TurnState.FAILED, str(_fault_in(place, error)))

    async def announce(self, place: Place, room: Room, outlet: Outlet, text: str) -> None:
        """Says these very words, and stores them as its own."""

        async def write(on_text: Callable[[str], None]) -> str:
            on_text("")
            on_text(text)
            return text

        if failure := await self._deliver(Reply(place, (), write, is_firm=True), outlet, room):
            raise failure

    async def warm_up(self, place_id: int, thread: str) -> None:
        """Readies the model for a conversation there."""
        opening = self.writer.prompter.opening(Room(place_id, thread))
        await self.writer.models.warm_up([opening, PromptMessage("user", "Hello.")])

    async def _reply(self, place: Place, outlet: Outlet, scene: Scene) -> None:
        window, early = scene.window, self._early.pop(scene.window.room, None)
        draft = early if early and early.serves(scene) else self.writer.begin(scene)

        async def write(on_text: Callable[[str], None]) -> str:
            return await self.writer.finish(draft, reply, on_text)

        reply = Reply(place, window.answers, write, draft, scene.direction.staging)
        self.events.publish(DraftChanged(place.id, "", "thinking", reply.staging))
        try:
            failure = await self._deliver(reply, outlet, window.room)
        finally:
            await draft.close()
            self.events.publish(DraftChanged(place.id))
        if failure and not reply.delivered:
            await self._give_up(place, outlet, window.due, failure)

    async def _deliver(self, reply: Reply, outlet: Outlet, room: Room) -> FamiliarError | None:
        """Stores as much as arrived, whatever happens."""
        failure, stopper = None, asyncio.timeout(None)
        try:
            async with stopper:
                self.underway[room] = Underway(reply, stopper)
                await outlet.deliver(reply)
        except FamiliarError as error:
            failure = error
        except Exception as error:
            if not stopper.expired():
                failure = _fault_in(reply.place, error)
        finally:
            self.underway.pop(room, None)
            if reply.delivered:
                await self._store(reply, room, str(failure or reply.shortfall))
            elif reply.has_run_tools and not isinstance(failure, ChoseSilenceError):
                self._acted_in_vain[room] = reply.answers
        return failure

    async def _store(self, reply: Reply, room: Room, shortfall: str) -> None:
        state = TurnState.CUT_OFF if shortfall else TurnState.DELIVERED
        text, staging = reply.delivered, reply.staging
        if room.thread == SPOKEN:  # What was heard has no name in front.
            text = staging.for_history([Lines(staging.players[0], text)])
        turn = Turn(0, room.place_id, None, text, self.clock.now(), state, shortfall)
        turn = replace(turn, thread=room.thread)
        await self.recorder.reply(turn, reply.platform_ids, reply.answers)
        answered = ", ".join(f"turn {each.id}" for each in reply.answers) or "nobody"
        log.info("%s: reply to %s %s", reply.place, answered, state.replace("_", " "))

    async def _give_up(
        self, place: Place, outlet: Outlet, due: Sequence[Turn], error: FamiliarError
    ) -> None:
        if isinstance(error, ChoseSilenceError | HeldError):
            state = TurnState.HELD if isinstance(error, HeldError) else TurnState.HEARD
            await self.recorder.mark(due, state, str(error))
            return
        await self.recorder.mark(due, TurnState.FAILED, str(error))
        if isinstance(error, DeliveryError):
            log.warning("A reply in %s was not delivered: %s", place, error)
            return
        with suppress(DeliveryError):
            await outlet.notify(place, NOTICE)


def _fault_in(place: Place, error: Exception) -> FamiliarError:
    log.error("A reply in %s failed", place, exc_info=error)
    return FamiliarError(f"a fault in Familiar ({type(error).__name__}); see the log")
