"""What the engine has been doing."""

import logging

from textual.app import ComposeResult
from textual.binding import Binding

from familiar_engine.engine import Engine
from familiar_engine.logs import LogLine
from familiar_tui.panes.pane import Pane
from familiar_tui.widgets.feed import Feed
from familiar_tui.widgets.lines import Paragraph
from familiar_tui.widgets.text import BAD, MUTED, WARY, entitle, plain

_LINES_SHOWN = 200


class LogPane(Pane):
    DEFAULT_CSS = "LogPane Feed { height: 1fr; }"
    TITLE = "Log"
    BINDINGS = [
        Binding("w", "warnings", "warnings only", tooltip="Show warnings only, or everything")
    ]

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._feed: Feed[LogLine] = Feed(self._draw)
        self._warnings_only = False
        self._painted_count = 0

    def compose(self) -> ComposeResult:
        yield self._feed

    def tick(self) -> None:
        # Any thread may log, so the pane looks for itself.
        if self.engine.recent_log.count != self._painted_count:
            self.invalidate()

    def take_focus(self) -> None:
        self._feed.focus()

    async def paint(self) -> None:
        self._painted_count = self.engine.recent_log.count
        least = logging.WARNING if self._warnings_only else logging.NOTSET
        lines = [line for line in self.engine.recent_log.lines if line.level >= least]
        title = "Warnings" if self._warnings_only else "Log"
        entitle(self._feed, plain(title), plain("logs/familiar.log holds the rest"))
        self._feed.show(lines[-_LINES_SHOWN:], "Nothing has gone wrong. Press w to see everything.")

    def action_warnings(self) -> None:
        self._warnings_only = not self._warnings_only
        self.invalidate()

    def _draw(self, line: LogLine) -> list[Paragraph]:
        time = plain(f"{line.at.astimezone(self.engine.settings.zone):%H:%M:%S}  ", MUTED)
        style = BAD if line.level > logging.WARNING else WARY if line.level > logging.INFO else ""
        return [(time, plain(line.text, style))]
