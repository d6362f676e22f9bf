"""The work of `familiar memory`. Each function returns True once it has run to its end."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from itertools import groupby

from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.config.lock import InUseError
from familiar_engine.domain.calls import Slot
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.events import Event, MemoriesChanged
from familiar_engine.domain.memory import Memory
from familiar_engine.engine import Engine
from familiar_engine.memory.projectors.wording import topic_slug
from familiar_engine.running import open_familiar
from familiar_tui.cli.common import notice, result
from familiar_tui.cli.moments import parse_moment
from familiar_tui.cli.work.typed_lines import confirm
from familiar_tui.wording import counted


async def list_memories(
    data: DataFolder, folder: FamiliarFolder, about: str | None, as_of: str | None
) -> bool:
    async with open_familiar(data, folder, None) as engine:
        zone, now = engine.settings.zone, engine.clock.now()
        at = now if as_of is None else parse_moment(as_of, now, zone)
        memories = await engine.history.memories.believed(at)
        if about is not None:
            subjects = {f"people/{slug}" for slug in engine.mind.people.called(about.strip())}
            subjects |= {f"topics/{topic_slug(about)}", about.strip()}
            memories = [memory for memory in memories if memory.subject in subjects]
        if as_of is not None:
            notice(f"As believed on {at.astimezone(zone):%A %Y-%m-%d at %H:%M} ({zone.key}):")
        if not memories:
            notice("No memories." if about is None else f"No memories about {about}.")
        memories.sort(key=lambda memory: memory.subject)
        for subject, group in groupby(memories, lambda memory: memory.subject):
            kind, _, slug = subject.partition("/")
            result(
                f"{engine.mind.people.name_of(slug)} ({subject})" if kind == "people" else subject
            )
            for memory in group:
                result(_line(engine, memory))
    return True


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
            await mind.recall.rebuild()
            result("Rebuilt the index.")
        elif name == "files":
            await mind.library.write()
            result("Wrote the memory files.")
        elif name == "summaries":
            result(await mind.projectors.rebuild(name))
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
    if ask and not (sys.stdin.isatty() and await confirm("Go on?")):
        raise FamiliarError("Nothing was rebuilt. With --yes it goes on without asking.")


@asynccontextmanager
async def _held(data: DataFolder, folder: FamiliarFolder) -> AsyncIterator[Engine]:
    try:
        async with open_familiar(data, folder, "`familiar memory`") as engine:
            for problem in engine.files.problems:
                notice(problem)
            yield engine
    except InUseError as error:
        raise FamiliarError(
            f"{error} Stop that first, or run the writer from the panel's Memory pane."
        ) from None


@asynccontextmanager
async def _writing(engine: Engine) -> AsyncIterator[None]:
    """Shows the writer's progress, and then brings the files up to date with it."""

    def show(event: Event) -> None:
        if isinstance(event, MemoriesChanged):
            notice(engine.mind.projectors.status("writer").partition(";")[0])

    engine.events.listen(show)
    try:
        yield
    finally:
        engine.events.ignore(show)
    if "files" in engine.settings.providers.memory.projectors:
        await engine.mind.library.write()


def _line(engine: Engine, memory: Memory) -> str:
    def when(moment: datetime) -> datetime:
        return moment.astimezone(engine.settings.zone)

    notes = [", ".join(map(engine.audiences.label, sorted(memory.rooms))) or "everywhere"]
    if memory.valid_to:
        notes.append(f"until {when(memory.valid_to):%Y-%m-%d %H:%M}")
    if memory.retired_at:
        fate = "superseded" if memory.replaced_by else "retired"
        notes.append(f"{fate} {when(memory.retired_at):%Y-%m-%d}")
    text = " ".join(memory.text.split())
    return f"  {when(memory.valid_from):%Y-%m-%d}  {text}  [{'; '.join(notes)}]"
