"""Applies the files in schema/, in order. A database's version is how many it has had.

A released migration is never edited: add another.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlite_utils import Database

from familiar_engine.domain.errors import FileError

APPLICATION_ID = int.from_bytes(b"FMLR")
MIGRATIONS = sorted(
    Path(__file__).with_name("schema").glob("*.sql"), key=lambda path: int(path.name.split("_")[0])
)


def version_of(db: Database, path: Path) -> int:
    """Refuses a file that this release would damage by using it."""
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if db.table_names() and db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise FileError(path, "", "was written by another program; move it out of this folder")
    if version > len(MIGRATIONS):
        raise FileError(path, "", "was written by a newer Familiar; upgrade to open it")
    return version


def migrate(db: Database, path: Path) -> None:
    applied = version_of(db, path)
    if 0 < applied < len(MIGRATIONS):
        _keep_copy(db, path, applied)
    for version, migration in enumerate(MIGRATIONS[applied:], applied + 1):
        with db.atomic():
            db.executescript(migration.read_text(encoding="utf-8"))
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {version}")


def copies_of(path: Path) -> list[Path]:
    """Those made before a migration. Nothing is erased from them, so an erasure deletes them."""
    return list(path.parent.glob(f"{path.name}.before-*"))


def copy_database(source: sqlite3.Connection, target: Path, *, is_scratch: bool = False) -> None:
    """As it stands at one moment, whoever is writing to it."""
    target.unlink(missing_ok=True)
    target.touch(mode=0o600)
    with closing(sqlite3.connect(target)) as copy:
        copy.execute("PRAGMA journal_mode = OFF")
        if is_scratch:
            copy.execute("PRAGMA synchronous = OFF")
        source.backup(copy)


def _keep_copy(db: Database, path: Path, version: int) -> None:
    draft = path.with_name(f"{path.name}.before-draft")
    try:
        copy_database(db.conn, draft)
        draft.replace(path.with_name(f"{path.name}.before-{version + 1}"))
    except (OSError, sqlite3.OperationalError) as error:
        draft.unlink(missing_ok=True)
        fix = f"is not upgraded, since no copy of it could be made first ({error}); check the disk"
        raise FileError(path, "", fix) from error
