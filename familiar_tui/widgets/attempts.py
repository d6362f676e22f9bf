"""Runs an operation for a screen, so that no failure takes the panel down and no wait is silent."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager

from textual.notifications import SeverityLevel
from textual.widget import Widget

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.text import printable
from familiar_tui.widgets.bars import KeyBar

log = logging.getLogger(__name__)

Work = Callable[[], Awaitable[object]]
NOTICED_AFTER_S = 0.5


async def failure_of(work: Work) -> str:
    """What went wrong, in words for the operator, or "" if nothing did."""
    try:
        await work()
    except FamiliarError as error:
        return str(error)
    except Exception as error:
        log.exception("An action in the panel failed")
        return f"A fault in Familiar ({type(error).__name__}). The Log pane has the details."
    return ""


def attempt(widget: Widget, work: Work, doing: str = "Working") -> None:
    """Starts `work`, and shows a toast if it fails."""

    async def run() -> None:
        with waiting(widget, doing):
            failure = await failure_of(work)
        if failure:
            tell(widget, failure, "error")

    widget.run_worker(run)  # type: ignore[arg-type]


def tell(widget: Widget, text: object, severity: SeverityLevel = "information") -> None:
    """Good news goes once there has been time to read it."""
    words = printable(str(text))
    seconds = min(10, 3 + len(words) / 15) if severity == "information" else 10
    widget.notify(words, severity=severity, markup=False, timeout=seconds)


def copy(widget: Widget, text: str) -> None:
    widget.app.copy_to_clipboard(text)
    widget.notify("Copied, if your terminal allows it.")


@contextmanager
def if_slow(notice: Callable[[], object]) -> Iterator[None]:
    timer = asyncio.get_running_loop().call_later(NOTICED_AFTER_S, notice)
    try:
        yield
    finally:
        timer.cancel()


@contextmanager
def waiting(widget: Widget, doing: str) -> Iterator[None]:
    """If this takes a while, the key bar says what is being done."""

    def notice() -> None:
        for bar in widget.screen.query_children(KeyBar) if widget.is_attached else ():
            bar.begin_wait(doing)
            afterwards.callback(bar.end_wait, doing)

    with ExitStack() as afterwards, if_slow(notice):
        yield
