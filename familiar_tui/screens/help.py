"""Things to read: every key, listed from the bindings themselves, and all that is wrong."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from textual.app import App
from textual.binding import Binding
from textual.dom import DOMNode
from textual.widget import Widget

from familiar_tui.screens.dialog import Dialog
from familiar_tui.widgets.lines import Paragraph
from familiar_tui.widgets.page import Page
from familiar_tui.widgets.text import BAD, KEY, MUTED, NOTHING, plain

_INTRODUCTION = (
    "Tab moves between boxes. While you are typing, esc gives the letter keys back. "
    "Edits go straight to the familiar's files, and edits to those files show here."
)
_VERDICTS = (
    ("answered", "It replied. The reason follows."),
    ("quiet", "It heard, and let it pass. At “2 of 8”, six more make it weigh joining in."),
    ("held", "It waits: for a request to be accepted, or on sleep, the cap or a route."),
    ("cut off", "Its reply was stopped part way. History holds only what got out."),
    ("failed", "No reply got through. Press r in Live to try again."),
)


def actions_of(node: DOMNode) -> Iterator[Binding]:
    """A binding with a tooltip is an action worth listing in help and in the palette."""
    for kind in type(node).__mro__:
        if kind.__module__.startswith("familiar_tui"):
            yield from (each for each in vars(kind).get("BINDINGS", ()) if each.tooltip)


def key_of(app: App[Any], binding: Binding) -> str:
    first = binding.key.split(",")[0]
    return first and app.get_key_display(binding.with_key(first, binding.key_display))


class Help(Dialog):
    DEFAULT_CSS = "Help { #frame { height: 100%; } Page { height: 1fr; } }"
    BINDINGS = [Binding("question_mark,f1", "cancel")]
    ACCEPT = ""

    def __init__(self, sections: Sequence[tuple[str, Sequence[Binding]]]) -> None:
        super().__init__("Help")
        self._sections = sections

    def body(self) -> Iterable[Widget]:
        paragraphs: list[Paragraph] = [(NOTHING, plain(_INTRODUCTION))]
        for title, bindings in self._sections:
            paragraphs.append((NOTHING, plain(f"\n{title}", "b $text-primary")))
            paragraphs += [
                (plain(f"{key_of(self.app, each):>6}  ", KEY), plain(each.tooltip))
                for each in bindings
            ]
        paragraphs.append((NOTHING, plain("\nUnder a message", "b $text-primary")))
        paragraphs += [(plain(f"{word:>8}  ", MUTED), plain(means)) for word, means in _VERDICTS]
        yield Page.of(paragraphs)


class Troubles(Dialog):
    DEFAULT_CSS = "Troubles Page { height: 55vh; }"
    BINDINGS = [Binding("exclamation_mark", "cancel")]
    ACCEPT = ""

    def __init__(self, troubles: Sequence[str]) -> None:
        super().__init__("What is wrong")
        self._troubles = troubles

    def body(self) -> Iterable[Widget]:
        marked = [(plain("! ", f"b {BAD}"), plain(each)) for each in self._troubles]
        yield Page.of(marked or [(NOTHING, plain("Nothing is wrong just now."))])
