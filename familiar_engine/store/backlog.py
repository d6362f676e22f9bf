"""Keeps the writes that a locked database or a full disk refuses, and makes them later."""

import sqlite3
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from sqlite_utils import Database

_MAY_PASS = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
)

Job = tuple[Callable[[], Any], Future[Any]]


class Backlog:
    """Lives on the database's thread. Writes keep their order, and reads go past them."""

    def __init__(self, db: Database, on_first: Callable[[], object]) -> None:
        self._db = db
        self._on_first = on_first
        self._jobs: deque[Job] = deque()

    def do(self, job: Job) -> None:
        if self._jobs:
            self._db.execute("PRAGMA query_only = ON")
            refusal = _attempt(job)
            self._db.execute("PRAGMA query_only = OFF")
        elif refusal := _attempt(job):
            self._on_first()
        if refusal:
            self._jobs.append(job)

    def retry(self) -> sqlite3.Error | None:
        """Returns what is still in the way, if anything."""
        while self._jobs:
            if refusal := _attempt(self._jobs[0]):
                return refusal
            self._jobs.popleft()
        return None

    def give_up(self) -> None:
        if refusal := self.retry():
            while self._jobs:
                self._jobs.popleft()[1].set_exception(refusal)


def _attempt(job: Job) -> sqlite3.Error | None:
    """Settles the job, unless it meets a refusal that may pass."""
    work, outcome = job
    try:
        outcome.set_result(work())
    except Exception as error:
        if isinstance(error, sqlite3.OperationalError) and code_of(error) in _MAY_PASS:
            return error
        outcome.set_exception(error)
    return None


def code_of(error: sqlite3.Error) -> int:
    """The primary code, or 0 for an error that Python's own module raised."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
