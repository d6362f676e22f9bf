"""Notices hand edits under memory/."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from watchfiles import awatch

_LONGEST_BURST_MS = 400


async def watch(root: Path, on_edit: Callable[[], None], stop: asyncio.Event) -> None:
    def matters(_: object, changed: str) -> bool:
        path = Path(changed)
        is_ours = path.name.startswith(".") or path.suffix == ".json"
        return not is_ours and (path.is_relative_to(root) or path.is_relative_to(real_root))

    # Its parent is watched, since memory/ itself may be deleted or not yet there.
    real_root = await asyncio.to_thread(root.resolve)
    folders = {root.parent} if real_root.parent == root.parent else {root.parent, real_root}
    changes = awatch(*folders, watch_filter=matters, debounce=_LONGEST_BURST_MS, stop_event=stop)
    async for _ in changes:
        on_edit()
