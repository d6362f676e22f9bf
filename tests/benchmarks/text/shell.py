"""The commands, each from its start to its exit."""

import json
import time
from functools import partial

from tests.benchmarks.history import Chatter

_QUICK = ["--help", "config get aliases", "config list", "facts check"]
_CHANGES = ["config set llm.retries 2", "config unset llm.retries"]
_SLOWER = ["facts try -m hello", "recall ferry", "memory list", "chat", "export card.png --force"]


async def time_commands(home, scratch, note):
    timed = partial(_timed, home, scratch, note)
    for command in [*(_QUICK + _CHANGES) * 7, *_SLOWER * 3]:
        await timed(command)
    await timed("memory write")
    await timed("doctor")
    (scratch / "log.jsonl").write_text("\n".join(map(json.dumps, _chat_log(1000))))
    await timed("import log.jsonl", "import, 1,000 turns")
    await timed("forget Newcomer --yes", "forget, 1,000 turns")


async def time_whole_history(home, scratch, note):
    """These read or write every turn, or make other familiars, so they come late."""
    timed = partial(_timed, home, scratch, note)
    await timed("export all.jsonl", "export, every turn")
    await timed("backup all.zip")
    await timed("restore all.zip --yes")
    await timed("new another")
    await home.shell("export", scratch / "own.png")
    await timed("new twin --card own.png", "new, from its card")
    await timed("import own.png --familiar another --yes", "import, its card")


async def time_rebuilds(home, scratch, note):
    """The index is last, since it leaves older turns to be embedded in the background."""
    for name in ("files", "summaries", "writer", "index"):
        await _timed(home, scratch, note, f"memory rebuild {name} --yes", f"memory rebuild {name}")


async def _timed(home, scratch, note, command, shown=""):
    words = [scratch / word if "." in word[-6:] else word for word in command.split()]
    started = time.perf_counter()
    outcome = await home.shell(*words, typed="hello\n")
    assert outcome.code == 0, outcome.err
    shown = shown or " ".join(command.split()[: 1 + command.startswith(("co", "fa", "me"))])
    note(f"familiar {shown}, ms", (time.perf_counter() - started) * 1000)


def _chat_log(count):
    chatter = Chatter(seed=6)
    for number in range(count):
        at = f"2025-06-01T{number // 60:02}:{number % 60:02}:00Z"
        yield {
            "id": number,
            "channel": 7,
            "author": "Newcomer",
            "time": at,
            "text": chatter.message(),
        }
