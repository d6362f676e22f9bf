"""A long, fully indexed history for the call to recall from."""

import json
import random
from datetime import UTC, datetime, timedelta

from tests.benchmarks.kept_history import give_kept_history
from tests.benchmarks.latency import lines_held_out, lines_tuning
from tests.benchmarks.latency.script import words_of

CHANNEL_ID = 4242
MARK = "olden"  # In every old turn, so that a prompt shows whether any was recalled.
_DISTINCT_TEXTS = 2000


async def give_history(home, turn_count):
    async def build(new):
        log = new.write("../log.jsonl", "\n".join(map(json.dumps, _chat_log(turn_count))))
        imported = await new.shell("import", log)
        assert imported.code == 0, imported.err

    await give_kept_history(home, f"call{turn_count}", build, __file__)


def _chat_log(turn_count):
    """It has the scenes' own vocabulary, so that every question matches a great many turns."""
    lines = [
        line
        for each in (lines_tuning, lines_held_out)
        for line in (*each.FLUENT, *each.HESITANT, *each.BRIEF, *each.REPLIES)
    ]
    words, chance = words_of(" ".join(lines)), random.Random(1)
    texts = [
        " ".join([*chance.choices(words, k=chance.randint(3, 24)), MARK])
        for _ in range(_DISTINCT_TEXTS)
    ]
    first = datetime(2025, 1, 1, tzinfo=UTC)
    for number in range(turn_count):
        yield {
            "id": number,
            "channel": CHANNEL_ID,
            "author": chance.choice(["Ingrid", "Tomas", "Maud", "Piers"]),
            "time": (first + timedelta(minutes=3 * number)).isoformat(),
            "text": texts[number % len(texts)],
        }
