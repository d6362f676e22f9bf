"""The work of `familiar memory write` and `rebuild`. Each returns True if it ran to its end."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.domain.calls import Slot
from familiar_engine.domain.events import Event, MemoriesChanged
from familiar_engine.domain.text import counted
from familiar_engine.engine import Engine
from familiar_engine.running import open_familiar
from familiar_tui.cli.common import notice, result
from familiar_tui.cli.work.headless import if_in_use
from familiar_tui.cli.work.progress import showing_progress, showing_wait
from familiar_tui.cli.work.typed_lines import confirm


async def write_memories(data: DataFolder, folder: FamiliarFolder) -> bool:
    async with _held(data, folder) as engine, _writing(engine):
        result(await engine.mind.projectors.run_now("writer"))
    return True


async def rebuild_projection(
    data: DataFolder, folder: FamiliarFolder, name: str, *, imported: bool, ask: bool
) -> bool:
    async with _held(data, folder) as engine:
        mind = engine.mind
        if name == "index":
            with showing_progress() as on_progress:
                on_progress("Clearing the index", 0, 0)
                await mind.recall.rebuild(on_progress)
            result("Rebuilt the index.")
        elif name == "files":
            await mind.library.write()
            result("Wrote the memory files.")
        elif name == "summaries":
            with showing_wait("Summarising"):
                outcome = await mind.projectors.rebuild(name)
            result(outcome)
        else:
            await _agree_to_the_cost(engine, imported=imported, ask=ask)
            async with _writing(engine):
                result(await mind.projectors.rebuild(name, imported=imported))
    return True


async def _agree_to_the_cost(engine: Engine, *, imported: bool, ask: bool) -> None:
    calls = await engine.mind.projectors.calls_to_rebuild_writer(imported=imported)
    if not calls:
        return
    model = engine.models.targets(Slot.MEMORY_WRITER)[0].model.short
    notice(
        f"This takes about {counted(calls, 'call')} to {model}."
        " If it is interrupted, the familiar makes the rest when it next runs."
    )
    if ask:
        await confirm("Go on?", otherwise="Nothing was rebuilt")


@asynccontextmanager
async def _held(data: DataFolder, folder: FamiliarFolder) -> AsyncIterator[Engine]:
    with if_in_use("Stop that first, or run the writer from the panel's Memory pane."):
        async with open_familiar(data, folder, "`familiar memory`") as engine:
            for problem in engine.files.problems:
                notice(problem)
            yield engine


@asynccontextmanager
async def _writing(engine: Engine) -> AsyncIterator[None]:
    """Shows the writer's progress, and then brings the files up to date with it."""

    shown = ""

    def show(event: Event) -> None:
        nonlocal shown
        if isinstance(event, MemoriesChanged):
            status = engine.mind.projectors.status("writer").partition(";")[0]
            if status != shown:
                notice(shown := status)

    engine.events.listen(show)
    try:
        yield
    finally:
        engine.events.ignore(show)
    if "files" in engine.settings.providers.memory.projectors:
        await engine.mind.library.write()
