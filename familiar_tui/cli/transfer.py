"""`familiar import` and `familiar export`"""

import sys
from pathlib import Path

import click

from familiar_tui.cli.common import Selection, selects_familiar


@click.command("import")
@click.argument("path", type=click.Path(path_type=Path))
@selects_familiar
def import_(selection: Selection, path: Path) -> None:
    """Bring in a chat log (JSON Lines)."""
    from familiar_tui.cli.headless import run_until_stopped
    from familiar_tui.cli.transferring import bring_in

    if not run_until_stopped(bring_in(selection, path)):
        sys.exit(1)


@click.command()
def export() -> None:
    pass
