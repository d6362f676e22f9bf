"""The one way that anyone's words become something on screen."""

from textual.content import Content
from textual.style import Style
from textual.widget import Widget
from textual.widgets import Static

from familiar_engine.domain.text import printable

MUTED = "$foreground 60%"
GOOD = "$text-success"
WARY = "$text-warning"
BAD = "$text-error"
KEY = "b $footer-key-foreground"
NOTHING = Content()
_NAMED_KEY = r"(?<=[Pp]ress )(?:enter|esc|\w)\b|(?<=, or )\w(?= (?:to|for) )"


def plain(text: object, style: str = "") -> Content:
    """Text in which neither markup nor a terminal code has any effect."""
    content = Content(printable(str(text)))
    return content.stylize(style) if style else content


def one_line(text: object, style: str = "") -> Content:
    return plain(" ".join(str(text)[:500].split()), style)


def advice(text: str, style: str = MUTED) -> Content:
    """Quiet words, in which a key to press looks as it does in the key bar."""
    return plain(text, style).highlight_regex(_NAMED_KEY, style=KEY)


def hyperlink(url: str) -> Content:
    """A terminal opens the whole address, however many lines it is broken over."""
    words = plain(url, "u $text-secondary")
    return words.stylize(Style(link=words.plain))


def fitted(text: str, width: int, style: str = "") -> Content:
    """In a column `width` cells wide, and the gap after it."""
    cell = one_line(text, style).truncate(width, ellipsis=True)
    return cell.pad_right(width + 1 - cell.cell_length)


def keyed(key: str, label: str, action: str) -> Content:
    """A key and what it does. A click on the words runs `action`."""
    words = one_line(label, f"@click={action}").truncate(16, ellipsis=True)
    return Content.assemble((key, KEY), " ", words)


def entitle(box: Widget, title: Content | None = None, note: Content | None = None) -> None:
    """Words on a box's upper and lower edges. Setting them redraws it, even if they are equal."""
    if title is not None and title.markup != (box.border_title or ""):
        box.border_title = title
    if note is not None and note.markup != (box.border_subtitle or ""):
        box.border_subtitle = note


class Line(Static):
    """One line, which is drawn again only when it changes."""

    DEFAULT_CSS = """
    Line { height: 1; text-wrap: nowrap; text-overflow: ellipsis; link-style: none; }
    """
    _shown = NOTHING

    def show(self, content: Content) -> None:
        if not content.is_same(self._shown):
            self._shown = content
            self.update(content, layout=self.styles.is_auto_width)


class Outcome(Static):
    """Says how things went, and takes no room while there is nothing to say."""

    DEFAULT_CSS = "Outcome { display: none; height: auto; }"
    _shown = NOTHING

    def show(self, text: object, style: str = MUTED) -> None:
        content = text if isinstance(text, Content) else plain(text, style)
        if not content.is_same(self._shown):
            self._shown, self.display = content, bool(content)
            self.update(content)
