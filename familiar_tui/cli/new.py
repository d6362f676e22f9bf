"""`familiar new`"""

import click

from familiar_tui.cli.common import Selection, notice, result, selects_familiar


@click.command()
@click.argument("new_id", metavar="ID")
@click.option("--name", default="", help="What it is called, if that is not its id.")
@selects_familiar
def new(selection: Selection, new_id: str, name: str) -> None:
    """Create a familiar, and print its folder."""
    folder = selection.data.create(new_id, name)
    result(str(folder.path))
    notice(f"Say who it is in character.md there, then run: familiar --familiar {folder.id}")
