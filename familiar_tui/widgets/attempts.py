"""Runs an operation for a screen, so that no failure takes the panel down."""

import logging
from collections.abc import Awaitable, Callable

from textual.widget import Widget

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.text import printable

log = logging.getLogger(__name__)


async def failure_of(work: Callable[[], Awaitable[object]]) -> str:
    """What went wrong, in words for the operator, or "" if nothing did."""
    try:
        await work()
    except FamiliarError as error:
        return str(error)
    except Exception as error:
        log.exception("An action in the panel failed")
        return f"A fault in Familiar ({type(error).__name__}). The Log pane has the details."
    return ""


def attempt(widget: Widget, work: Callable[[], Awaitable[object]]) -> None:
    """Starts `work`, and shows a toast if it fails."""

    async def run() -> None:
        if failure := await failure_of(work):
            widget.notify(printable(failure), severity="error", markup=False, timeout=10)

    widget.run_worker(run)  # type: ignore[arg-type]
