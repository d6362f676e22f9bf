"""`familiar backup` and `familiar restore`"""

import sys
from datetime import UTC, datetime
from pathlib import Path

import click

from familiar_engine.domain.errors import FileError
from familiar_tui.cli.common import Selection, notice, result, selects_familiar


@click.command(short_help="Save its files and history in a zip file.")
@click.argument("path", type=click.Path(path_type=Path), default=".")
@click.option("--force", is_flag=True, help="Replace PATH if it is a file.")
@selects_familiar
def backup(selection: Selection, path: Path, force: bool) -> None:
    """Write the familiar's files and history to a zip file, even while it runs.

    PATH is the file, or a folder to put a dated one in. It holds private talk, but not .env.
    """
    from familiar_engine.config.secrets import Secrets
    from familiar_engine.transfer.backup import back_up
    from familiar_tui.cli.work.progress import showing_progress

    folder, now, path = selection.open(), datetime.now(UTC), path.expanduser()
    if path.is_dir():
        path /= f"{folder.id}-{now:%Y-%m-%d-%H%M%S}.zip"
    elif path.suffix.lower() != ".zip":
        raise FileError(path, "", "is no folder; name one that exists, or a file ending in .zip")
    if path.exists() and not force:
        raise FileError(path, "", "exists; add --force to replace it")
    with showing_progress(only_at_a_terminal=True) as on_progress:
        back_up(folder, Secrets(selection.data.env_file), path, now, on_progress)
    result(str(path))


@click.command(short_help="Put a backup in its place.")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--yes", "-y", is_flag=True, help="Replace the familiar without asking.")
@click.option(
    "--without-erasures",
    is_flag=True,
    help="For a history too damaged to say what was erased. Erased text comes back.",
)
@selects_familiar
def restore(selection: Selection, file: Path, yes: bool, without_erasures: bool) -> None:
    """Put a backup in the familiar's place, less whatever has been erased since.

    It goes back under the id that it had, unless --familiar names another.
    """
    from familiar_tui.cli.work.headless import run_until_stopped
    from familiar_tui.cli.work.restore import bring_back

    if not run_until_stopped(bring_back(selection, file.expanduser(), yes, not without_erasures)):
        notice("Nothing was restored.")
        sys.exit(1)
