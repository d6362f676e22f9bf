"""A box for text of several lines."""

from functools import partial

from textual.widgets import TextArea

_CHARACTERS_AT_A_TIME = 20_000
_BREATH_S = 0.02


class Editor(TextArea):
    def __init__(self, text: str = "", placeholder: str = "", *, classes: str = "") -> None:
        """With no classes it has no border."""
        super().__init__(
            placeholder=placeholder,
            compact=not classes,
            highlight_cursor_line=False,
            classes=classes,
        )
        with self.prevent(TextArea.Changed):
            self.load_text(text)  # The constructor would go through it three times.

    def on_unmount(self) -> None:
        """Or else the app would keep it, with all its text, until the theme next changed."""
        watchers = vars(self.app)["__watchers"].get("theme", [])  # None are left on quitting.
        watchers[:] = [each for each in watchers if each[0] is not self]

    def _rewrap_and_refresh_virtual_size(self) -> None:
        """Textual would wrap all of the text at once, and do so again at the same width."""
        if self.wrapped_document._width != self.wrap_width:
            self.wrapped_document._width = self.wrap_width
            self._wrap_from(0)
        else:
            self._show_wrapping()

    def _wrap_from(self, first: int) -> None:
        lines, last, characters = self.document.lines, first, 0
        while last < len(lines) - 1 and characters < _CHARACTERS_AT_A_TIME:
            characters += len(lines[last])
            last += 1
        self.wrapped_document.wrap_range((first, 0), (last, 0), (last, 0))
        self._show_wrapping()
        self.refresh()
        if last < len(lines) - 1:
            self.set_timer(_BREATH_S, partial(self._wrap_from, last))

    def _show_wrapping(self) -> None:
        self._line_cache.clear()
        self._refresh_size()
