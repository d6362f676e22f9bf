"""The commands, each from its start to its exit."""

import json
import time

from tests.benchmarks.history import Chatter

_QUICK = ["--help", "config get aliases", "config set llm.retries 2", "config list", "facts check"]
_SLOWER = ["facts try -m hello", "recall ferry", "memory list", "chat", "export card.png --force"]


async def time_commands(home, scratch, note):
    async def timed(command, shown=""):
        words = [scratch / word if "." in word[-6:] else word for word in command.split()]
        started = time.perf_counter()
        outcome = await home.shell(*words, typed="hello\n")
        assert outcome.code == 0, outcome.err
        shown = shown or " ".join(command.split()[: 1 + command.startswith(("co", "fa", "me"))])
        note(f"familiar {shown}, ms", (time.perf_counter() - started) * 1000)

    for command in [*_QUICK * 7, *_SLOWER * 3]:
        await timed(command)
    await timed("memory write")
    await timed("doctor")
    (scratch / "log.jsonl").write_text("\n".join(map(json.dumps, _chat_log(1000))))
    await timed("import log.jsonl", "import, 1,000 turns")
    await timed("forget Newcomer --yes", "forget, 1,000 turns")


async def time_whole_history(home, scratch, note):
    """These read or write every turn, so they come last."""
    for command in (
        ["export", scratch / "all.jsonl", "--force"],
        ["backup", scratch / "all.zip", "--force"],
        ["restore", scratch / "all.zip", "--yes"],
        ["new", "another"],
    ):
        started = time.perf_counter()
        outcome = await home.shell("--familiar", home.folder.id, *command)
        assert outcome.code == 0, outcome.err
        shown = "export, every turn" if command[0] == "export" else command[0]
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
