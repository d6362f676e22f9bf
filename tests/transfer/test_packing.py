"""A backup's history is packed by another deflate than the standard library's."""

import sqlite3
import zipfile
from contextlib import closing

from familiar_engine.config.secrets import Secrets
from familiar_engine.store.history import open_history
from familiar_engine.transfer.backup import back_up


async def test_a_backup_is_an_ordinary_zip_and_each_stage_runs_to_its_end(bare_home, tmp_path):
    folder, target, stages = bare_home.folder, tmp_path / "wisp.zip", {}
    async with open_history(folder.history, folder.id):
        pass
    with closing(sqlite3.connect(folder.history)) as db, db:
        db.execute("INSERT INTO search_vectors VALUES ('long', hex(randomblob(1500000)))")

    def note(stage, done, total):
        stages.setdefault(stage, []).append(total - done)

    back_up(folder, Secrets(bare_home.data.env_file), target, bare_home.clock.now(), note)

    with zipfile.ZipFile(target) as archive:
        entry = archive.getinfo("history.db")
        unpacked = archive.extract(entry, tmp_path)
    with closing(sqlite3.connect(unpacked)) as db:
        rows = db.execute("SELECT * FROM search_vectors").fetchall()
    assert rows == bare_home.rows("SELECT * FROM search_vectors")
    assert entry.compress_size < 0.75 * entry.file_size
    for left in (stages["Checking"], stages["Packing"]):
        assert left[0] > left[1] > left[-1] == 0
