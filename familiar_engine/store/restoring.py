"""Carries what has been taken back from a familiar's history into a backup of it. It blocks."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from familiar_engine.store.database import read_only, unusable
from familiar_engine.store.erasures import digest_of

_ERASURES = (
    "SELECT at, speaker_digest, place_id, platform_id, own_request FROM erasures"
    " WHERE coalesce(speaker_digest, place_id) IS NOT NULL"
)
_SPEAKERS = (
    "SELECT speaker FROM speaker_names"
    " UNION SELECT substr(subject, 8) FROM memories WHERE subject LIKE 'people/%'"
)
_MESSAGES = (
    "SELECT place_id, platform_id, text, state, id FROM turns"
    " JOIN platform_messages ON turn_id = id WHERE speaker IS NOT NULL"
)
_ONE_MESSAGE = f"{_MESSAGES} AND platform_id = ? AND +place_id = ?"


@dataclass(slots=True)
class Since:
    erasures: int = 0
    # Each message's place, its id there, and what it says now.
    edits: list[tuple[int, str, str]] = field(default_factory=list)


def carry_over(present: Path, backup: Path, familiar_id: str, known: Iterable[str]) -> Since:
    """Enters the erasures as unfinished, for the next start to carry out.

    `known` are the slugs of people of whom the backup may hold a file and nothing else.
    """
    try:
        with read_only(present) as now, closing(sqlite3.connect(backup)) as old, old:
            old.execute("PRAGMA secure_delete = ON")
            old.execute("PRAGMA foreign_keys = ON")
            since = Since(_enter_erasures(now, old, familiar_id, known))
            # The rest is carried over as far as a damaged history can still be read.
            with suppress(sqlite3.DatabaseError):
                _keep_refusals(now, old, familiar_id)
            with suppress(sqlite3.DatabaseError):
                _compare_messages(now, old, since)
    except sqlite3.Error as error:
        raise unusable(present, error) from error
    return since


def _enter_erasures(
    now: sqlite3.Connection, old: sqlite3.Connection, familiar_id: str, known: Iterable[str]
) -> int:
    made = set(now.execute(_ERASURES)) - set(old.execute(_ERASURES))
    slugs = {digest_of(slug): slug for slug in (*known, *_column(old, _SPEAKERS))}
    for at, digest, *rest in sorted(made, key=lambda row: row[0]):
        speaker = slugs.get(digest)
        old.execute(
            "INSERT INTO erasures (familiar_id, speaker, finished,"
            " at, speaker_digest, place_id, platform_id, own_request)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [familiar_id, speaker, bool(digest and not speaker), at, digest, *rest],
        )
    return len(made)


def _keep_refusals(now: sqlite3.Connection, old: sqlite3.Connection, familiar_id: str) -> None:
    for speaker in _column(now, "SELECT speaker FROM unheard"):
        old.execute("REPLACE INTO unheard VALUES (?, ?)", [familiar_id, speaker])
    for place_id in _column(now, "SELECT id FROM places WHERE standing = 'declined'"):
        old.execute("DELETE FROM turns WHERE place_id = ? AND state = 'held'", [place_id])
        old.execute(
            "UPDATE places SET standing = 'declined', asked_by = '' WHERE id = ?", [place_id]
        )


def _compare_messages(now: sqlite3.Connection, old: sqlite3.Connection, since: Since) -> None:
    answered = []
    for place_id, platform_id, text, state, turn_id in old.execute(_MESSAGES):
        for _, _, text_now, state_now, _ in now.execute(_ONE_MESSAGE, [platform_id, place_id]):
            if text_now != text:
                since.edits.append((place_id, platform_id, text_now))
            if state_now == "answered" != state:
                answered.append([turn_id])
    old.executemany(
        "UPDATE turns SET state = 'heard', reason = 'answered after the backup was made'"
        " WHERE id = ?",
        answered,
    )


def _column(connection: sqlite3.Connection, sql: str) -> list[Any]:
    return [value for (value,) in connection.execute(sql)]
