"""Runs the engine for `familiar recall`."""

import json
from collections.abc import AsyncIterator
from itertools import count

from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.domain.chat import CONSOLE, Audience, Turn, TurnState
from familiar_engine.domain.memory import Memory, Recollection
from familiar_engine.engine import Engine
from familiar_engine.running import open_familiar
from familiar_tui.cli.common import notice, result
from familiar_tui.cli.work.typed_lines import read_line


async def list_recalled(
    data: DataFolder,
    folder: FamiliarFolder,
    query: str,
    channel: int | None,
    server: int | None,
    *,
    limit: int,
    as_json: bool,
) -> bool:
    async with open_familiar(data, folder, None) as engine:
        recall, audience = engine.mind.recall, _audience(engine, channel, server)
        await recall.prepare_to_read()
        if recall.trouble:
            notice(recall.trouble)
        if waiting := await recall.count_unsearchable():
            notice(f"{waiting:,} turns are not searched: run {engine.name} to have them indexed.")
        async for each in _queries(query):
            found = [_described(engine, it) for it in await recall.find(each, audience, limit)]
            if as_json:
                result(json.dumps(found))
                continue
            if query == "-":
                result(f"> {each}")
            for item in found:
                result(_line(item))
            if not found:
                notice("Nothing comes to mind.")
    return True


def _audience(engine: Engine, channel: int | None, server: int | None) -> Audience:
    if channel is None:
        unused = (id for id in count(-1, -1) if id not in engine.history.places.known)
        channel = CONSOLE.id if server is None else next(unused)
    place = engine.console.place(channel, server)
    if server is not None and place.server_id != server:
        known_as = f"part of server {place.server_id}" if place.server_id else "private"
        notice(f"Channel {channel} is known as {known_as}, and stays so.")
    return engine.audiences.of_place(place)


async def _queries(query: str) -> AsyncIterator[str]:
    if query != "-":
        yield query
        return
    # A blank line gets its answer too, so that a script can pair lines with answers.
    while line := await read_line():
        yield line.removeprefix("\ufeff").strip()


def _described(engine: Engine, found: Recollection) -> dict[str, str]:
    text = engine.files.secrets.redact(found.text)
    if not isinstance(found, Turn):
        kind = "memory" if isinstance(found, Memory) else "note"
        return {"kind": kind, "subject": found.subject, "text": text}
    is_imported = found.state is TurnState.IMPORTED
    return {
        "kind": "turn",
        **({"id": found.platform_id} if is_imported and found.platform_id else {}),
        "where": engine.audiences.label(found.room),
        "author": found.author.label if found.author else engine.name,
        "time": found.at.astimezone(engine.settings.zone).isoformat(timespec="seconds"),
        "text": text,
    }


def _line(item: dict[str, str]) -> str:
    text = " ".join(item["text"].split())
    if item["kind"] == "turn":
        return f"{item['time'][:10]}  {item['where']}  {item['author']}: {text}"
    return f"{item['kind']:10}  {item['subject']}: {text}"
