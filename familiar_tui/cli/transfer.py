"""`familiar import` and `familiar export`"""

import sys
from pathlib import Path

import click

from familiar_tui.cli.common import ID, Selection, notice, selects_familiar


@click.command("import", short_help="Bring in a card, a lorebook, a chat log or a folder.")
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--cast", is_flag=True, help="A card joins the familiar's cast, as an entity.")
@click.option("--yes", "-y", is_flag=True, help="Replace a persona or a lorebook without asking.")
@click.option("--force", is_flag=True, help="Import a card or a book again, over your edits to it.")
@selects_familiar
def import_(selection: Selection, path: Path, cast: bool, yes: bool, force: bool) -> None:
    """Bring in a character card, a lorebook, a chat log, or a familiar's whole folder.

    A card is PNG, JSON or CHARX. It makes a new familiar, unless you name one or one has its name.

    A folder may also be a Volute mind's, with volute.json, config.json and routes.json.

    A chat log is JSON Lines, with id, channel, server (optional), author, time and text.
    """
    from familiar_engine.transfer.kinds import Kind, kind_in

    kind = kind_in(path)
    if cast and kind is not Kind.CARD:
        raise click.UsageError("--cast is for a character card.")
    if kind is Kind.CARD and not cast:
        from familiar_tui.cli.work.cards import bring_in_card

        bring_in_card(selection, path, yes=yes, force=force)
        return

    from familiar_tui.cli.work.headless import run_until_stopped
    from familiar_tui.cli.work.transfer import bring_in, bring_into_cast

    work = bring_into_cast(selection, path, yes=yes) if cast else bring_in(selection, path, kind)
    if not run_until_stopped(work):
        notice("Stopped. Nothing is half-imported, and it is safe to run this again.")
        sys.exit(1)


@click.command(short_help="Write out its card, or its history.")
@click.argument("file", type=click.Path(allow_dash=True, readable=False))
@click.option("--channel", type=ID, help="Only this channel. 0 is the console.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@selects_familiar
def export(selection: Selection, file: str, channel: int | None, force: bool) -> None:
    """Write a character card to FILE.png, FILE.json or FILE.charx.

    It holds the persona and the lorebooks, and no secret, history or memory.

    FILE.jsonl gets the history instead, private talk included, and - prints that.
    """
    from familiar_engine.transfer.kinds import Kind, kind_named

    path = None if file == "-" else Path(file)
    if path and kind_named(path) is Kind.CARD:
        if channel is not None:
            raise click.UsageError("--channel is for the history, which goes to FILE.jsonl.")
        from familiar_tui.cli.work.cards import write_out_card

        write_out_card(selection, path, overwrite=force)
        return

    from familiar_tui.cli.work.export import write_out
    from familiar_tui.cli.work.headless import run_until_stopped

    if not run_until_stopped(write_out(selection, path, channel, overwrite=force)):
        notice("Stopped before the export was complete.")
        sys.exit(1)
