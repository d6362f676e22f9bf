"""`familiar facts`"""

import sys
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

import click

from familiar_engine.config.times import time_as_written
from familiar_tui.cli.common import Selection, notice, result, selects_familiar

SHEET = click.Path(exists=True, dir_okay=False, path_type=Path)


def _moment(spelling: str) -> datetime:
    try:
        return time_as_written(spelling.strip())
    except ValueError as error:
        raise click.BadParameter(f"{spelling!r} {error}.") from None


@click.group()
def facts() -> None:
    """Check a sheet of facts, or try it on a message."""


@facts.command(short_help="List a sheet's problems.")
@click.argument("files", metavar="[FILE]...", nargs=-1, type=SHEET)
@selects_familiar
def check(selection: Selection, files: tuple[Path, ...]) -> None:
    """List the problems in a sheet: by default, the familiar's own. Warnings alone exit with 0."""
    from familiar_engine.config.model_names import ModelName
    from familiar_tui.cli.work.fact_trials import open_sheet, own_sheet

    has_errors = False
    for path in files or [own_sheet(selection)]:
        problems = open_sheet(path).check(ModelName.parse)
        for problem in problems:
            severity = "warning" if problem.is_warning else "error"
            result(f"{path}:{problem.line}:{problem.column}: {severity}: {problem.message}")
            has_errors |= not problem.is_warning
        if not problems:
            notice(f"{path} has no problems.")
    if has_errors:
        sys.exit(1)


@facts.command("try", short_help="Show what a sheet does with a message.")
@click.argument("file", required=False, type=SHEET)
@click.option("--message", "-m", "content", default="", metavar="TEXT", help="What is said.")
@click.option("--as", "author", default="Someone", metavar="NAME", help="Who says it.")
@click.option("--name", metavar="NAME", help="The entity's name. By default, from the file's.")
@click.option("--mentioned", is_flag=True, help="The message mentions the entity.")
@click.option("--channel", default="general", metavar="NAME", help="Where it is said.")
@click.option("--nsfw", is_flag=True, help="The channel is age-restricted.")
@click.option("--at", type=_moment, metavar="TIME", help="When, as in 2026-01-30 23:00.")
@click.option(
    "--retry-ms", type=click.IntRange(0, 10**12), default=0, metavar="N", help="Time waited so far."
)
@click.option(
    "--json",
    "cases",
    type=click.File("rb"),
    metavar="CASES",
    help="Read cases as JSON Lines, from - or a file, and print one result for each.",
)
@selects_familiar
def try_(selection: Selection, file: Path | None, cases: BinaryIO | None, **trial: Any) -> None:
    """Show what each line of a sheet does with a message: by default, the familiar's own sheet.

    \b
    familiar facts try -m "Wisp, are you there?" --as Ingrid
    """
    if cases and file:
        raise click.UsageError("Each case brings its own facts, so --json takes no sheet.")
    if cases:
        from familiar_tui.cli.work.fact_cases import answer_cases

        succeeded = answer_cases(cases)
    else:
        from familiar_tui.cli.work.fact_trials import own_sheet, show_trial

        if not file:
            trial["name"] = trial["name"] or selection.open().read_name()
        succeeded = show_trial(file or own_sheet(selection), **trial)
    if not succeeded:
        sys.exit(1)
