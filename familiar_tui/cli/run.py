"""`familiar run`"""

import click

from familiar_tui.cli.common import Selection, selects_familiar


@click.command(short_help="Run on Discord with no panel.")
@selects_familiar
def run(selection: Selection) -> None:
    """Run on Discord with no panel, until Ctrl-C or SIGTERM. Logs to standard error."""
    from familiar_tui.cli.work.headless import run_until_stopped
    from familiar_tui.cli.work.run import serve

    run_until_stopped(serve(selection.data, selection.open()))
