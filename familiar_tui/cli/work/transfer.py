"""Runs an import that needs the engine, and says how it goes."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

from familiar_engine.cards.parcel import open_parcel
from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.conversation.cast.importing import join_cast
from familiar_engine.domain.text import counted
from familiar_engine.engine import Engine
from familiar_engine.running import open_familiar
from familiar_engine.transfer.folder.whole import import_folder
from familiar_engine.transfer.homes import home_for
from familiar_engine.transfer.kinds import Kind
from familiar_engine.transfer.log_import import import_log
from familiar_engine.transfer.report import Report
from familiar_engine.transfer.volute.source import MindFolder
from familiar_engine.transfer.volute.whole import import_mind
from familiar_tui.cli.common import Selection, notice, result
from familiar_tui.cli.work.cards import show_and_ask
from familiar_tui.cli.work.headless import if_in_use
from familiar_tui.cli.work.progress import showing_progress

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
        with showing_progress() as on_progress:
            report = await _IMPORTERS[kind](engine.mind, path, on_progress)
        undo.close()  # From here on, a new familiar is whole and stays.
        result(describe(report, folder.id))
        await engine.files.reload([folder.channels])
        with showing_progress() as on_progress:
            await engine.mind.recall.catch_up(on_progress)
        if engine.mind.recall.trouble:
            notice(engine.mind.recall.trouble)
    return True


async def bring_into_cast(selection: Selection, path: Path, *, yes: bool) -> bool:
    parcel, folder = open_parcel(path), selection.open()
    async with _opened(selection, folder) as engine:
        confirm = partial(show_and_ask, familiar_id=folder.id, yes=yes)
        entity = await join_cast(engine.cast_editing, parcel, confirm)
        sheet = engine.cast.files.path_of(entity)
    result(f"Imported {entity.label} into {folder.id}'s cast, as {sheet}.\n\n{parcel.account}")
    if not entity.bindings:
        notice("\nIt speaks once it is bound to a channel, with /bind or in the Cast pane.")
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
    with if_in_use("Stop it, then import."):
        async with open_familiar(selection.data, folder, "`familiar import`") as engine:
            yield engine


def _counted(count: int, noun: str) -> str:
    return counted(count, noun, f"{noun[:-1]}ies" if noun.endswith("y") else "")
