"""`familiar new`"""

from pathlib import Path

import click

from familiar_tui.cli.common import Selection, notice, result, selects_familiar


@click.command(short_help="Create a familiar, blank or from a card.")
@click.argument("new_id", metavar="ID")
@click.option(
    "--card",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Make it from a character card: PNG, JSON or CHARX.",
)
@click.option("--name", default="", help="What it is called, if not its id or as its card says.")
@selects_familiar
def new(selection: Selection, new_id: str, card: Path | None, name: str) -> None:
    """Create a familiar, and print its folder.

    \b
    familiar new old-tom
    familiar new marten --card marten.png
    """
    if card:
        from familiar_tui.cli.work.cards import new_from_card

        folder, first = new_from_card(selection, new_id, card, name), "To meet it,"
    else:
        folder = selection.data.create(new_id, name)
        first = "Say who it is in character.md there, then"
    result(str(folder.path))
    notice(f"{first} run: familiar --familiar {folder.id}")
