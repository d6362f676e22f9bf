"""Choosing or creating a familiar. This is the first paint, so it imports little."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from operator import attrgetter

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Static

from familiar_engine.config.files import read_text
from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.domain.errors import FamiliarError
from familiar_tui.screens.blurb import blurb_of
from familiar_tui.widgets.rows import Column, Rows
from familiar_tui.widgets.text import BAD, MUTED, Outcome, keyed, one_line

_KEYS = (
    keyed("enter", "open", "screen.open"),
    keyed("n", "new familiar", "screen.new"),
    keyed("c", "import a card", "screen.card"),
)
_BACK, _QUIT = keyed("esc", "back", "screen.back"), keyed("^q", "quit", "app.quit")


@dataclass(frozen=True, slots=True)
class Choice:
    id: str
    name: str
    blurb: str
    note: str


class Picker(Screen[None]):
    DEFAULT_CSS = """
    Picker {
        align: center middle;
        Vertical { width: 90%; max-width: 90; height: auto; }
        Static { text-align: center; link-style: none; }
        Rows { height: auto; max-height: 14; margin: 1 0; padding: 1 1; }
        Outcome { margin-top: 1; }
    }
    """
    BINDINGS = [
        Binding("n", "new", "new familiar"),
        Binding("c", "card", "import a card"),
        Binding("escape", "back", "back"),
    ]

    @dataclass
    class Chosen(Message):
        familiar_id: str

    def __init__(
        self,
        data: DataFolder,
        running_id: str | None = None,
        cost_of_leaving: Callable[[], str] = str,
    ) -> None:
        super().__init__()
        self._data = data
        self._running_id = running_id
        self._cost_of_leaving = cost_of_leaving
        self._outcome = Outcome()
        columns = [Column(width=18), Column(), Column(width=7, align="right")]
        self._rows: Rows[Choice] = Rows(columns, _cells, attrgetter("id"), title="Who shall wake?")
        self._rows.show(self._choices(), at=running_id)

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Static("[b $text-accent]*  F A M I L I A R  *[/]")
            yield Static("A character for your Discord server", classes="hint")
            yield self._rows
            yield Static(Content("   ").join([*_KEYS, *[_BACK] * bool(self._running_id), _QUIT]))
            yield self._outcome

    async def show_waking(self, familiar_id: str) -> None:
        self._outcome.show(f"Waking {familiar_id}…")
        self._rows.show(await asyncio.to_thread(self._choices), at=familiar_id)

    def show_failure(self, error: FamiliarError) -> None:
        self._outcome.show(error, BAD)

    def on_rows_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        if choice := self._rows.current:
            self._choose(choice.id)

    def action_new(self) -> None:
        from familiar_tui.screens.new_familiar import NewFamiliar

        self.app.push_screen(NewFamiliar(self._data, self._choose))

    async def action_card(self) -> None:
        await asyncio.to_thread(import_module, "familiar_tui.screens.cards.importer")
        from familiar_tui.screens.cards.browser import CardBrowser
        from familiar_tui.screens.cards.importer import Importer

        chosen_id = self._rows.current.id if self._rows.current else None
        importer = Importer(self._data, chosen_id, self._running_id, self._choose)
        self.app.push_screen(CardBrowser(importer.take))

    async def on_screen_resume(self) -> None:
        known, choices = (
            {each.id for each in self._rows.items},
            await asyncio.to_thread(self._choices),
        )
        self._rows.show(
            choices, at=next((each.id for each in choices if each.id not in known), None)
        )

    def action_back(self) -> None:
        if self._running_id:
            self.app.call_later(self._leave)

    async def _leave(self) -> None:
        """With any dialog that is still above it."""
        while self in self.app.screen_stack:
            await self.app.pop_screen()

    def _choose(self, familiar_id: str) -> None:
        if familiar_id == self._running_id:
            self.action_back()
        elif cost := self._cost_of_leaving():
            self.app.call_later(self._ask_first, familiar_id, cost)
        else:
            self.app.post_message(self.Chosen(familiar_id))

    def _ask_first(self, familiar_id: str, cost: str) -> None:
        from familiar_tui.screens.dialog import Confirm

        async def switch() -> None:
            self.app.post_message(self.Chosen(familiar_id))

        self.app.push_screen(Confirm(f"Switch to {familiar_id}?", cost, switch))

    def _choices(self) -> list[Choice]:
        return [self._describe(folder) for folder in self._data.choices()]

    def _describe(self, folder: FamiliarFolder) -> Choice:
        note = "example" if folder.path.parent != self._data.familiars else ""
        note = "awake" if folder.id == self._running_id else note
        try:
            name = folder.read_name()
            return Choice(folder.id, name, blurb_of(_persona_in(folder), name), note)
        except FamiliarError as error:
            return Choice(folder.id, folder.id, str(error), "broken")


def _persona_in(folder: FamiliarFolder) -> str:
    paths = (folder.character, *map(folder.card_field, ("description", "personality")))
    return next(filter(None, (read_text(path).strip() for path in paths)), "")


def _cells(choice: Choice) -> list[Content]:
    return [
        one_line(choice.name, "b"),
        one_line(choice.blurb, MUTED),
        one_line(choice.note, "$text-accent"),
    ]
