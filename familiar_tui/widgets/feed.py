"""A running record, wrapped beside a margin. It follows its end unless scrolled back."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, TypeVar

from textual.content import Content
from textual.geometry import Size

from familiar_tui.widgets.lines import Lines, Paragraph, wrapped

Entry = TypeVar("Entry", bound=Hashable)
_SCREENS_AT_A_TIME = 2


class Feed(Lines, Generic[Entry], can_focus=True):
    """Wrapping is slow, so earlier entries wait until someone scrolls back to them."""

    DEFAULT_CSS = "Feed { scrollbar-gutter: stable; }"

    def __init__(
        self, draw: Callable[[Entry], Iterable[Paragraph]], title: str = "", classes: str = "box"
    ) -> None:
        """What `draw` gives for an entry is kept until the width changes."""
        super().__init__(title, classes=classes)
        self._entries: Sequence[Entry] = ()
        self._paragraphs_of = draw
        self._wrapped: dict[Entry, list[Content]] = {}
        self._wrapped_in = Size()

    def show(self, entries: Sequence[Entry], empty: str = "", *, to_end: bool = False) -> None:
        self._entries, self.empty = entries, empty
        if not self.room:
            self._wrapped_in = Size()
        elif to_end or self.scroll_y >= self.max_scroll_y:
            self._lay_out(0, _SCREENS_AT_A_TIME * self.size.height)
        else:
            self._lay_out_again()

    def forget_drawing(self) -> None:
        self._wrapped = {}

    def on_resize(self) -> None:
        if self._wrapped_in != (self.room, self.size.height):
            self.show(self._entries, self.empty, to_end=True)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if new_value < min(old_value, self.max_scroll_y, self.size.height):
            self.call_later(self._lay_out_earlier)

    def _lay_out_earlier(self) -> None:
        if self.scroll_y < self.size.height:
            more = _SCREENS_AT_A_TIME * self.size.height
            self._lay_out(self.max_scroll_y - self.scroll_y, len(self._lines) + more)

    def _lay_out_again(self) -> None:
        """From the same entry as before, so that what is being read stays where it is."""
        oldest = next(reversed(self._wrapped), None)
        start = self._entries.index(oldest) if oldest in self._entries else 0
        self.set_lines(self._latest(self._entries[start:], float("inf")))

    def _lay_out(self, from_end: float, least_lines: int) -> None:
        self._lines = self._latest(self._entries, least_lines)
        self.virtual_size = Size(0, len(self._lines))
        self.scroll_to(y=self.max_scroll_y - from_end, animate=False, force=True)
        self.refresh_changed()

    def _latest(self, entries: Sequence[Entry], least_lines: float) -> list[Content]:
        room = self.room
        earlier = self._wrapped if room == self._wrapped_in.width else {}
        self._wrapped, self._wrapped_in = {}, Size(room, self.size.height)
        lines: list[Content] = []
        for entry in reversed(entries):
            if len(lines) > least_lines:
                break
            self._wrapped[entry] = earlier.get(entry) or wrapped(self._paragraphs_of(entry), room)
            lines[:0] = self._wrapped[entry]
        return lines
