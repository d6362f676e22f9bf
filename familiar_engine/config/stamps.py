"""Tells whether a file has changed, without reading it."""

import os
import time
from pathlib import Path

# The coarsest clock that a file system keeps. Two saves within one tick may look alike.
TICK_NS = 2_000_000_000


def stamp_of(file: Path | os.DirEntry[str]) -> object:
    """Equal to an earlier one only if the file is as it was then."""
    try:
        return stamp_from(file.stat())
    except OSError as error:
        return error.errno


def stamp_from(status: os.stat_result) -> object:
    now, written, changed = time.time_ns(), status.st_mtime_ns, status.st_ctime_ns
    if abs(now - written) < TICK_NS or abs(now - changed) < TICK_NS:
        return object()
    return written, changed, status.st_size, status.st_ino
