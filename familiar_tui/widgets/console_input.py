"""The box in which the operator talks to the familiar."""

from textual import events
from textual.widgets import Input

from familiar_engine.domain.text import printable


class ConsoleInput(Input):
    def on_mount(self) -> None:
        self.cursor_blink = False  # Blinking would be the only thing that an idle panel does.

    def validate_value(self, value: str) -> str:
        return printable(value)

    def _on_paste(self, event: events.Paste) -> None:
        """Input would keep only the first line."""
        event.text = " ".join(event.text.splitlines())
