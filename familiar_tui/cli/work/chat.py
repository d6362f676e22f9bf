"""The work of `familiar chat`."""

import sys

from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.domain.chat import Turn, TurnState
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.events import DraftChanged, Event, TurnRecorded
from familiar_engine.running import run_familiar
from familiar_tui.cli.common import notice, result
from familiar_tui.cli.work.downloads import prepare_model
from familiar_tui.cli.work.headless import if_in_use
from familiar_tui.cli.work.places import place_asked_for
from familiar_tui.cli.work.typed_lines import input_lines

_END_OF_INPUT = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"
_NO_NEWS = ("", "thinking", "starting up")


async def converse(
    data: DataFolder, folder: FamiliarFolder, channel: int, server: int | None, name: str
) -> bool:
    """False if some line failed or was held."""
    with if_in_use("In the panel, talk to it in the Live pane."):
        async with run_familiar(data, folder, "`familiar chat`", on_discord=False) as engine:
            await prepare_model(engine)
            place = place_asked_for(engine.history, channel, server)
            if sys.stdin.isatty():
                notice(f"Talking to {engine.name} in {place.label}. {_END_OF_INPUT} ends it.")
            commentary = _Commentary(channel)
            engine.events.listen(commentary.hear)
            async for line in input_lines(prompt="> "):
                try:
                    await engine.console.say(name or engine.settings.operator_name, line, place)
                except FamiliarError as error:
                    commentary.fail(error)
                await engine.inbox.wait_until_idle()
                if commentary.closed_output:
                    raise commentary.closed_output
    return not commentary.has_failed


class _Commentary:
    def __init__(self, channel: int) -> None:
        self.has_failed = False
        # Whoever read the replies has gone, as `head` does. More would be paid for in vain.
        self.closed_output: BrokenPipeError | None = None
        self._channel = channel

    def hear(self, event: Event) -> None:
        try:
            if isinstance(event, TurnRecorded) and event.turn.place_id == self._channel:
                self._show(event.turn)
            elif isinstance(event, DraftChanged) and event.status not in _NO_NEWS:
                notice(f"Waiting: {event.status}")
        except BrokenPipeError as error:
            self.closed_output = error

    def fail(self, why: object) -> None:
        self.has_failed = True
        notice(why)

    def _show(self, turn: Turn) -> None:
        if not turn.author:
            result(turn.text)
        elif turn.state in (TurnState.FAILED, TurnState.HELD):
            self.fail(f"Not answered, but kept: {turn.reason}")
        elif turn.state is TurnState.HEARD:
            notice(f"Quiet: {turn.reason}")
