"""Runs an import or an export, and says how it goes."""

import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, nullcontext
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from familiar_engine.cards.parcel import open_parcel
from familiar_engine.config.files import new_file
from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.config.identity import Identity
from familiar_engine.config.lock import InUseError
from familiar_engine.config.signatures import sign_file
from familiar_engine.conversation.cast.editing import CastEditing
from familiar_engine.conversation.cast.importing import join_cast
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.engine import Engine
from familiar_engine.running import open_familiar
from familiar_engine.transfer.folder.whole import home_for, import_folder
from familiar_engine.transfer.kinds import Kind
from familiar_engine.transfer.log_export import export_log
from familiar_engine.transfer.log_import import import_log
from familiar_engine.transfer.report import OnProgress, Report
from familiar_engine.transfer.volute.source import MindFolder
from familiar_engine.transfer.volute.whole import import_mind
from familiar_tui.cli.common import Selection, notice, result
from familiar_tui.cli.work.cards import show_and_ask
from familiar_tui.wording import counted

_IMPORTERS = {Kind.CHAT_LOG: import_log, Kind.FOLDER: import_folder, Kind.MIND: import_mind}


async def bring_in(selection: Selection, path: Path, kind: Kind) -> bool:
    data = selection.data
    async with AsyncExitStack() as opened:
        undo = opened.enter_context(ExitStack())
        if kind is not Kind.CHAT_LOG:
            mind = MindFolder.within(path) if kind is Kind.MIND else None
            root = mind.root if mind else path
            folder = undo.enter_context(home_for(data, root, selection.named))
        else:
            folder = selection.open()
        engine = await opened.enter_async_context(_opened(selection, folder))
        with _progress() as on_progress:
            report = await _IMPORTERS[kind](engine.mind, path, on_progress)
        undo.close()  # From here on, a new familiar is whole and stays.
        result(describe(report, folder.id))
        await engine.files.reload([folder.channels])
        with _progress() as on_progress:
            await engine.mind.recall.catch_up(on_progress)
        if engine.mind.recall.trouble:
            notice(engine.mind.recall.trouble)
    return True


async def bring_into_cast(selection: Selection, path: Path, *, yes: bool) -> bool:
    parcel, folder = open_parcel(path), selection.open()
    async with _opened(selection, folder) as engine:
        confirm = partial(show_and_ask, familiar_id=folder.id, yes=yes)
        entity = await join_cast(CastEditing(engine.cast, engine.profile), parcel, confirm)
        sheet = engine.cast.files.path_of(entity)
    result(f"Imported {entity.label} into {folder.id}'s cast, as {sheet}.\n\n{parcel.account}")
    if not entity.bindings:
        notice("\nIt speaks once it is bound to a channel, with /bind or in the Cast pane.")
    return True


async def write_out(
    selection: Selection, path: Path | None, channel_id: int | None, *, overwrite: bool
) -> bool:
    async with open_familiar(selection.data, selection.open(), holder=None) as engine:
        identity = Identity(engine.files.folder.path) if path else None
        with (
            new_file(path, overwrite=overwrite) if path else nullcontext(sys.stdout.buffer) as out,
            _progress() if path else nullcontext(lambda *_: None) as on_progress,
        ):
            count = await export_log(engine.mind.parts, out, channel_id, on_progress)
    if path and identity:
        notice(sign_file(identity, path))
        result(f"Exported {counted(count, 'turn')} to {path}.")
    return True


def describe(report: Report, familiar_id: str) -> str:
    added = [_counted(count, noun) for noun, count in report.added.items() if count]
    lines = [f"Imported {', '.join(added) or 'nothing new'} into {familiar_id}."]
    lines += [
        f"Passed over {counted(count, 'turn')} {why}." for why, count in report.passed_over.items()
    ]
    sections = {"Changed": report.changed, "Left out": report.left_out, "Note": report.advice}
    for heading, items in sections.items():
        if items:
            lines += ["", f"{heading}:", *(f"- {item}" for item in items)]
    return "\n".join(lines)


@asynccontextmanager
async def _opened(selection: Selection, folder: FamiliarFolder) -> AsyncIterator[Engine]:
    try:
        async with open_familiar(selection.data, folder, "`familiar import`") as engine:
            yield engine
    except InUseError as error:
        raise FamiliarError(f"{error} Stop it, then import.") from None


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun[:-1]}ies" if count != 1 and noun[-1] == "y" else counted(count, noun)


@contextmanager
def _progress() -> Iterator[OnProgress]:
    """A bar at a terminal. Elsewhere, a line for each tenth of a stage."""
    tenths: dict[str, int] = {}

    def in_lines(stage: str, done: int, total: int) -> None:
        tenth = 10 * done // max(total, 1)
        if tenths.get(stage) != tenth:
            tenths[stage] = tenth
            notice(f"{stage}: {done / max(total, 1):.0%}")

    if not sys.stderr.isatty():
        yield in_lines
        return
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", visible=False)
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total, visible=True
        )
