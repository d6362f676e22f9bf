"""Puts a backup in a familiar's place, all or nothing, less whatever has been erased since."""

import asyncio
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from pathlib import Path

from pydantic import ValidationError

from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.config.ids import DEFAULT_PROFILE
from familiar_engine.config.leftovers import RESTORE_DRAFT, RESTORE_READY, finish_restore
from familiar_engine.config.lock import hold
from familiar_engine.domain.errors import FamiliarError, FileError
from familiar_engine.memory.mind import Mind
from familiar_engine.store.erasures import Erasures
from familiar_engine.store.restoring import Since, carry_over
from familiar_engine.transfer.backup import LABEL, Label
from familiar_engine.transfer.large_files import check_history, pieces_of
from familiar_engine.transfer.report import OnProgress

OpenMind = Callable[[FamiliarFolder], AbstractAsyncContextManager[Mind]]
_LONGEST_LABEL = 4096


def label_of(file: Path) -> Label:
    with _opened(file) as archive, archive.open(LABEL) as label:
        return Label.model_validate_json(label.read(_LONGEST_LABEL))


async def restore(
    data: DataFolder,
    familiar_id: str,
    file: Path,
    open_mind: OpenMind,
    on_progress: OnProgress,
    *,
    repeat_erasures: bool,
) -> Since | None:
    """None if there was no history to learn of erasures from."""
    if not (folder := data.installed_as(familiar_id)):
        with data.creating(familiar_id) as blank:
            return await _replace(blank, file, open_mind, on_progress, repeat_erasures=False)
    with hold(folder, "`familiar restore`"):
        repeat_erasures &= folder.history.exists()
        return await _replace(folder, file, open_mind, on_progress, repeat_erasures)


async def _replace(
    folder: FamiliarFolder,
    file: Path,
    open_mind: OpenMind,
    on_progress: OnProgress,
    repeat_erasures: bool,
) -> Since | None:
    draft, since = FamiliarFolder(folder.path / RESTORE_DRAFT / folder.id), None
    try:
        defaults = folder.path.with_name(DEFAULT_PROFILE)
        await asyncio.to_thread(_unpack, file, draft, defaults, on_progress)
        on_progress("Finishing", 0, 0)
        async with open_mind(draft):  # Upgrades it, and gives it the folder's id.
            pass
        if repeat_erasures:
            since = await asyncio.to_thread(_carry_over, folder, draft)
            async with open_mind(draft) as mind:
                await _take_back(mind, since)
        draft.path.rename(folder.path / RESTORE_READY)
    except OSError as error:
        raise FileError(folder.path, "", f"cannot be written ({error.strerror})") from error
    finally:
        shutil.rmtree(draft.path.parent, ignore_errors=True)
    try:
        finish_restore(folder)
    except OSError as error:
        fix = f"cannot be replaced ({error.strerror}); the next start will finish the restore"
        raise FileError(Path(error.filename or folder.path), "", fix) from error
    return since


def _unpack(file: Path, draft: FamiliarFolder, defaults: Path, on_progress: OnProgress) -> None:
    draft.path.mkdir(parents=True)
    with _opened(file) as archive:
        if sum(each.file_size for each in archive.infolist()) > shutil.disk_usage(draft.path).free:
            raise FileError(file, "", "unpacks to more than this disk has room for")
        for entry in archive.infolist():
            if entry.filename == draft.history.name:
                with archive.open(entry) as packed, (path := draft.history).open("wb") as history:
                    history.writelines(pieces_of(packed, entry.file_size, "Unpacking", on_progress))
            else:
                path = Path(archive.extract(entry, draft.path))
            # zipfile keeps every name inside the folder, but drops a script's or a key's mode.
            if path.is_file():
                path.chmod(entry.external_attr >> 16 & 0o777 | 0o600)
    if draft.history.exists():
        try:
            check_history(draft.history, on_progress)
        except FileError as error:
            raise FileError(file, draft.history.name, error.fix.partition(";")[0]) from error
    if defaults.is_dir():
        shutil.copytree(defaults, draft.path.with_name(DEFAULT_PROFILE))


def _carry_over(folder: FamiliarFolder, draft: FamiliarFolder) -> Since:
    with_files = [path.stem for path in (draft.memory / "people").glob("*.md")]
    try:
        return carry_over(folder.history, draft.history, folder.id, with_files)
    except FileError as error:
        raise FamiliarError(
            f"Nothing was restored: {error.path} {error.fix.partition(';')[0]}, so nobody can "
            "tell what has been erased since the backup. --without-erasures restores it anyway."
        ) from error


async def _take_back(mind: Mind, since: Since) -> None:
    """Opening it has carried out the erasures, as it does those that a crash interrupts."""
    erasures = Erasures(mind.parts.history.connection)
    if any([await erasures.unfinished(own_request=each) for each in (False, True)]):
        raise FamiliarError("Nothing was restored: an erasure could not be repeated.")
    for edit in since.edits:
        await mind.erasure.edit_message(*edit)
    await erasures.scrub()


@contextmanager
def _opened(file: Path) -> Iterator[zipfile.ZipFile]:
    try:
        archive = zipfile.ZipFile(file)
    except OSError as error:
        raise FileError(file, "", f"cannot be read ({error.strerror})") from error
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise FileError(file, "", "is no backup, or is cut short") from None
    try:
        with archive:
            yield archive
    except (KeyError, ValidationError):
        raise FileError(file, "", "was not made by `familiar backup`") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise FileError(file, "", "is damaged; try an earlier backup") from error
