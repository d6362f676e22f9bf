"""The dialog that sets a channel's mode."""

from collections.abc import Iterable

from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from familiar_engine.domain.chat import Mode, Place
from familiar_engine.engine import Engine
from familiar_tui.screens.dialog import Dialog
from familiar_tui.widgets.rows import Column, Rows
from familiar_tui.widgets.text import MUTED, plain


class ModeDialog(Dialog):
    DEFAULT_CSS = "ModeDialog Rows { height: 5; }"
    ACCEPT = "Set  enter"

    def __init__(self, engine: Engine, place: Place) -> None:
        super().__init__(f"Mode of {place.label}")
        self._engine = engine
        self._place = place
        self._modes: Rows[Mode] = Rows([Column(width=20), Column()], _cells, str)
        self._modes.show(list(Mode), at=engine.profile.mode(place.id))

    def body(self) -> Iterable[Widget]:
        yield self._modes
        if self._engine.profile.backdrop(self._place.id).source == "channel":
            yield Static("Its own backdrop replaces any mode's instructions.", classes="hint")

    async def on_rows_chosen(self) -> None:
        await self.action_accept()

    async def accept(self) -> None:
        if mode := self._modes.current:
            await self._engine.channels.set_mode(self._place, mode)


def _cells(mode: Mode) -> list[Content]:
    return [plain(mode), plain(mode.summary, MUTED)]
