"""What a prompt is told of the rhythm. On an ordinary turn that is nothing."""

from collections.abc import Iterator
from datetime import timedelta

from familiar_engine.context.additions import Addition, Position, Scene
from familiar_engine.conversation.gate import HAD_WAITED
from familiar_engine.conversation.rhythm.holds import Holds
from familiar_engine.conversation.rhythm.reach import cue_kind
from familiar_engine.conversation.tools.alarms import AlarmTools
from familiar_engine.domain.calls import Item, Layer
from familiar_engine.rhythm.parts import RhythmParts
from familiar_engine.rhythm.spend import NEARLY, Spend

_LONG_WAIT = timedelta(minutes=10)
_CUE = (
    "[A message from Alarm or Schedule comes from your own clock, and nobody else sees it. "
    "Act on it now, for those who are here.]"
)
_WAITED = "[You were away, and these have waited. It is now {now:%A %H:%M}. Answer them together.]"
_HEADS_UP = "[Most of your budget is used. Once it is all gone, messages wait until it renews.]"


class Notes:
    def __init__(self, parts: RhythmParts, holds: Holds, spend: Spend, alarms: AlarmTools) -> None:
        self._parts = parts
        self._holds = holds
        self._spend = spend
        self._alarms = alarms

    async def additions(self, scene: Scene) -> list[Addition]:
        due = scene.window.due
        routes = dict.fromkeys(self._holds.route_of(turn).instructions for turn in due)
        instructions = tuple(Item(text, "its route") for text in routes if text)
        pending = tuple(Item(line, "set by a tool") for line in self._alarms.lines(scene))
        depth = len(scene.window.turns) - scene.window.turns.index(due[0])
        return [
            Addition(
                Layer("Alarms", pending, heading="Alarms you have set:"), Position.AMONG_NOTES
            ),
            Addition(Layer("Route", instructions), Position.IN_HISTORY, depth),
            Addition(
                Layer("Rhythm", tuple(self._remarks(scene))), Position.IN_HISTORY, depth, "user"
            ),
        ]

    def _remarks(self, scene: Scene) -> Iterator[Item]:
        due, now = scene.window.due, self._parts.now
        if NEARLY <= self._spend.share < 1:
            yield Item(_HEADS_UP, "spend.cap")
        if any(turn.reason == HAD_WAITED and now - turn.at > _LONG_WAIT for turn in due):
            yield Item(_WAITED.format(now=now.astimezone(self._parts.zone)), "built in")
        if any(map(cue_kind, due)):
            yield Item(_CUE, "built in")
