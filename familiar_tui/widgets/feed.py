"""A running record, wrapped beside a margin. It follows its end unless scrolled back."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from textual.content import Content
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from familiar_tui.widgets.text import MUTED, plain, strips

Entry = TypeVar("Entry", bound=Hashable)
_SCREENS_AT_FIRST = 2


class Feed(ScrollView, Generic[Entry], can_focus=True):
    """`draw` gives an entry's margin and body. Its result is kept until the look changes."""

    DEFAULT_CSS = "Feed { overflow-x: hidden; scrollbar-gutter: stable; padding-left: 1; }"

    def __init__(
        self, draw: Callable[[Entry], tuple[Content, Content]], *, classes: str = ""
    ) -> None:
        super().__init__(classes=classes)
        self.entries: Sequence[Entry] = ()
        self._draw = draw
        self._empty = ""
        self._lines: list[Strip] = []
        self._drawn: dict[Entry, list[Strip]] = {}
        self._look: object = None
        self._screens: float = _SCREENS_AT_FIRST

    def show(self, entries: Sequence[Entry], empty: str = "", *, to_end: bool = False) -> None:
        self.entries, self._empty = entries, empty
        width = self.scrollable_content_region.width
        if not width:
            return
        if self._look != (look := (width, self.app.theme)):
            self._look, self._drawn = look, {}
        to_end = to_end or self.scroll_y >= self.max_scroll_y
        if to_end:
            self._screens = _SCREENS_AT_FIRST
        self._lines = self._lay_out_latest(width)
        self._lines = self._lines or strips(self, plain(empty, MUTED), width)
        self.virtual_size = Size(width, len(self._lines))
        if to_end:
            self.scroll_end(animate=False, immediate=True, force=True)
        self.refresh()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if new_value < min(old_value, self.max_scroll_y) and self._screens != math.inf:
            self._screens = math.inf
            self.call_later(self._lay_out_earlier)

    def forget_drawing(self) -> None:
        self._drawn = {}

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.call_later(self.on_resize))

    def on_unmount(self) -> None:
        # Or else the app would keep it, and through it a stopped engine.
        self.app.theme_changed_signal.unsubscribe(self)

    def on_resize(self) -> None:
        self.show(self.entries, self._empty, to_end=True)

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        if index < len(self._lines):
            return self._lines[index]
        return Strip.blank(self.size.width, self.rich_style)

    def _lay_out_earlier(self) -> None:
        from_end = self.max_scroll_y - self.scroll_y
        self.show(self.entries, self._empty)
        self.scroll_to(y=self.max_scroll_y - from_end, animate=False, immediate=True)

    def _lay_out_latest(self, width: int) -> list[Strip]:
        """Wrapping is slow, so earlier entries wait until someone scrolls back."""
        earlier, self._drawn = self._drawn, {}
        lines: list[Strip] = []
        for entry in reversed(self.entries):
            if len(lines) > self._screens * self.size.height:
                break
            self._drawn[entry] = earlier.get(entry) or self._lay_out(entry, width)
            lines[:0] = self._drawn[entry]
        return lines

    def _lay_out(self, entry: Entry, width: int) -> list[Strip]:
        margin, body = self._draw(entry)
        indent = margin.cell_length
        first, rest = strips(self, margin, indent)[0], Strip.blank(indent, self.rich_style)
        lines = strips(self, body, max(1, width - indent))
        return [Strip.join([rest if index else first, line]) for index, line in enumerate(lines)]
