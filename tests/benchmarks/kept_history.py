"""A long, fully indexed history takes minutes to build, so it is built once and then copied."""

import hashlib
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from familiar_engine.config.folders import DataFolder
from familiar_engine.providers.embedded.catalog import models_folder
from familiar_engine.store.history import open_history
from tests.home import Home

CACHE = models_folder().parent / "benchmarks"
# Only the newest turns are embedded at once. The rest would be embedded while it is timed.
_SHARE_VECTORS = """
    CREATE TEMP TABLE known (text PRIMARY KEY, generation, vector);
    INSERT OR IGNORE INTO known SELECT text, generation, vector
        FROM search_turns JOIN turns ON id = turn_id WHERE vector IS NOT NULL;
    UPDATE search_turns SET generation = known.generation, vector = known.vector
        FROM turns JOIN known USING (text) WHERE turns.id = turn_id;
"""


async def give_kept_history(home, name, build, recipe):
    """`build` fills a new home's history. It runs again once the file `recipe` has changed."""
    version = hashlib.sha256(Path(recipe).read_bytes()).hexdigest()[:12]
    kept = CACHE / f"{name}-{version}.db"
    if not kept.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        for outdated in CACHE.glob(f"{name}-*"):
            outdated.unlink()
        with tempfile.TemporaryDirectory() as scratch:
            await build(new := Home(DataFolder(Path(scratch).resolve()), clock=None))
            with closing(sqlite3.connect(new.folder.history)) as db:
                db.executescript(_SHARE_VECTORS)
                db.execute("VACUUM INTO ?", [str(draft := kept.with_suffix(".draft"))])
        draft.replace(kept)
    async with open_history(kept, home.folder.id):  # Migrates it, once.
        pass
    shutil.copy(kept, home.folder.history)
