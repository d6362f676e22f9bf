"""A box for text of several lines."""

from textual.widgets import TextArea


class Editor(TextArea):
    def __init__(self, text: str = "", placeholder: str = "", *, classes: str = "") -> None:
        """With no classes it has no border."""
        super().__init__(
            text,
            placeholder=placeholder,
            compact=not classes,
            highlight_cursor_line=False,
            classes=classes,
        )

    def on_unmount(self) -> None:
        """Or else the app would keep it, with all its text, until the theme next changed."""
        watchers = vars(self.app)["__watchers"].get("theme", [])  # None are left on quitting.
        watchers[:] = [each for each in watchers if each[0] is not self]
