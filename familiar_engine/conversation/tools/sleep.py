"""The tool by which the familiar moves its hours of sleep."""

from collections.abc import Iterator
from datetime import time
from typing import Any

from pydantic import Field

from familiar_engine.config.rhythm_settings import MINUTES_A_DAY
from familiar_engine.context.additions import Scene
from familiar_engine.conversation.tools.toolbox import Arguments, Tool
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.rhythm.changes import SETTINGS, ChangeLog
from familiar_engine.rhythm.parts import RhythmParts

LONGEST_NIGHT_HOURS = 12
MOST_A_DAY = 5
_CLOCK = r"^([01]?[0-9]|2[0-3]):[0-5][0-9]$"


class SetSleepHours(Arguments):
    """Change when you sleep each day. Times are like 23:00."""

    sleep: str = Field(pattern=_CLOCK)
    wake: str = Field(pattern=_CLOCK)


class SleepTools:
    def __init__(self, parts: RhythmParts, changes: ChangeLog) -> None:
        self._parts = parts
        self._changes = changes

    def offer(self, scene: Scene) -> Iterator[Tool[Any]]:
        """Whether it sleeps at all is for the operator to say."""
        if self._parts.settings.sleep.enabled:
            yield Tool("set_sleep_hours", SetSleepHours, self._set)

    async def _set(self, scene: Scene, asked: SetSleepHours) -> str:
        sleep, wake = (time.fromisoformat(each.zfill(5)) for each in (asked.sleep, asked.wake))
        night = ((wake.hour - sleep.hour) * 60 + wake.minute - sleep.minute) % MINUTES_A_DAY
        if not 0 < night <= LONGEST_NIGHT_HOURS * 60:
            raise FamiliarError(f"a night lasts {LONGEST_NIGHT_HOURS} hours at most")
        await self._changes.require_fewer(SETTINGS, MOST_A_DAY)
        hours = f"{sleep:%H:%M} to {wake:%H:%M}"
        changes = {"sleep.schedule.sleep": asked.sleep, "sleep.schedule.wake": asked.wake}
        await self._changes.change_settings(
            changes, f"moved its sleep to {hours}", scene.window.due
        )
        return f"You now sleep from {hours} ({self._parts.zone})."
