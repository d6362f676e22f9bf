"""A part of a screen that shows the engine. It records events cheaply and paints on a timer."""

import logging
from contextlib import suppress

from textual.widget import Widget

from familiar_engine.domain.events import Event
from familiar_engine.engine import Engine
from familiar_tui.widgets.attempts import failure_of, tell, waiting

log = logging.getLogger(__name__)

_MOST_PAINTS_PUT_OFF = 5


class View(Widget):
    WATCHES: tuple[type[Event], ...] = ()
    PAUSE_S = 0.05
    # Keys wait for a paint, which keeps them in step with it, unless it may take long.
    MAY_BE_SLOW = False

    def __init__(self, engine: Engine, *children: Widget, id: str | None = None) -> None:
        super().__init__(*children, id=id)
        self.engine = engine
        self._is_due = False
        self._paints_put_off = 0
        self._failure = ""

    def on_mount(self) -> None:
        self.engine.events.listen(self.hear)

    def on_unmount(self) -> None:
        with suppress(ValueError):  # It failed before it came to listen.
            self.engine.events.ignore(self.hear)

    async def on_show(self) -> None:
        await self._paint_unasked()

    def hear(self, event: Event) -> None:
        if isinstance(event, self.WATCHES):
            self.invalidate()

    def invalidate(self) -> None:
        """Paints shortly. The pause gathers events, and lets a reply's own work go first."""
        if not self._is_due and self.display and self.is_running:
            self._is_due = True
            # A timer needs the app's context, which an event from another thread lacks.
            self.call_later(self.set_timer, self.PAUSE_S, self._paint_when_clear)

    def tick(self) -> None:
        """Each second that it is in view, for what changes with no event."""

    def would_delay_a_reply(self) -> bool:
        """While this holds, a paint that nobody asked for waits a little longer."""
        return False

    async def repaint(self) -> None:
        """Paints now: for what the operator has just done."""
        self._is_due = False
        with waiting(self, "Loading"):
            failure = await failure_of(self.paint)
        if failure and failure != self._failure:
            log.warning("%s could not be shown: %s", type(self).__name__, failure)
            tell(self, f"What is shown is out of date. {failure}", "error")
        self._failure = failure

    async def paint(self) -> None:
        """Shows the engine as it is now."""

    async def _paint_when_clear(self) -> None:
        if self.would_delay_a_reply() and self._paints_put_off < _MOST_PAINTS_PUT_OFF:
            self._paints_put_off += 1
            self.set_timer(self.PAUSE_S, self._paint_when_clear)
        else:
            self._paints_put_off = 0
            await self._paint_unasked()

    async def _paint_unasked(self) -> None:
        if self.MAY_BE_SLOW:
            self.run_worker(self.repaint)  # type: ignore[arg-type]
        else:
            await self.repaint()
