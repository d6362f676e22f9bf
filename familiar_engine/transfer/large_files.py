"""Goes through a file that may be gigabytes long, and says how far it has come. It blocks."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

from familiar_engine.config.files import cannot_be
from familiar_engine.store.database import check_database
from familiar_engine.transfer.report import OnProgress

_PIECE_BYTES = 1024 * 1024


def pieces_of(file: IO[bytes], size: int, stage: str, on_progress: OnProgress) -> Iterator[bytes]:
    done = 0
    while piece := file.read(_PIECE_BYTES):
        yield piece
        done += len(piece)
        on_progress(stage, done, size)


def check_history(path: Path, on_progress: OnProgress) -> None:
    """Raises FileError unless it is sound.

    This process must have no connection to it: on POSIX, to close a file drops SQLite's locks.
    """
    # SQLite checks the pages backwards, which is six times slower unless they are in the cache.
    with cannot_be("read", path), path.open("rb") as file:
        for _ in pieces_of(file, path.stat().st_size, "Checking", on_progress):
            pass
    check_database(path)
