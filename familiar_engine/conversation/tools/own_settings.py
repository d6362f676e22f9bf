"""The tools by which the familiar reads its settings, and changes its profile for an operator."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from familiar_engine.config.schema import find_setting
from familiar_engine.config.settings import Settings
from familiar_engine.context.additions import Scene
from familiar_engine.conversation.tools.toolbox import Arguments, Tool
from familiar_engine.domain.calls import Slot
from familiar_engine.domain.chat import SPOKEN
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.rhythm.changes import ChangeLog
from familiar_engine.rhythm.patterns import names_place

# Listed one by one, so that a new setting is private until someone has thought about it.
_READABLE = (
    "profile.display_name",
    "profile.description",
    "aliases",
    "display_tz",
    "chattiness",
    "interjection",
    "llm.main_prose.temperature",
    "llm.main_prose.thinking",
    "sleep.enabled",
    "sleep.schedule.sleep",
    "sleep.schedule.wake",
    "sleep.wake_triggers.mentions",
    "sleep.wake_triggers.dms",
    "spend.cap",
    "spend.period_minutes",
    "providers.history.window_size",
    "compaction.max_context_tokens",
    "continuity.seed_tokens",
    "memory.recollection.enabled",
    "memory.recollection.cold_reset_minutes",
)


class ReadSettings(Arguments):
    """Read your own settings."""


class ChangeProfile(Arguments):
    """Change your public Discord profile. Only when asked to."""

    display_name: str = Field(default="", max_length=32)
    description: str = Field(default="", max_length=400)


class OwnSettings:
    def __init__(self, parts: MemoryParts, changes: ChangeLog) -> None:
        self._parts = parts
        self._changes = changes

    def offer(self, scene: Scene) -> Iterator[Tool[Any]]:
        """Not in a call, where every token of a prompt delays the first word."""
        if scene.direction.has_familiar and scene.window.room.thread != SPOKEN:
            yield Tool("read_settings", ReadSettings, self._read)
            if _is_for_operators(scene):
                yield Tool("change_profile", ChangeProfile, self._change)

    async def _read(self, scene: Scene, _: ReadSettings) -> str:
        settings = self._parts.profile.settings
        target = self._parts.models.targets(Slot.MAIN_PROSE, scene.direction.overrides.model)[0]
        lines = [f"model = {target.model.short}", f"mode here = {scene.mode}"]
        lines += [f"{key} = {find_setting(Settings, key).show(settings)}" for key in _READABLE]
        lines += [
            f"schedule here, {each.id} = {each.cron or each.fire_at}"
            for each in settings.schedules
            if each.enabled and names_place(each.channel, scene.place)
        ]
        return "\n".join(lines)

    async def _change(self, scene: Scene, asked: ChangeProfile) -> str:
        if not _is_for_operators(scene):
            raise FamiliarError("only an operator may ask for that")
        given = {key: text for key, text in asked.model_dump().items() if text}
        if not given:
            raise FamiliarError("give a display_name or a description")
        redact = self._parts.secrets.redact
        changes = {f"profile.{key}": redact(text) for key, text in given.items()}
        summary = f"changed its {' and '.join(given).replace('_', ' ')}"
        await self._changes.change_settings(changes, summary, scene.window.due)
        return "Saved. Discord may take up to an hour to show it."


def _is_for_operators(scene: Scene) -> bool:
    """What an operator forwards is someone else's words."""
    messages = [turn.arrived_as for turn in scene.window.answers]
    return all(each and each.from_operator and not each.is_forward for each in messages)
