"""A part of a screen that shows the engine. It records events cheaply and paints on a timer."""

import logging

from textual.widget import Widget

from familiar_engine.domain.events import Event
from familiar_engine.engine import Engine
from familiar_tui.widgets.attempts import failure_of

log = logging.getLogger(__name__)


class View(Widget):
    WATCHES: tuple[type[Event], ...] = ()
    PAUSE_S = 0.05

    def __init__(self, engine: Engine, *children: Widget, id: str | None = None) -> None:
        super().__init__(*children, id=id)
        self.engine = engine
        self.is_stale = True
        self.is_painting = False

    def on_mount(self) -> None:
        self.engine.events.listen(self.hear)

    def on_unmount(self) -> None:
        self.engine.events.ignore(self.hear)

    def on_show(self) -> None:
        self.invalidate()

    def hear(self, event: Event) -> None:
        if isinstance(event, self.WATCHES):
            self.invalidate()

    def invalidate(self) -> None:
        """Paints at once, but no more often than every PAUSE_S, and not while hidden."""
        self.is_stale = True
        if self.display and self.is_running and not self.is_painting:
            self.is_painting = True
            self.call_later(self._paint_now)

    async def paint(self) -> None:
        """Shows the engine as it is now."""

    async def _paint_now(self) -> None:
        self.is_stale = False
        if failure := await failure_of(self.paint):
            log.warning("%s could not be shown: %s", type(self).__name__, failure)
        self.set_timer(self.PAUSE_S, self._end_pause)

    def _end_pause(self) -> None:
        self.is_painting = False
        if self.is_stale:
            self.invalidate()
