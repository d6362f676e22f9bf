"""The dialog in which a card or a lorebook is found and imported."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from operator import attrgetter
from pathlib import Path

from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.events import Paste
from textual.widget import Widget
from textual.widgets import Input

from familiar_engine.domain.errors import FamiliarError
from familiar_tui.screens.cards.listing import (
    Listed,
    as_typed,
    first_folder,
    is_whole_path,
    listing,
)
from familiar_tui.screens.cards.preview import Glance, Preview, glance_at
from familiar_tui.screens.dialog import Dialog
from familiar_tui.widgets.rows import Column, Rows
from familiar_tui.widgets.text import MUTED, one_line, plain

_HINT = (
    "Choose a character card (PNG, JSON or CHARX) or a lorebook.\n\n"
    "Type to narrow the list, paste a path, or drop a file on this window."
)
_SETTLE_S = 0.08  # So that holding a key down does not open every file on the way.


class PathInput(Input):
    def _on_paste(self, event: Paste) -> None:
        """A whole path replaces the one that is there."""
        if is_whole_path(event.text):
            self.clear()


class CardBrowser(Dialog):
    DEFAULT_CSS = """
    CardBrowser {
        #frame { height: 100%; max-height: 32; max-width: 110; width: 96%; }
        #panes { height: 1fr; }
        Rows { width: 2fr; }
        Preview { width: 3fr; }
        .buttons, Outcome { margin-top: 0; }
    }
    """
    BINDINGS = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("pageup", "move(-10)", show=False),
        Binding("pagedown", "move(10)", show=False),
    ]
    ACCEPT = "Import  enter"

    def __init__(self, take: Callable[[Path], Awaitable[Dialog]]) -> None:
        """`take` imports a file, and returns the dialog to show next."""
        super().__init__("Import a card")
        self._take = take
        self._path = PathInput(compact=True, select_on_focus=False)
        self._preview = Preview()
        self._rows: Rows[Listed] = Rows(
            [Column()], _cells, attrgetter("path"), title="Files", empty="Nothing matches."
        )
        self._listed_for: str | None = None

    def body(self) -> Iterable[Widget]:
        yield self._path
        yield Horizontal(self._rows, self._preview, id="panes")

    async def on_mount(self) -> None:
        self._go_to(await asyncio.to_thread(first_folder))

    async def on_input_changed(self) -> None:
        await self._list()

    def on_rows_moved(self) -> None:
        self._outcome.show("")
        self.run_worker(self._look, exclusive=True)  # type: ignore[arg-type]

    def on_rows_chosen(self) -> None:
        self.submit()

    def action_move(self, steps: int) -> None:
        self._rows.action_move(steps)

    async def action_accept(self) -> None:
        await self._list()
        if (row := self._rows.current) and row.is_folder:
            self._go_to(row.path)
        else:
            await super().action_accept()

    async def accept(self) -> None:
        if not (row := self._rows.current):
            raise FamiliarError("There is no such file.")
        following = await self._take(row.path)
        self.dismiss()
        self.app.push_screen(following)

    def _go_to(self, folder: Path) -> None:
        self._path.value = as_typed(folder)
        self._path.action_end()

    async def _list(self) -> None:
        if (typed := self._path.value) != self._listed_for:
            self._listed_for, rows = typed, await asyncio.to_thread(listing, typed)
            first = next((row for row in rows if row.label != "../"), None)
            self._rows.show(rows, at=first.path if first else None)
            self.on_rows_moved()

    async def _look(self) -> None:
        if (row := self._rows.current) and not row.is_folder:
            await asyncio.sleep(_SETTLE_S)
            self._preview.show(await asyncio.to_thread(glance_at, row.path))
        else:
            self._preview.show(Glance(plain(_HINT, MUTED)))


def _cells(row: Listed) -> list[Content]:
    return [one_line(row.label, "$text-primary" if row.is_folder else "")]
