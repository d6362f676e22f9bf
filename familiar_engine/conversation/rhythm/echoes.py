"""What it writes for a schedule with no channel comes back to it, once, in its next turn."""

from familiar_engine.context.additions import Addition, Position, Scene
from familiar_engine.context.budget import shorten
from familiar_engine.conversation.rhythm.reach import cue_kind
from familiar_engine.domain.calls import Item, Layer
from familiar_engine.domain.chat import CONSOLE, SPOKEN, Audience, Room, Turn, TurnState
from familiar_engine.domain.events import Event, TurnRecorded
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.rhythm.timetable import SCHEDULE

_TOKENS = 900
_HEADING = "Since your last turn you wrote this, with nobody listening:"


class Echoes:
    """Such a turn takes place in the console, so its echo goes no further than the console's talk.

    Only an id is kept, so what is erased has no echo.
    """

    def __init__(self, parts: MemoryParts) -> None:
        self._parts = parts
        self._reply_id: int | None = None
        self._last_answered: Turn | None = None
        parts.events.listen(self._notice)

    def _notice(self, event: Event) -> None:
        if not (isinstance(event, TurnRecorded) and self._parts.profile.settings.echo_text):
            return
        turn = event.turn
        if turn.state is TurnState.ANSWERED:  # Announced just before its reply.
            self._last_answered = turn
        elif not turn.author:
            asked, self._last_answered = self._last_answered, None
            if asked and _may_hear(self._parts.audiences.of(turn.room)):
                is_unheard = cue_kind(asked) == SCHEDULE and turn.place_id == CONSOLE.id
                self._reply_id = turn.id if is_unheard else None

    async def additions(self, scene: Scene) -> list[Addition]:
        if not (self._reply_id and self._parts.profile.settings.echo_text):
            return []
        if not _may_hear(scene.audience) or any(t.id == self._reply_id for t in scene.window.turns):
            return []
        replies = await self._parts.history.turns.by_ids([self._reply_id])
        items = (Item(shorten(" ".join(t.text.split()), _TOKENS), "echo_text") for t in replies)
        return [Addition(Layer("Echo", tuple(items), _TOKENS, _HEADING), Position.AMONG_NOTES)]


def _may_hear(audience: Audience) -> bool:
    is_console = audience.room.place_id == CONSOLE.id and audience.room.thread != SPOKEN
    return is_console or audience.may_know([Room(CONSOLE.id)])
