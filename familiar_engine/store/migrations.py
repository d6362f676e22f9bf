"""Applies the files in schema/, in order. A database's version is how many it has had.

A released migration is never edited: add another.
"""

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
    for version, migration in enumerate(MIGRATIONS[applied:], applied + 1):
        with db.atomic():
            db.executescript(migration.read_text(encoding="utf-8"))
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {version}")
