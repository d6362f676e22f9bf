"""The schema of history.db. Its version is the number of migrations applied.

A released migration is never edited: add another.
"""

from collections.abc import Callable
from pathlib import Path

from sqlite_utils import Database

from familiar_engine.domain.errors import FileError

APPLICATION_ID = int.from_bytes(b"FMLR")


def _conversations(db: Database) -> None:
    db.executescript(
        """
        CREATE TABLE places (
            familiar_id TEXT NOT NULL,
            id INTEGER NOT NULL,
            kind TEXT NOT NULL,
            name TEXT NOT NULL,
            server_id INTEGER,
            server_name TEXT NOT NULL,
            parent_id INTEGER,
            parent_name TEXT NOT NULL,
            standing TEXT,
            asked_by TEXT,
            PRIMARY KEY (familiar_id, id)
        );
        CREATE TABLE turns (
            -- Never reused, so that whatever cites an erased turn cites nothing.
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            familiar_id TEXT NOT NULL,
            place_id INTEGER NOT NULL,
            -- A separate line of history within a place. A Discord thread is a place of its own.
            thread TEXT NOT NULL DEFAULT '',
            -- The author's slug, with their names at the time; null for the familiar.
            speaker TEXT,
            author_platform TEXT,
            author_user_id TEXT,
            author_username TEXT,
            author_display_name TEXT,
            text TEXT NOT NULL,
            at TEXT NOT NULL,
            mode TEXT NOT NULL,
            state TEXT NOT NULL,
            reason TEXT NOT NULL,
            FOREIGN KEY (familiar_id, place_id) REFERENCES places (familiar_id, id)
        );
        CREATE INDEX turns_by_place ON turns (familiar_id, place_id, thread, id);
        CREATE INDEX turns_open ON turns (familiar_id, place_id, id)
            WHERE state IN ('arrived', 'held', 'due', 'failed');
        -- A long reply is several messages on its platform.
        CREATE TABLE platform_messages (
            turn_id INTEGER NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
            platform_id TEXT NOT NULL,
            PRIMARY KEY (turn_id, platform_id)
        ) WITHOUT ROWID;
        CREATE INDEX platform_messages_by_id ON platform_messages (platform_id);
        CREATE TABLE answers (
            reply_id INTEGER NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
            answered_id INTEGER NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
            PRIMARY KEY (reply_id, answered_id)
        ) WITHOUT ROWID;
        CREATE INDEX answers_by_answered ON answers (answered_id);
        CREATE TABLE last_prompts (
            familiar_id TEXT NOT NULL,
            place_id INTEGER NOT NULL,
            captured_at TEXT NOT NULL,
            messages TEXT NOT NULL,
            PRIMARY KEY (familiar_id, place_id)
        );
        -- People who have asked not to be heard in calls.
        CREATE TABLE unheard (
            familiar_id TEXT NOT NULL,
            speaker TEXT NOT NULL,
            PRIMARY KEY (familiar_id, speaker)
        ) WITHOUT ROWID;
        CREATE TABLE calls (
            id INTEGER PRIMARY KEY,
            familiar_id TEXT NOT NULL,
            slot TEXT NOT NULL,
            model TEXT NOT NULL,
            place_id INTEGER,
            started_at TEXT NOT NULL,
            first_token_ms REAL,
            total_ms REAL NOT NULL,
            prompt_tokens INTEGER,
            cached_tokens INTEGER,
            completion_tokens INTEGER,
            -- Null when the price is unknown.
            cost_usd REAL,
            failure TEXT NOT NULL
        );
        CREATE INDEX calls_by_time ON calls (familiar_id, started_at);
        """
    )


MIGRATIONS: list[Callable[[Database], None]] = [_conversations]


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
            migration(db)
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {version}")
