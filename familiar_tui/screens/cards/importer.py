"""From a chosen file to a familiar that is ready to wake, by way of the difference if any."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Button, Static

from familiar_engine.cards.importing import create_from, free_id, home_for, outcome_of
from familiar_engine.cards.parcel import open_parcel
from familiar_engine.cards.plan import Plan
from familiar_engine.config.folders import DataFolder
from familiar_engine.config.lock import hold
from familiar_tui.screens.dialog import Dialog
from familiar_tui.widgets.text import BAD, GOOD, WARY, plain

_AROUND_ROWS = 9
_CHANGES = {"+ ": GOOD, "- ": BAD, "~ ": WARY}


class Importer:
    """A lorebook goes to `chosen_id`. A card goes to its namesake, or makes a new familiar."""

    def __init__(
        self,
        data: DataFolder,
        chosen_id: str | None,
        running_id: str | None,
        wake: Callable[[str], None],
    ) -> None:
        self._data = data
        self._chosen_id = chosen_id
        self._running_id = running_id
        self._wake = wake

    async def take(self, path: Path) -> Dialog:
        parcel = await asyncio.to_thread(open_parcel, path)
        named = None if parcel.card else self._chosen_id
        if not (folder := await asyncio.to_thread(home_for, self._data, parcel, named)):
            new_id = await asyncio.to_thread(free_id, self._data, parcel.name)
            return self._report(await asyncio.to_thread(create_from, self._data, new_id, parcel))
        plan = await asyncio.to_thread(Plan, folder, parcel)
        if plan.difference:
            lines = ["Its history and memories stay, and what is replaced is kept.", ""]
            title = f"Replace this in {folder.id}?"
            return Replace(title, lines + plan.difference, partial(self._carry_out, plan))
        if plan.is_needed and not parcel.card:
            question = [f"Add the lorebook {parcel.name} to {folder.id}?"]
            return Add("Add a lorebook", question, partial(self._carry_out, plan))
        return await self._carry_out(plan)

    async def _carry_out(self, plan: Plan) -> Dialog:
        is_ours = plan.folder.id == self._running_id
        with nullcontext() if is_ours else hold(plan.folder, "an import in the panel"):
            await asyncio.to_thread(plan.carry_out)
        return self._report(plan)

    def _report(self, plan: Plan) -> Dialog:
        async def wake() -> None:
            self._wake(plan.folder.id)

        return Imported(plan.parcel.name, outcome_of(plan).splitlines(), wake)


class _Reading(Dialog):
    """Lines to read, and one thing to do then, which may give the next dialog."""

    DEFAULT_CSS = "_Reading VerticalScroll { height: auto; }"
    BINDINGS = [Binding("enter", "accept")]

    def __init__(
        self, title: str, lines: list[str], act: Callable[[], Awaitable[Dialog | None]]
    ) -> None:
        super().__init__(title)
        self._lines = lines
        self._act = act

    def body(self) -> Iterable[Widget]:
        lines = (plain(line, self._style(line)) for line in self._lines)
        yield VerticalScroll(Static(Content("\n").join(lines).rstrip()))

    def on_resize(self) -> None:
        self.query_one(VerticalScroll).styles.max_height = max(3, self.size.height - _AROUND_ROWS)

    async def accept(self) -> None:
        if following := await self._act():
            self.dismiss()
            self.app.push_screen(following)

    def _style(self, line: str) -> str:
        return "b" if line.endswith(":") else ""


class Replace(_Reading):
    ACCEPT = "Replace  enter"

    def _style(self, line: str) -> str:
        return _CHANGES.get(line[:2]) or super()._style(line)


class Add(_Reading):
    ACCEPT = "Add  enter"


class Imported(_Reading):
    ACCEPT = "Open it  enter"

    def on_mount(self) -> None:
        self.query_one("#cancel", Button).label = "Close  esc"
