"""The connection to history.db, kept on a thread of its own so that the loop never waits."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, asynccontextmanager, closing
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from sqlite_utils import Database

from familiar_engine.domain.errors import FileError
from familiar_engine.domain.tasks import Tasks
from familiar_engine.store.backlog import Backlog, code_of
from familiar_engine.store.migrations import migrate, version_of

Result = TypeVar("Result")

_BUSY_WAIT_MS = 5000
_BUSY_WAIT_WITH_BACKLOG_MS = 20
_RETRY_PAUSE_S = 0.25


class Connection:
    db: Database
    # For searches, which should neither wait for writes nor hold them up.
    reader: "Connection"

    def __init__(self, path: Path, familiar_id: str) -> None:
        self.path = path
        self.familiar_id = familiar_id
        # With one worker, work is done in the order that it was asked for.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="history")
        self._backlog: Backlog | None = None
        self._report: Callable[[str], None] = lambda _: None
        self._damage = ""

    @asynccontextmanager
    async def opened(self) -> AsyncIterator["Connection"]:
        self.reader = reader = Connection(self.path, self.familiar_id)
        async with self._kept_open(self._open), reader._kept_open(reader._open_to_read):
            yield self

    async def run(self, work: Callable[[], Result]) -> Result:
        if self._backlog:
            outcome: Future[Result] = Future()
            self._thread.submit(self._backlog.do, (work, outcome))
        else:
            outcome = self._thread.submit(work)
        try:
            # Shielded, so that a write that was asked for is made even if its caller is cancelled.
            return await asyncio.shield(asyncio.wrap_future(outcome))
        except sqlite3.Error as error:
            failure = unusable(self.path, error)
            if _is_damage(error):
                self._damage = f"{self.path.name} {failure.fix}"
                self._report(self._damage)
            raise failure from error

    async def read_aside(self, read: Callable[[Database], Result]) -> Result:
        """For a long read, which would hold up storing on one thread and recall on the other."""

        def work() -> Result:
            with read_only(self.path) as connection:
                return read(Database(connection, execute_plugins=False))

        try:
            return await asyncio.to_thread(work)
        except sqlite3.Error as error:
            raise unusable(self.path, error) from error

    @asynccontextmanager
    async def patient(self, report: Callable[[str], None]) -> AsyncIterator[None]:
        """Within it, a write waits for a lock to lift or a disk to have room, and does not fail.

        `report` is told what is wrong, and "" once nothing is.
        """
        loop, refused, retrying = asyncio.get_running_loop(), asyncio.Event(), Tasks()
        backlog = Backlog(self.db, lambda: loop.call_soon_threadsafe(refused.set))
        self._thread.submit(self.db.execute, f"PRAGMA busy_timeout = {_BUSY_WAIT_WITH_BACKLOG_MS}")
        self._backlog, self._report, self.reader._report = backlog, report, report
        retrying.start(self._retry(backlog, refused), "Waiting for the disk")
        try:
            yield
        finally:
            self._backlog = None
            self._thread.submit(self.db.execute, f"PRAGMA busy_timeout = {_BUSY_WAIT_MS}")
            self._thread.submit(backlog.give_up)
            await retrying.cancel()

    async def _retry(self, backlog: Backlog, refused: asyncio.Event) -> None:
        while await refused.wait():
            refused.clear()
            await asyncio.sleep(_RETRY_PAUSE_S)
            if refusal := await asyncio.wrap_future(self._thread.submit(backlog.retry)):
                refused.set()
                self._report(f"Messages are waiting: {self.path.name} takes no writes ({refusal}).")
            else:
                self._report(self._damage or self.reader._damage)

    @asynccontextmanager
    async def _kept_open(self, open_it: Callable[[], None]) -> AsyncIterator[None]:
        with self._thread:
            await self.run(open_it)
            try:
                yield
            finally:
                await self.run(self.db.close)

    def _open_to_read(self) -> None:
        self.db = Database(self.path, execute_plugins=False)
        self.db.execute("PRAGMA query_only = ON")

    def _open(self) -> None:
        try:
            self.path.touch(mode=0o600)
        except OSError as error:
            raise FileError(self.path, "", f"cannot be written ({error.strerror})") from error
        self.db = Database(self.path, execute_plugins=False)
        try:
            migrate(self.db, self.path)
            self.db.enable_wal()
            # A commit survives the process being killed, without waiting for the disk.
            self.db.execute("PRAGMA synchronous = NORMAL")
            self.db.execute("PRAGMA foreign_keys = ON")
            self.db.execute("PRAGMA secure_delete = ON")
            self._adopt_renamed_folder()
        except BaseException:
            self.db.close()
            raise

    def _adopt_renamed_folder(self) -> None:
        """A familiar's id is its folder's name, and its history follows a rename or a copy."""
        owners = [row[0] for row in self.db.execute("SELECT DISTINCT familiar_id FROM places")]
        if len(owners) != 1 or owners == [self.familiar_id]:
            return
        with self.db.atomic():
            self.db.execute("PRAGMA defer_foreign_keys = ON")
            for table in self.db.tables:
                if "familiar_id" in table.columns_dict:
                    self.db.execute(
                        f"UPDATE [{table.name}] SET familiar_id = ?", [self.familiar_id]
                    )


def timestamp(moment: datetime) -> str:
    """Of one width and zone, so that times sort as text."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds")


def read_only(path: Path) -> AbstractContextManager[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True))


def check_database(path: Path) -> None:
    """Raises FileError unless the file is sound. Safe beside a running familiar."""
    try:
        with read_only(path) as connection:
            version_of(Database(connection, execute_plugins=False), path)
            verdict = connection.execute("PRAGMA quick_check(1)").fetchone()[0]
    except sqlite3.Error as error:
        raise unusable(path, error) from error
    if verdict != "ok":
        raise unusable(path, sqlite3.DatabaseError(verdict))


def unusable(path: Path, error: sqlite3.Error) -> FileError:
    if _is_damage(error):
        fix = "restore a copy with `familiar restore`, or move it away to start afresh"
    else:
        is_locked = code_of(error) == sqlite3.SQLITE_BUSY
        fix = "close the program that is writing to it" if is_locked else "check the disk"
    return FileError(path, "", f"cannot be used ({error}); {fix}")


def _is_damage(error: sqlite3.Error) -> bool:
    return type(error) is sqlite3.DatabaseError
