"""A long, fully indexed history for the call to recall from. It is built once, and then copied."""

import hashlib
import json
import random
import shutil
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import familiar_engine.store
from familiar_engine.config.folders import DataFolder
from tests.benchmarks.latency import lines_held_out, lines_tuning
from tests.benchmarks.latency.clips import CACHE
from tests.benchmarks.latency.script import words_of
from tests.home import Home

CHANNEL_ID = 4242
MARK = "olden"  # In every old turn, so that a prompt shows whether any was recalled.
_DISTINCT_TEXTS = 2000
# An import embeds only the newest turns. The rest would be embedded during the call.
_SHARE_VECTORS = """
    CREATE TEMP TABLE known (text PRIMARY KEY, generation, vector);
    INSERT OR IGNORE INTO known SELECT text, generation, vector
        FROM search_turns JOIN turns ON id = turn_id WHERE vector IS NOT NULL;
    UPDATE search_turns SET generation = known.generation, vector = known.vector
        FROM turns JOIN known USING (text) WHERE turns.id = turn_id;
"""


async def give_history(home, turn_count):
    schema = sorted((Path(familiar_engine.store.__file__).parent / "schema").glob("*.sql"))
    version = hashlib.sha256(b"".join(path.read_bytes() for path in [*schema, Path(__file__)]))
    kept = CACHE / f"history-{turn_count}-{version.hexdigest()[:12]}.db"
    if not kept.exists():
        for outdated in CACHE.glob(f"history-{turn_count}-*"):
            outdated.unlink()
        with tempfile.TemporaryDirectory() as scratch:
            await _build(Home(DataFolder(Path(scratch).resolve()), clock=None), turn_count, kept)
    shutil.copy(kept, home.folder.history)


async def _build(home, turn_count, target):
    log = home.write("../log.jsonl", "\n".join(map(json.dumps, _chat_log(turn_count))))
    imported = await home.shell("import", log)
    assert imported.code == 0, imported.err
    with closing(sqlite3.connect(home.folder.history)) as db:
        db.executescript(_SHARE_VECTORS)
        db.execute("VACUUM INTO ?", [str(draft := target.with_suffix(".draft"))])
    draft.replace(target)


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
