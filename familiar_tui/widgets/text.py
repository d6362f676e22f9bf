"""The one way that anyone's words become something on screen."""

from textual.content import Content
from textual.strip import Strip
from textual.style import Style
from textual.visual import Visual
from textual.widget import Widget
from textual.widgets import Static

from familiar_engine.domain.text import printable

MUTED = "$foreground 60%"
GOOD = "$text-success"
WARY = "$text-warning"
BAD = "$text-error"


def plain(text: object, style: str = "") -> Content:
    """Text in which neither markup nor a terminal code has any effect."""
    content = Content(printable(str(text)))
    return content.stylize(style) if style else content


def one_line(text: object, style: str = "") -> Content:
    return plain(" ".join(str(text)[:500].split()), style)


def fitted(text: str, width: int, style: str = "") -> Content:
    """In a column `width` cells wide, and the gap after it."""
    cell = one_line(text, style).truncate(width, ellipsis=True)
    return cell.pad_right(width + 1 - cell.cell_length)


def strips(widget: Widget, content: Content, width: int, style: Style | None = None) -> list[Strip]:
    return Visual.to_strips(
        widget, content, width, None, style or widget.visual_style, apply_selection=False, pad=True
    )


class Outcome(Static):
    """A line that says how the last action went, and takes no room until then."""

    DEFAULT_CSS = "Outcome { display: none; height: auto; }"

    def show(self, text: object, style: str = MUTED) -> None:
        self.display = bool(str(text))
        self.update(plain(text, style))
