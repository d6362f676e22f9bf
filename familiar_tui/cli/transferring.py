"""Runs an import or an export, and says how it goes."""

from pathlib import Path

from familiar_engine.engine import open_familiar
from familiar_engine.transfer.log_import import import_log
from familiar_tui.cli.common import Selection, notice, result
from familiar_tui.wording import counted


async def bring_in(selection: Selection, path: Path) -> bool:
    async with open_familiar(selection.data, selection.open(), "`familiar import`") as engine:
        report = await import_log(engine.mind, path, lambda *_: None)
        result(f"Imported {counted(report.added['turn'], 'turn')}.")
        for line in report.changed:
            notice(line)
        await engine.mind.recall.catch_up()
    return True
