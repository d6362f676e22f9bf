"""A dialog that picks one of several things."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass

from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from familiar_tui.screens.dialog import Dialog
from familiar_tui.widgets.rows import Column, Rows
from familiar_tui.widgets.text import MUTED, one_line, plain


@dataclass(frozen=True, slots=True)
class Option:
    name: str
    note: str
    choose: Callable[[], Awaitable[object]]


class Choose(Dialog):
    DEFAULT_CSS = "Choose Rows { height: auto; min-height: 3; }"
    ACCEPT = "Choose  enter"

    def __init__(
        self, title: str, options: Sequence[Option], at: str | None = None, hint: str = ""
    ) -> None:
        super().__init__(title)
        self._hint = hint
        self._options: Rows[Option] = Rows(
            [Column(share=2), Column(share=3)], _cells, id, empty=" None."
        )
        self._options.show(
            options, at=next((id(each) for each in options if each.name == at), None)
        )

    def body(self) -> Iterable[Widget]:
        yield self._options
        if self._hint:
            yield Static(plain(self._hint), classes="hint")

    def on_mount(self) -> None:
        # In rows: with 50vh, Textual sizes the frame as if there were no limit.
        self._options.styles.max_height = self.app.size.height // 2

    async def on_rows_chosen(self) -> None:
        await self.action_accept()

    async def accept(self) -> None:
        if option := self._options.current:
            await option.choose()


def _cells(option: Option) -> list[Content]:
    return [one_line(option.name), one_line(option.note, MUTED)]
