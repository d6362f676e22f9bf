"""Finishes or clears away what a killed process left in a familiar's folder."""

import shutil
from pathlib import Path

from familiar_engine.config.folders import FamiliarFolder

# A restore is drafted in the first. It counts once the draft has the second name.
RESTORE_DRAFT = ".restoring"
RESTORE_READY = ".restored"
_MOVING_IN = ".moving-in"


def is_content(entry: Path, folder: FamiliarFolder) -> bool:
    """What a backup holds and a restore replaces: not logs, locks or a .git of the operator's."""
    return not entry.name.startswith(".") and entry != folder.log.parent


def finish_restore(folder: FamiliarFolder) -> None:
    """Safe to repeat from wherever it was stopped."""
    ready, moving_in = folder.path / RESTORE_READY, folder.path / _MOVING_IN
    if ready.is_dir():
        for entry in list(folder.path.iterdir()):
            if is_content(entry, folder):
                _remove(entry)
        ready.rename(moving_in)
    if moving_in.is_dir():
        for entry in list(moving_in.iterdir()):
            if is_content(entry, FamiliarFolder(moving_in)):
                entry.rename(folder.path / entry.name)
        _remove(moving_in)
    _remove(folder.path / RESTORE_DRAFT)


def sweep_drafts(folder: FamiliarFolder) -> None:
    """No erasure would find the text in a file that was never given its name."""
    for root in (folder.path, folder.memory):  # The second may be a link.
        for draft in root.rglob(".????????.tmp"):
            draft.unlink(missing_ok=True)


def _remove(entry: Path) -> None:
    if entry.is_dir() and not entry.is_symlink():
        shutil.rmtree(entry)
    else:
        entry.unlink(missing_ok=True)
