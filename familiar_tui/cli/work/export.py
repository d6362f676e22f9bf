"""Writes a familiar's history out as a chat log."""

import sys
from pathlib import Path

from familiar_engine.config.files import new_file
from familiar_engine.config.identity import Identity
from familiar_engine.config.signatures import sign_file
from familiar_engine.domain.text import counted
from familiar_engine.reading import read_mind
from familiar_engine.transfer.log_export import export_log
from familiar_tui.cli.common import Selection, notice, result
from familiar_tui.cli.work.progress import showing_progress


async def write_out(
    selection: Selection, path: Path | None, channel_id: int | None, *, overwrite: bool
) -> bool:
    """With no path, to standard output."""
    folder = selection.open()
    async with read_mind(selection.data, folder) as mind:
        if not path:
            await export_log(mind.parts, sys.stdout.buffer, channel_id, lambda *_: None)
            return True
        identity = Identity(folder.path)
        with new_file(path, overwrite=overwrite) as out, showing_progress() as on_progress:
            count = await export_log(mind.parts, out, channel_id, on_progress)
    notice(sign_file(identity, path))
    result(f"Exported {counted(count, 'turn')} to {path}.")
    return True
