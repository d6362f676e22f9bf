"""`familiar recall`"""

import sys

import click

from familiar_tui.cli.common import ID, Selection, selects_familiar


@click.command(short_help="List what it would recall.")
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@click.option("--channel", type=ID, help="Where it is asked. By default, the console.")
@click.option("--server", type=ID, help="The channel's server. Alone: any open channel there.")
@click.option(
    "--limit",
    type=click.IntRange(1, 1000),
    default=10,
    metavar="N",
    help="How many to list at most. By default, 10.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each query.")
@selects_familiar
def recall(
    selection: Selection,
    words: tuple[str, ...],
    channel: int | None,
    server: int | None,
    limit: int,
    as_json: bool,
) -> None:
    """List what the familiar would recall, best first. QUERY - reads one query per line.

    \b
    familiar recall "the ferry" --server 1234
    """
    if server is not None and channel == 0:
        raise click.UsageError("Channel 0 is the console, which has no server.")
    from familiar_tui.cli.work.headless import run_until_stopped
    from familiar_tui.cli.work.recall import list_recalled

    query = " ".join(words)
    work = list_recalled(
        selection.data, selection.open(), query, channel, server, limit=limit, as_json=as_json
    )
    if not run_until_stopped(work):
        sys.exit(1)
