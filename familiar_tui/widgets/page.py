"""Text of any length, read from the top."""

import asyncio
from collections.abc import Iterator, Sequence

from familiar_tui.widgets.lines import Lines, Paragraph, wrapped

_SCREENS_AT_FIRST = 2


class Page(Lines, can_focus=True):
    """Wrapping is slow, so the rest of a long text waits until someone comes to read it."""

    DEFAULT_CSS = "Page { scrollbar-gutter: stable; }"
    _paragraphs: Sequence[Paragraph] = ()
    _wrapped_at = 0
    _is_cut = False

    @classmethod
    def of(cls, paragraphs: Sequence[Paragraph]) -> "Page":
        """With no box around it."""
        page = cls(classes="")
        page._paragraphs = paragraphs
        return page

    def show(self, paragraphs: Sequence[Paragraph], *, keep_place: bool = False) -> None:
        if _looks(paragraphs) != _looks(self._paragraphs):
            self._paragraphs = paragraphs
            if not keep_place:
                self.scroll_to(y=0, animate=False)
            self._wrap_start()

    def on_resize(self) -> None:
        if self.room == self._wrapped_at:
            return
        if self.scroll_y:  # The start alone would lose the reader's place.
            self._wrapped_at, self._is_cut = self.room, True
            self._finish()
        else:
            self._wrap_start()

    def on_focus(self) -> None:
        self._finish()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if new_value > old_value:
            self._finish()

    def _wrap_start(self) -> None:
        self.workers.cancel_node(self)
        self._wrapped_at = self.room
        most = _SCREENS_AT_FIRST * self.size.area
        self._is_cut = sum(len(body) for _, body in self._paragraphs) > most
        self.set_lines(wrapped(_first(self._paragraphs, most), self.room))
        if self.has_focus:
            self._finish()

    def _finish(self) -> None:
        async def wrap_all() -> None:
            self.set_lines(await asyncio.to_thread(wrapped, self._paragraphs, self.room))

        if self._is_cut and self.room:
            self._is_cut = False
            self.run_worker(wrap_all, exclusive=True)  # type: ignore[arg-type]


def _first(paragraphs: Sequence[Paragraph], characters: int) -> Iterator[Paragraph]:
    for margin, body in paragraphs:
        if characters > 0:
            yield margin, body[:characters]
        characters -= len(body)


def _looks(paragraphs: Sequence[Paragraph]) -> list[object]:
    return [(part.plain, part.spans) for paragraph in paragraphs for part in paragraph]
