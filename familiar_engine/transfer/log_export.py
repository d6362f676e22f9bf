"""Writes the history out as a chat log."""

import asyncio
from typing import BinaryIO

from familiar_engine.domain.chat import Place
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.store.transfer_out import Outflow, Stored
from familiar_engine.transfer.log_lines import LineWriter
from familiar_engine.transfer.report import OnProgress


async def export_log(
    parts: MemoryParts, out: BinaryIO, channel_id: int | None, on_progress: OnProgress
) -> int:
    """Room by room, each oldest first. Returns how many turns were written."""
    known = parts.history.places.known
    if channel_id is not None and channel_id not in known:
        raise FamiliarError(f"There is no channel {channel_id} in this familiar's history.")
    outflow = Outflow(parts.history.connection)
    writer = LineWriter(parts.persona().name, parts.secrets.redact)
    rooms = [
        (place, thread, count)
        for place_id, place in sorted(known.items())
        if channel_id in (None, place_id)
        for thread, count in (await outflow.count(place)).items()
    ]

    def write(place: Place, thread: str, turns: list[Stored]) -> None:
        out.write("".join(writer.lines(place, thread, turns)).encode())
        out.flush()

    done, total = 0, sum(count for *_, count in rooms)
    for place, thread, _ in rooms:
        async for turns in outflow.pages(place, thread):
            await asyncio.to_thread(write, place, thread, turns)
            done += len(turns)
            on_progress("Writing", done, total)
    return done
