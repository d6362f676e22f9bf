"""The work of `familiar forget`."""

from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.engine import Engine
from familiar_engine.running import open_familiar
from familiar_tui.cli.common import result
from familiar_tui.cli.work.headless import if_in_use
from familiar_tui.cli.work.progress import showing_wait
from familiar_tui.cli.work.typed_lines import confirm, require_terminal

_NOT_DONE = "Nothing was erased"


async def erase_person(data: DataFolder, folder: FamiliarFolder, name: str, *, yes: bool) -> bool:
    if not yes:
        require_terminal(otherwise=_NOT_DONE)
    with if_in_use("In the panel, forget a person in the Memory pane."):
        async with open_familiar(data, folder, "`familiar forget`") as engine:
            slug, person = _only_one_called(engine, name)
            if not yes:
                await confirm(f"Erase {person} for good?", otherwise=_NOT_DONE)
            with showing_wait("Erasing"):
                erased = await engine.mind.erasure.forget(slug)
            result(f"Forgot {person}. {erased}")
    return True


def _only_one_called(engine: Engine, name: str) -> tuple[str, str]:
    people = engine.mind.people
    found = {slug: f"{people.name_of(slug)} ({slug})" for slug in people.called(name)}
    if not found:
        raise FamiliarError(f"{_NOT_DONE}: {engine.name} knows nobody called {name}.")
    if len(found) > 1:
        raise FamiliarError(
            f"{_NOT_DONE}: {len(found)} people have been called {name}. "
            "Name one by what stands in brackets.\n  " + "\n  ".join(found.values())
        )
    return found.popitem()
