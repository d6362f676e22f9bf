"""`familiar import` and `familiar export`"""

import sys
from pathlib import Path

import click

from familiar_tui.cli.common import ID, Selection, notice, selects_familiar


@click.command("import")
@click.argument("path", type=click.Path(path_type=Path))
@selects_familiar
def import_(selection: Selection, path: Path) -> None:
    """Bring in a chat log, or a familiar's whole folder.

    A chat log is JSON Lines, with id, channel, server (optional), author, time and text.
    """
    from familiar_tui.cli.headless import run_until_stopped
    from familiar_tui.cli.transferring import bring_in

    if not run_until_stopped(bring_in(selection, path)):
        notice("Stopped. Nothing is half-imported, and it is safe to run this again.")
        sys.exit(1)


@click.command()
@click.argument("file", type=click.Path(allow_dash=True, readable=False))
@click.option("--channel", type=ID, help="Only this channel. 0 is the console.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@selects_familiar
def export(selection: Selection, file: str, channel: int | None, force: bool) -> None:
    """Write the history, private talk included, to FILE.jsonl, or with - to standard output."""
    from familiar_tui.cli.headless import run_until_stopped
    from familiar_tui.cli.transferring import write_out

    path = None if file == "-" else Path(file)
    if not run_until_stopped(write_out(selection, path, channel, overwrite=force)):
        notice("Stopped before the export was complete.")
        sys.exit(1)
