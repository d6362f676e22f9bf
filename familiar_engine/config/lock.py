"""One process at a time runs a familiar."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from familiar_engine.config.files import cannot_be, read_text, write_atomically
from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.config.leftovers import finish_restore, sweep_drafts
from familiar_engine.domain.errors import FamiliarError, FileError

# A file of its own, because Windows lets nobody read a locked one.
_NAMEPLATE = ".holder"


class InUseError(FamiliarError):
    pass


@contextmanager
def hold(folder: FamiliarFolder, holder: str) -> Iterator[None]:
    """The system releases the lock when its process dies, so none is ever stale."""
    lock = FileLock(folder.path / ".lock", blocking=False, thread_local=False)
    nameplate = folder.path / _NAMEPLATE
    try:
        lock.acquire()
    except Timeout:
        other = read_text(nameplate).strip() or "another process"
        raise InUseError(f"{folder.id} is in use by {other}.") from None
    except OSError as error:
        raise FileError(folder.path, "", f"cannot be written ({error.strerror})") from error
    try:
        _tidy(folder)
        write_atomically(nameplate, f"{holder} (process {os.getpid()})\n")
        yield
    finally:
        with suppress(OSError):
            nameplate.unlink()
        lock.release()


def was_killed(folder: FamiliarFolder) -> bool:
    """Whether its last holder never let go. Ask before `hold`."""
    return (folder.path / _NAMEPLATE).exists()


def _tidy(folder: FamiliarFolder) -> None:
    with cannot_be("written", folder.path):
        finish_restore(folder)
        if was_killed(folder):
            sweep_drafts(folder)
