"""Writes the history out as a chat log."""

import asyncio
import json
from collections.abc import Callable
from typing import BinaryIO

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.store.transfer_in import Entry
from familiar_engine.store.transfer_out import Outflow
from familiar_engine.transfer.log_format import Line, line_of
from familiar_engine.transfer.report import OnProgress


async def export_log(
    parts: MemoryParts, out: BinaryIO, channel_id: int | None, on_progress: OnProgress
) -> int:
    """Room by room, each oldest first. Returns how many turns were written."""
    known = parts.history.places.known
    if channel_id is not None and channel_id not in known:
        raise FamiliarError(f"There is no channel {channel_id} in this familiar's history.")
    outflow, own_name = Outflow(parts.history.connection), parts.persona().name
    rooms = [
        (place, thread, count)
        for place_id, place in sorted(known.items())
        if channel_id in (None, place_id)
        for thread, count in (await outflow.count(place)).items()
    ]

    def write(entries: list[Entry]) -> None:
        out.write(
            b"".join(_encode(line_of(each, own_name), parts.secrets.redact) for each in entries)
        )
        out.flush()

    done, total = 0, sum(count for *_, count in rooms)
    for place, thread, _ in rooms:
        async for entries in outflow.pages(place, thread):
            await asyncio.to_thread(write, entries)
            done += len(entries)
            on_progress("Writing", done, total)
    return done


def _encode(line: Line, redact: Callable[[str], str]) -> bytes:
    line = {key: redact(value) if isinstance(value, str) else value for key, value in line.items()}
    text = json.dumps(line, ensure_ascii=False)
    # Escaped, nothing in it can steer a terminal or be taken for the end of a line.
    return f"{text if text.isprintable() else json.dumps(line)}\n".encode()
