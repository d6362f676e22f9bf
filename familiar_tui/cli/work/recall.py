"""The work of `familiar recall`."""

import json
from collections.abc import AsyncIterator
from itertools import count

from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.domain.chat import CONSOLE, Audience, Turn, TurnState
from familiar_engine.domain.memory import Memory, Recollection
from familiar_engine.memory.mind import Mind
from familiar_engine.reading import read_mind
from familiar_tui.cli.common import notice, result
from familiar_tui.cli.work.places import place_asked_for
from familiar_tui.cli.work.typed_lines import read_line

_NOTHING_IN_THE_CONSOLE = "Nothing comes to mind in the console. For elsewhere, add --channel ID."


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
    async with read_mind(data, folder) as mind:
        recall, audience = mind.recall, _audience(mind, channel, server)
        is_console = audience.room.place_id == CONSOLE.id
        await recall.prepare_to_read()
        if recall.trouble:
            notice(recall.trouble)
        if waiting := await recall.count_unsearchable():
            notice(f"{waiting:,} turns are not searched: run {folder.id} to have them indexed.")
        async for each in _queries(query):
            found = [_described(mind, it) for it in await recall.find(each, audience, limit)]
            if as_json:
                result(json.dumps(found))
                continue
            if query == "-":
                result(f"> {each}")
            for item in found:
                result(_line(item))
            if not found:
                notice(_NOTHING_IN_THE_CONSOLE if is_console else "Nothing comes to mind.")
    return True


def _audience(mind: Mind, channel: int | None, server: int | None) -> Audience:
    history = mind.parts.history
    if channel is None:
        unused = (id for id in count(-1, -1) if id not in history.places.known)
        channel = CONSOLE.id if server is None else next(unused)
    return mind.audiences.of_place(place_asked_for(history, channel, server))


async def _queries(query: str) -> AsyncIterator[str]:
    if query != "-":
        yield query
        return
    # A blank line gets its answer too, so that a script can pair lines with answers.
    while line := await read_line():
        yield line.removeprefix("\ufeff").strip()


def _described(mind: Mind, found: Recollection) -> dict[str, str]:
    text = mind.parts.secrets.redact(found.text)
    if not isinstance(found, Turn):
        kind = "memory" if isinstance(found, Memory) else "note"
        return {"kind": kind, "subject": found.subject, "text": text}
    zone, is_imported = mind.parts.profile.settings.zone, found.state is TurnState.IMPORTED
    return {
        "kind": "turn",
        **({"id": found.platform_id} if is_imported and found.platform_id else {}),
        "where": mind.audiences.label(found.room),
        "author": found.author.label if found.author else mind.parts.persona().name,
        "time": found.at.astimezone(zone).isoformat(timespec="seconds"),
        "text": text,
    }


def _line(item: dict[str, str]) -> str:
    text = " ".join(item["text"].split())
    if item["kind"] == "turn":
        return f"{item['time'][:10]}  {item['where']}  {item['author']}: {text}"
    return f"{item['kind']:10}  {item['subject']}: {text}"
