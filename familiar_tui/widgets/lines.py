"""What tables, feeds and pages share: only the lines in view are drawn, and only if they change."""

from collections.abc import Callable, Hashable, Iterable, Sequence

from textual.cache import LRUCache
from textual.content import Content
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style
from textual.visual import Visual

from familiar_tui.widgets.text import NOTHING, advice

# A margin, and a body that wraps beside it.
Paragraph = tuple[Content, Content]
_LINES_KEPT = 120


class Lines(ScrollView):
    """Lines of which none wraps. With none, it says `empty`."""

    DEFAULT_CSS = "Lines { overflow-x: hidden; text-wrap: nowrap; text-overflow: ellipsis; }"
    can_focus = False

    def __init__(
        self, title: str = "", *, empty: str = "", id: str | None = None, classes: str = "box"
    ) -> None:
        super().__init__(id=id, classes=classes)
        self.border_title = title
        self.auto_links = False
        self.empty = empty
        self._lines: Sequence[Content] = ()
        self._drawn: LRUCache[Hashable, Strip] = LRUCache(_LINES_KEPT)
        self._painted: dict[int, Strip] = {}
        self._width = 0

    @property
    def room(self) -> int:
        """The cells that a line may take. One is kept clear on each side."""
        return max(0, self.scrollable_content_region.width - 2)

    def set_lines(self, lines: Sequence[Content]) -> None:
        self._lines = lines
        self.virtual_size = Size(0, len(lines))
        self.refresh_changed()

    def refresh_changed(self) -> None:
        self._width, height = self.scrollable_content_region.size
        if not self._width:  # It is out of sight, so nothing can be compared.
            self.refresh()
        elif changed := [y for y in range(height) if self._strip(y) is not self._painted.get(y)]:
            self.refresh(*(Region(0, y, self._width, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        self._width = self.scrollable_content_region.width
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        self._painted[y] = self._strip(y)
        return self._painted[y]

    def _strip(self, y: int) -> Strip:
        lines = self._lines or advice(self.empty).wrap(max(1, self._width - 2))
        index = y + self.scroll_offset.y
        return self._draw([lines[index] if index < len(lines) else NOTHING])

    def _draw(
        self,
        parts: Sequence[Content],
        join: Callable[[Sequence[Content]], Content] = NOTHING.join,
        style: Style | None = None,
    ) -> Strip:
        """Equal parts give the very same strip."""
        style, width = style or self.visual_style, max(1, self._width)
        key = (width, style, self.app.theme, *((each.plain, *each.spans) for each in parts))
        if (strip := self._drawn.get(key)) is None:
            line = join(parts).pad_left(1)
            strip = Visual.to_strips(self, line, width, 1, style, apply_selection=False, pad=True)[
                0
            ]
            self._drawn[key] = strip
        return strip


def wrapped(paragraphs: Iterable[Paragraph], width: int) -> list[Content]:
    lines = []
    for margin, body in paragraphs:
        first, *rest = body.wrap(max(1, width - margin.cell_length))
        lines += [margin + first, *(line.pad_left(margin.cell_length) for line in rest)]
    return lines
