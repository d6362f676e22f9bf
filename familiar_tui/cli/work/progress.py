"""Shows how far long work has come: a bar at a terminal, and elsewhere a line for each tenth."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from familiar_tui.cli.common import notice

# Told a stage's name, how much is done, and of how much.
OnProgress = Callable[[str, int, int], None]


@contextmanager
def showing_progress() -> Iterator[OnProgress]:
    if not sys.stderr.isatty():
        yield _in_lines()
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", visible=False)
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total, visible=True
        )


def _in_lines() -> OnProgress:
    tenths: dict[str, int] = {}

    def show(stage: str, done: int, total: int) -> None:
        tenth = 10 * done // max(total, 1)
        if tenths.get(stage) != tenth:
            tenths[stage] = tenth
            notice(f"{stage}: {done / max(total, 1):.0%}")

    return show
