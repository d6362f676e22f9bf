"""`familiar forget`"""

import sys

import click

from familiar_tui.cli.common import Selection, notice, selects_familiar


@click.command(short_help="Erase a person.")
@click.argument("name")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@selects_familiar
def forget(selection: Selection, name: str, yes: bool) -> None:
    """Erase a person: their messages, the replies to them, and all that was learned.

    NAME is a name that they have gone by, or their id.
    """
    from familiar_tui.cli.work.forget import erase_person
    from familiar_tui.cli.work.headless import run_until_stopped

    work = erase_person(selection.data, selection.open(), name.strip(), yes=yes)
    if not run_until_stopped(work):
        notice("Stopped. An erasure that had begun is finished at the next start.")
        sys.exit(1)
