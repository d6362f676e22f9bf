"""A table that fits its width, and draws only the rows in view however many it has."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from textual import events
from textual.binding import Binding
from textual.cache import LRUCache
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from familiar_tui.widgets.text import MUTED, plain, strips

Item = TypeVar("Item")
_GAP = 2
_LINES_KEPT = 200


@dataclass(frozen=True, slots=True)
class Column:
    """Columns with no `width` split what is left by `share`. Below `needs` cells, one is hidden."""

    title: str = ""
    width: int = 0
    share: int = 1
    align: Literal["left", "right"] = "left"
    needs: int = 0


class Rows(ScrollView, Generic[Item], can_focus=True):
    COMPONENT_CLASSES = {"rows--cursor"}
    DEFAULT_CSS = """
    Rows {
        overflow-x: hidden;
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
    ) -> None:
        super().__init__(id=id, classes="box")
        self.border_title = title
        self.items: Sequence[Item] = ()
        self._columns = columns
        self._cells = cells
        self._key = key
        self._empty = empty
        self._cursor = 0
        self._drawn: LRUCache[Hashable, Strip] = LRUCache(_LINES_KEPT)
        self._header_height = int(any(column.title for column in columns))

    @property
    def current(self) -> Item | None:
        return self.items[self._cursor] if self.items else None

    def show(self, items: Sequence[Item], at: Hashable = None) -> None:
        """The cursor goes to the key `at`, or else stays on its item."""
        if at is None and self.current is not None:
            at = self._key(self.current)
        self.items = items
        self.virtual_size = Size(0, len(items) + self._header_height)
        keys = list(map(self._key, items))
        self._point_at(keys.index(at) if at in keys else self._cursor)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        width = self.scrollable_content_region.width
        index = y + self.scroll_offset.y - self._header_height
        if not self.items:
            lines = strips(self, plain(self._empty, MUTED), width)
            return lines[y] if y < len(lines) else Strip.blank(width, self.rich_style)
        if y < self._header_height:
            cells: Sequence[Content] = [plain(column.title, MUTED) for column in self._columns]
        elif index < len(self.items):
            cells = self._cells(self.items[index])
        else:
            return Strip.blank(width, self.rich_style)
        at_cursor = index == self._cursor and y >= self._header_height and self.can_focus
        style = self.get_visual_style("rows--cursor") if at_cursor else None
        look = (width, style or self.visual_style, self.app.theme)
        key = (*look, *((cell.plain, tuple(cell.spans)) for cell in cells))
        if key not in self._drawn:
            self._drawn[key] = strips(self, self._line(cells, width), width, style)[0]
        return self._drawn[key]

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
            self.refresh()

    def _line(self, cells: Sequence[Content], width: int) -> Content:
        shown = [pair for pair in zip(self._columns, cells, strict=True) if pair[0].needs <= width]
        spare = width - sum(column.width + _GAP for column, _ in shown)
        shares = sum(column.share for column, _ in shown if not column.width)
        parts = []
        for column, cell in shown:
            room = column.width or max(1, spare * column.share // shares)
            cell = cell.truncate(room, ellipsis=True)
            padding = room - cell.cell_length
            parts.append(
                cell.pad_left(padding) if column.align == "right" else cell.pad_right(padding)
            )
        return Content(" " * _GAP).join(parts).pad_left(1).truncate(width)
