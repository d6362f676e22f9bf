"""The work of `familiar voice`."""

import asyncio
from pathlib import Path

from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.config.profile import Profile
from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.chat import TurnState
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.events import Event, TurnRecorded, VoiceChanged
from familiar_engine.engine import Engine
from familiar_engine.platforms.microphone.host import HostLine
from familiar_engine.providers.embedded.speech_catalog import SMART_TURN
from familiar_engine.providers.speech.choice import embedded_speech_models
from familiar_engine.running import run_familiar
from familiar_tui.cli.common import notice, result
from familiar_tui.cli.work.downloads import fetch_speech_model, prepare_model, prepare_speech
from familiar_tui.cli.work.headless import if_in_use
from familiar_tui.cli.work.typed_lines import read_line


async def call(
    data: DataFolder, folder: FamiliarFolder, heard: Path | None, said: Path | None
) -> bool:
    """Whether all that was said could be heard and answered."""
    with if_in_use("In the panel, call it from the Voice pane."):
        async with run_familiar(data, folder, "`familiar voice`", on_discord=False) as engine:
            line = (
                engine.microphone.files(heard, said) if heard and said else engine.microphone.live()
            )
            await line.check()
            await prepare_model(engine)
            await prepare_speech(engine)
            commentary = _Commentary(engine)
            engine.events.listen(commentary.hear)
            holding = await engine.calls.begin(line)
            keys = asyncio.create_task(_follow_keys(line) if not heard else asyncio.sleep(0))
            try:
                await asyncio.shield(holding)
            finally:
                keys.cancel()
            return not commentary.has_failed


async def download_all(data: DataFolder, folder: FamiliarFolder) -> bool:
    for model in embedded_speech_models(Profile(folder), Secrets(data.env_file)):
        try:
            if not model.path:
                await fetch_speech_model(model)
            result(f"{model.title}: {model.path}")
        except FamiliarError as error:
            if model != SMART_TURN:
                raise
            notice(f"{error} Calls work without {model.title}.")
    return True


class _Commentary:
    def __init__(self, engine: Engine) -> None:
        self.has_failed = False
        self._engine = engine
        self._told: set[str] = set()

    def hear(self, event: Event) -> None:
        if isinstance(event, TurnRecorded):
            turn = event.turn
            if turn.state is TurnState.FAILED:
                self.has_failed = True
                notice(f"Not answered, but kept: {turn.reason}")
            elif turn.state is not TurnState.ANSWERED:
                result(f"{turn.author.label if turn.author else self._engine.name}: {turn.text}")
        elif isinstance(event, VoiceChanged) and (call := self._engine.calls.call):
            self.has_failed |= call.hearing.fallback.is_stuck
            for trouble in set(self._engine.calls.troubles) - self._told:
                self._told.add(trouble)
                notice(trouble)


async def _follow_keys(line: HostLine) -> None:
    if not line.is_push_to_talk:
        notice("Listening. Ctrl-C ends the call.")
        return
    notice("Enter opens the microphone, and closes it again. Ctrl-C ends the call.")
    while await read_line():
        line.is_pushed = not line.is_pushed
        notice("Open." if line.is_pushed else "Closed.")
