"""Shows how far long work has come: a bar at a terminal, and elsewhere a line for each tenth."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from familiar_tui.cli.common import notice

# Told a stage's name, how much is done, and of how much, or of 0 if that is unknown.
OnProgress = Callable[[str, int, int], None]


@contextmanager
def showing_progress(*, only_at_a_terminal: bool = False) -> Iterator[OnProgress]:
    """A command that cron may run keeps quiet, or else each run would send mail."""
    if not sys.stderr.isatty():
        yield (lambda *_: None) if only_at_a_terminal else _in_lines()
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:

        def show(stage: str, done: int, total: int) -> None:
            if [task.description for task in bar.tasks] != [stage]:
                for earlier in bar.task_ids:
                    bar.remove_task(earlier)
                bar.add_task(stage, total=None)
            bar.update(bar.task_ids[0], completed=done, total=total or None)

        yield show


@contextmanager
def showing_wait(stage: str) -> Iterator[None]:
    """For work of no known length."""
    with showing_progress(only_at_a_terminal=True) as on_progress:
        on_progress(stage, 0, 0)
        yield


def _in_lines() -> OnProgress:
    tenths: dict[str, int] = {}

    def show(stage: str, done: int, total: int) -> None:
        tenth = 10 * done // max(total, 1)
        if tenths.get(stage) != tenth:
            tenths[stage] = tenth
            notice(f"{stage}: {done / max(total, 1):.0%}")

    return show
