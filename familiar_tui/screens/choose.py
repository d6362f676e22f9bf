"""A dialog that picks one of several things. In a long list, typing narrows it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from textual.binding import Binding
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, Static

from familiar_engine.domain.errors import FamiliarError
from familiar_tui.screens.dialog import Dialog
from familiar_tui.widgets.attempts import Work
from familiar_tui.widgets.rows import Column, Rows
from familiar_tui.widgets.text import MUTED, advice, one_line

_SHORT_LIST = 10


@dataclass(frozen=True, slots=True)
class Option:
    name: str
    note: str
    choose: Work
    also_found_by: str = ""


class Choose(Dialog):
    DEFAULT_CSS = """
    Choose {
        Input { margin-bottom: 1; }
        Rows > .rows--cursor { background: $primary 35%; }
        .hint { margin: 1 0 0 1; }
    }
    """
    BINDINGS = [
        Binding("up", "steer('move(-1)')"),
        Binding("down", "steer('move(1)')"),
        Binding("pageup", "steer('page(-1)')"),
        Binding("pagedown", "steer('page(1)')"),
        Binding("home", "steer('move(-1000000)')", priority=True),
        Binding("end", "steer('move(1000000)')", priority=True),
    ]
    ACCEPT = "Choose  enter"

    def __init__(
        self,
        title: str,
        options: Sequence[Option],
        at: str | None = None,
        hint: str = "",
        name_share: int = 2,
    ) -> None:
        super().__init__(title)
        self._hint = hint
        self._options = options
        self._filter = Input(placeholder="Type to narrow the list", compact=True)
        columns = [Column(share=name_share), Column(share=3)]
        self._rows: Rows[Option] = Rows(columns, _cells, id, empty="None.", classes="")
        self._rows.show(options, at=next((id(each) for each in options if each.name == at), None))

    def body(self) -> Iterable[Widget]:
        if len(self._options) > _SHORT_LIST:
            yield self._filter
        yield self._rows
        if self._hint:
            yield Static(advice(self._hint), classes="hint")

    def on_mount(self) -> None:
        self._fit()

    def on_resize(self) -> None:
        self._fit()

    def on_input_changed(self) -> None:
        words = self._filter.value.casefold().split()

        def has_all(text: str) -> bool:
            return all(word in text.casefold() for word in words)

        found = [x for x in self._options if has_all(f"{x.name} {x.note[:500]} {x.also_found_by}")]
        found.sort(key=lambda each: not has_all(each.name))
        self._rows.show(found, at=id(found[0]) if found and words else None)

    def on_rows_chosen(self) -> None:
        self.submit()

    async def action_steer(self, action: str) -> None:
        await self._rows.run_action(action)

    async def accept(self) -> None:
        if option := self._rows.current:
            await option.choose()
        elif self._options:
            raise FamiliarError("None matches what you have typed.")

    def _fit(self) -> None:
        """To the whole list, so that the dialog stays still while it is narrowed."""
        self._rows.styles.height = max(1, min(len(self._options), self.app.size.height // 2))


def _cells(option: Option) -> list[Content]:
    return [one_line(option.name), one_line(option.note, MUTED)]
