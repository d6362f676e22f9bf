"""`familiar forget`"""

import sys

import click

from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.domain.errors import FamiliarError
from familiar_tui.cli.common import Selection, notice, result, selects_familiar


@click.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@selects_familiar
def forget(selection: Selection, name: str, yes: bool) -> None:
    """Erase a person: their messages, the replies to them, and all that was learned.

    NAME is a name that they have gone by, or their id.
    """
    if not yes and not sys.stdin.isatty():
        raise FamiliarError("Nothing was erased: there is no terminal to ask at. Add --yes.")
    from familiar_tui.cli.work.headless import run_until_stopped

    erased = run_until_stopped(_forget(selection.data, selection.open(), name.strip(), yes))
    if erased is None:
        notice("Stopped. An erasure that had begun is finished at the next start.")
    if not erased:
        sys.exit(1)


async def _forget(data: DataFolder, folder: FamiliarFolder, name: str, yes: bool) -> bool:
    from familiar_engine.config.lock import InUseError
    from familiar_engine.domain.text import printable
    from familiar_engine.running import open_familiar
    from familiar_tui.cli.work.typed_lines import confirm

    try:
        async with open_familiar(data, folder, "`familiar forget`") as engine:
            people = engine.mind.people
            found = {slug: f"{people.name_of(slug)} ({slug})" for slug in people.called(name)}
            if not found:
                raise FamiliarError(
                    f"Nothing was erased: {engine.name} knows nobody called {name}."
                )
            if len(found) > 1:
                raise FamiliarError(
                    f"Nothing was erased: {len(found)} people have been called {name}. "
                    "Name one by what stands in brackets.\n  " + "\n  ".join(found.values())
                )
            ((slug, person),) = found.items()
            if not yes and not await confirm(printable(f"Erase {person} for good?")):
                notice("Nothing was erased.")
                return False
            result(f"Forgot {person}. {await engine.mind.erasure.forget(slug)}")
            return True
    except InUseError as error:
        raise FamiliarError(f"{error} In the panel, forget a person in the Memory pane.") from None
