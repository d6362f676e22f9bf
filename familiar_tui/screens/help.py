"""Every key, listed from the bindings themselves."""

from collections.abc import Iterable, Iterator, Sequence

from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.dom import DOMNode
from textual.widget import Widget
from textual.widgets import Static

from familiar_tui.screens.dialog import Dialog

_INTRODUCTION = (
    "Tab moves between boxes. While you are typing, esc gives the letter keys back. "
    "Edits go straight to the familiar's files, and edits to those files show here."
)


def actions_of(node: DOMNode) -> Iterator[Binding]:
    """A binding with a tooltip is an action worth listing in help and in the palette."""
    for kind in type(node).__mro__:
        if kind.__module__.startswith("familiar_tui"):
            yield from (each for each in vars(kind).get("BINDINGS", ()) if each.tooltip)


class Help(Dialog):
    DEFAULT_CSS = "Help { #frame { height: 100%; } VerticalScroll { height: 1fr; } }"
    BINDINGS = [Binding("question_mark,f1", "cancel")]
    ACCEPT = ""

    def __init__(self, sections: Sequence[tuple[str, Sequence[Binding]]]) -> None:
        super().__init__("Help")
        self._sections = sections

    def body(self) -> Iterable[Widget]:
        lines = [Content(_INTRODUCTION)]
        for title, bindings in self._sections:
            lines.append(Content.styled(f"\n{title}", "b $text-primary"))
            for binding in bindings:
                key = self.app.get_key_display(
                    binding.with_key(binding.key.split(",")[0], binding.key_display)
                )
                lines.append(Content.assemble((f"{key:>7}  ", "$text-accent"), binding.tooltip))
        yield VerticalScroll(Static(Content("\n").join(lines)))
