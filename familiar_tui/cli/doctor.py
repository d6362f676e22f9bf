"""`familiar doctor`"""

import sys

import click

from familiar_engine.domain.text import printable
from familiar_tui.cli.common import Selection, result, selects_familiar

_COLOURS = {"ok": "green", "note": "yellow", "fault": "red"}


@click.command(short_help="Check the set-up, and say how to mend each fault.")
@selects_familiar
def doctor(selection: Selection) -> None:
    """Check files, keys, models, voice and Discord, and say how to mend each.

    With no familiar named, checks them all. Exits with 1 if anything is at fault.
    """
    import asyncio

    from familiar_engine.doctor import examine
    from familiar_tui.cli.work.progress import showing_wait

    data = selection.data
    folders = ([] if selection.named else data.installed()) or [selection.open()]

    async def count_faults() -> int:
        faults = 0
        for folder in folders:
            result(folder.id)
            findings = examine(data, folder)
            while True:
                with showing_wait("Checking"):
                    if not (finding := await anext(findings, None)):
                        break
                grade = click.style(f"{finding.grade:5}", fg=_COLOURS[finding.grade])
                click.echo(f"  {grade}  {finding.topic:7}  {printable(finding.text)}")
                faults += finding.grade == "fault"
        return faults

    if asyncio.run(count_faults()):
        sys.exit(1)
