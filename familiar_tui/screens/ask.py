"""A dialog that takes one line."""

from collections.abc import Awaitable, Callable, Iterable

from textual.widget import Widget
from textual.widgets import Input, Static

from familiar_tui.screens.dialog import Dialog
from familiar_tui.widgets.text import plain


class Ask(Dialog):
    DEFAULT_CSS = "Ask Input { margin-top: 1; }"
    ACCEPT = "OK  enter"

    def __init__(
        self, title: str, hint: str, text: str, take: Callable[[str], Awaitable[object]]
    ) -> None:
        super().__init__(title)
        self._hint = hint
        self._line = Input(text, compact=True)
        self._take = take

    def body(self) -> Iterable[Widget]:
        yield Static(plain(self._hint), classes="hint")
        yield self._line

    async def accept(self) -> None:
        await self._take(self._line.value.strip())
