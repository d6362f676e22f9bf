"""What every group of tables shares: transactions, lists of ids, and scrubbing."""

import asyncio
import json
from collections.abc import Callable, Coroutine, Iterable
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from familiar_engine.domain.errors import FileError
from familiar_engine.store.database import Connection
from familiar_engine.store.migrations import copies_of

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# One parameter, from `listed`, holds any number of values.
AMONG = "IN (SELECT value FROM json_each(?))"
_SCRUB_PAUSE_S = 0.02
_SCRUB_TRIES = 3000


class Repository:
    """Some of the tables. Methods are written as blocking code and marked `@transaction`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._db = connection.db
        self._familiar_id = connection.familiar_id

    async def scrub(self) -> None:
        """Erased text lingers in the write-ahead log, and in any copy made before a migration."""
        await asyncio.to_thread(_delete_copies, self._connection.path)
        for _ in range(_SCRUB_TRIES):
            if await self._connection.run(self._empty_log):
                return
            await asyncio.sleep(_SCRUB_PAUSE_S)
        fix = "is being read by another program, so erased text lingers in its log; close that"
        raise FileError(self._connection.path, "", fix)

    def _empty_log(self) -> bool:
        # To wait here for a reader to finish would hold up every write.
        (wait_ms,) = self._db.execute("PRAGMA busy_timeout").fetchone()
        self._db.execute("PRAGMA busy_timeout = 0")
        try:
            busy, *_ = self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        finally:
            self._db.execute(f"PRAGMA busy_timeout = {wait_ms}")
        return not busy

    def _insert(self, table: str, row: dict[str, Any], on_conflict: str = "") -> int:
        # Table.insert inspects the schema at every call, which costs more than the write.
        columns = ", ".join(row)
        values = ", ".join(f":{column}" for column in row)
        sql = f"INSERT INTO {table} ({columns}) VALUES ({values}) {on_conflict}"
        return self._db.execute(sql, row).lastrowid or 0


Owner = TypeVar("Owner", bound=Repository)


def transaction(
    method: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Coroutine[Any, Any, Result]]:
    @wraps(method)
    async def run(owner: Owner, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        def work() -> Result:
            with owner._db.atomic():
                return method(owner, *args, **kwargs)

        return await owner._connection.run(work)

    return run


def listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def _delete_copies(path: Path) -> None:
    for copy in copies_of(path):
        try:
            copy.unlink(missing_ok=True)
        except OSError as error:
            fix = f"holds erased text, and cannot be deleted ({error.strerror})"
            raise FileError(copy, "", fix) from error
