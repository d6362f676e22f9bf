"""A table that fits its width, and draws only the rows in view however many it has."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip

from familiar_tui.widgets.lines import Lines
from familiar_tui.widgets.text import MUTED, NOTHING, plain

Item = TypeVar("Item")
_GAP = 2


@dataclass(frozen=True, slots=True)
class Column:
    """Columns with no `width` split what is left by `share`, each up to its `most`.

    One that `fits` is as wide as each row's cell. In a table narrower than `needs`, one is hidden.
    """

    title: str = ""
    width: int = 0
    share: int = 1
    most: int = 0
    fits: bool = False
    align: Literal["left", "right"] = "left"
    needs: int = 0


class Rows(Lines, Generic[Item], can_focus=True):
    COMPONENT_CLASSES = {"rows--cursor"}
    DEFAULT_CSS = """
    Rows {
        & > .rows--cursor { background: $foreground 9%; }
        &:focus > .rows--cursor { background: $primary 35%; }
    }
    """
    BINDINGS = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "move(-1000000)", show=False),
        Binding("end", "move(1000000)", show=False),
        Binding("enter", "choose", show=False),
    ]

    @dataclass
    class Moved(Message):
        rows: "Rows[Any]"

    @dataclass
    class Chosen(Message):
        rows: "Rows[Any]"

    def __init__(
        self,
        columns: Sequence[Column],
        cells: Callable[[Item], Sequence[Content]],
        key: Callable[[Item], Hashable],
        *,
        title: str = "",
        empty: str = "",
        id: str | None = None,
        classes: str = "box",
    ) -> None:
        super().__init__(title, empty=empty, id=id, classes=classes)
        self.items: Sequence[Item] = ()
        self._columns = columns
        self._cells = cells
        self._key = key
        self._cursor = 0
        self._header_height = int(any(column.title for column in columns))

    @property
    def current(self) -> Item | None:
        return self.items[self._cursor] if self.items else None

    @property
    def keys(self) -> set[Hashable]:
        return set(map(self._key, self.items))

    def show(self, items: Sequence[Item], at: Hashable = None) -> None:
        """The cursor goes to the key `at`, or else stays on its item."""
        if at is None and self.current is not None:
            at = self._key(self.current)
        self.items = items
        self.virtual_size = Size(0, len(items) + self._header_height)
        found = (index for index, item in enumerate(items) if self._key(item) == at)
        self._point_at(self._cursor if at is None else next(found, self._cursor))

    def go_to(self, key: Hashable) -> None:
        """As if the operator had moved there."""
        self.show(self.items, at=key)
        self.post_message(self.Moved(self))

    def action_move(self, steps: int) -> None:
        before = self._cursor
        self._point_at(before + steps)
        if self._cursor != before:
            self.post_message(self.Moved(self))

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - 1))

    def action_choose(self) -> None:
        if self.items:
            self.post_message(self.Chosen(self))

    def on_click(self, click: events.Click) -> None:
        offset = click.get_content_offset(self)
        if offset is None or offset.y < self._header_height:
            return
        index = offset.y + self.scroll_offset.y - self._header_height
        if index < len(self.items):
            self.action_move(index - self._cursor)
            if click.chain == 2:
                self.action_choose()

    def _point_at(self, index: int) -> None:
        index = max(0, min(index, len(self.items) - 1))
        if index != self._cursor:
            self._cursor = index
            self.scroll_to_region(Region(0, index, 1, 1 + self._header_height), animate=False)
        self.refresh_changed()

    def _strip(self, y: int) -> Strip:
        index = y + self.scroll_offset.y - self._header_height
        if not self.items:
            return super()._strip(y)
        if y < self._header_height:
            return self._draw([plain(column.title, MUTED) for column in self._columns], self._line)
        if index >= len(self.items):
            return self._draw([NOTHING])
        style = self.get_visual_style("rows--cursor") if index == self._cursor else None
        return self._draw(self._cells(self.items[index]), self._line, style)

    def _line(self, cells: Sequence[Content]) -> Content:
        shown = [
            (column, cell)
            for column, cell in zip(self._columns, cells, strict=True)
            if column.needs <= self._width and (cell or not column.fits)
        ]
        parts = []
        for (column, cell), room in zip(shown, _widths(shown, self._width), strict=True):
            cell = cell.truncate(room, ellipsis=True)
            padding = room - cell.cell_length
            parts.append(
                cell.pad_left(padding) if column.align == "right" else cell.pad_right(padding)
            )
        return Content(" " * _GAP).join(parts)


def _widths(row: Sequence[tuple[Column, Content]], width: int) -> list[int]:
    widths = [cell.cell_length if column.fits else column.width for column, cell in row]
    spare = width - sum(widths) - _GAP * len(row)
    sharing = {index: column for index, (column, _) in enumerate(row) if not widths[index]}
    shares = sum(column.share for column in sharing.values())
    # Those with a limit go first, and leave what they cannot use to the others.
    for index, column in sorted(sharing.items(), key=lambda each: not each[1].most):
        widths[index] = max(1, min(spare * column.share // shares, column.most or width))
        spare, shares = spare - widths[index], shares - column.share
    return widths
