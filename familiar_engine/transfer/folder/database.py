"""Reads the folder's history.db from a copy: merely opening a database can write beside it."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from familiar_engine.config.files import cannot_be
from familiar_engine.domain.errors import FileError
from familiar_engine.store.migrations import APPLICATION_ID
from familiar_engine.transfer.folder.source import Source
from familiar_engine.transfer.report import Report

_FILES = ("history.db", "history.db-wal", "history.db-journal")
_COPY_ATTEMPTS = 3
_NEEDED = {"id", "familiar_id", "channel_id", "role", "content", "timestamp"}


class OldHistory:
    """One familiar's rows. A table or column that an older file lacks reads as empty."""

    def __init__(self, db: sqlite3.Connection, path: Path, report: Report) -> None:
        self.path = path
        self._db = db
        if db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID:
            raise FileError(path, "", "needs no import; copy its whole folder into familiars/")
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        self._columns = {
            table: {row[0] for row in db.execute("SELECT name FROM pragma_table_info(?)", [table])}
            for (table,) in tables
            if table in ("turns", "summaries", "cross_context_summaries", "memory_writer_watermark")
        }
        if tables and (missing := _NEEDED - self._columns.get("turns", set())):
            fix = f"is not a familiar's history: it has no turns.{min(missing)}"
            raise FileError(path, "", fix)
        owners = dict(self._query("turns", "SELECT familiar_id, count(*) FROM turns GROUP BY 1"))
        # The folder may have been renamed since.
        self.owner = path.parent.name
        if owners and self.owner not in owners:
            if len(owners) > 1:
                names = ", ".join(map(str, owners))
                raise FileError(path, "", f"holds {names}; name the folder after the one to import")
            (self.owner,) = owners
        self.turn_count: int = owners.pop(self.owner, 0)
        if owners:
            report.passed_over["of other familiars"] += sum(owners.values())

    def rows(self, table: str, order: str = "rowid") -> Iterator[dict[str, Any]]:
        if "familiar_id" in self._columns.get(table, ()):
            sql = f"SELECT * FROM {table} WHERE familiar_id = ? ORDER BY {order}"
            cursor = self._db.execute(sql, [self.owner])
            names = [column[0] for column in cursor.description]
            yield from (dict(zip(names, row, strict=True)) for row in cursor)

    def servers(self) -> dict[int, int]:
        """By channel. Not every turn in a server says so."""
        if "guild_id" not in self._columns.get("turns", ()):
            return {}
        sql = "SELECT channel_id, max(guild_id) FROM turns WHERE guild_id > 0 GROUP BY 1"
        return dict(self._query("turns", sql))

    def _query(self, table: str, sql: str) -> list[Any]:
        return self._db.execute(sql).fetchall() if table in self._columns else []


@contextmanager
def open_old_history(source: Source, report: Report) -> Iterator[OldHistory]:
    path = source.path / _FILES[0]
    files = {name: file for name in _FILES if (file := source.take(name))}
    with tempfile.TemporaryDirectory(prefix="familiar-import-") as scratch:
        _copy(files if path.name in files else {}, Path(scratch), path)
        with closing(sqlite3.connect(Path(scratch) / path.name)) as db:
            db.text_factory = lambda raw: raw.decode(errors="replace")
            try:
                verdict = db.execute("PRAGMA quick_check(1)").fetchone()[0]
                if verdict != "ok":
                    raise sqlite3.DatabaseError(verdict)
                history = OldHistory(db, path, report)
            except sqlite3.Error as error:
                raise FileError(path, "", f"cannot be read ({error}); restore a copy") from error
            yield history


def _copy(files: dict[str, Path], scratch: Path, path: Path) -> None:
    def state() -> list[tuple[int, int]]:
        return [(stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, files.values())]

    with cannot_be("copied for reading", path):
        for _ in range(_COPY_ATTEMPTS):
            before = state()
            for name, file in files.items():
                shutil.copyfile(file, scratch / name)
            if state() == before:
                return
    raise FileError(path, "", "keeps changing; stop the program that is using it")
