"""The work of `familiar restore`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.memory.mind import Mind
from familiar_engine.running import open_familiar
from familiar_engine.transfer.restore import label_of, restore
from familiar_tui.cli.common import Selection, notice, result
from familiar_tui.cli.work.headless import if_in_use
from familiar_tui.cli.work.progress import showing_progress
from familiar_tui.cli.work.typed_lines import confirm


async def bring_back(selection: Selection, file: Path, yes: bool, repeat_erasures: bool) -> bool:
    data, label = selection.data, await asyncio.to_thread(label_of, file)
    # Not FAMILIAR_ID, which would aim every familiar's backup at the usual one.
    familiar_id = (selection.familiar_id or label.familiar).strip()
    backup = f"{label.familiar} as it was on {label.made_at:%Y-%m-%d at %H:%M} UTC"
    if (folder := data.installed_as(familiar_id)) and not yes:
        question = f"Replace {folder.id}, and all that it has since learned, with {backup}?"
        await confirm(question, otherwise="Nothing was restored")
    open_mind = partial(_mind_of, data)
    with if_in_use("Stop that first."), showing_progress(only_at_a_terminal=True) as on_progress:
        since = await restore(
            data, familiar_id, file, open_mind, on_progress, repeat_erasures=repeat_erasures
        )
    result(f"Restored {backup}.")
    if since:
        result(f"Erasures repeated: {since.erasures:,}. Edits repeated: {len(since.edits):,}.")
    else:
        notice("With no record of erasures to go by, whatever was erased since then is back.")
    return True


@asynccontextmanager
async def _mind_of(data: DataFolder, draft: FamiliarFolder) -> AsyncIterator[Mind]:
    async with open_familiar(data, draft, "`familiar restore`") as engine:
        yield engine.mind
