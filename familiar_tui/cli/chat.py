"""`familiar chat`"""

import sys

import click

from familiar_tui.cli.common import ID, Selection, selects_familiar


@click.command(short_help="Talk to it in this terminal.")
@click.option("--channel", type=ID, default=0, help="Where to talk. By default, the console.")
@click.option("--server", type=ID, help="The channel's server. With none, it is private.")
@click.option("--as", "name", metavar="NAME", default="", help="Who is talking.")
@selects_familiar
def chat(selection: Selection, channel: int, server: int | None, name: str) -> None:
    """Say each line of input to the familiar, and print its replies. Nothing goes to Discord.

    \b
    echo "Is the lamp lit?" | familiar chat --as Ingrid
    """
    if server is not None and not channel:
        raise click.UsageError("--server needs --channel: the console is private.")
    from familiar_tui.cli.work.chat import converse
    from familiar_tui.cli.work.headless import run_until_stopped

    work = converse(selection.data, selection.open(), channel, server, name.strip())
    if not run_until_stopped(work):
        sys.exit(1)
