"""Which familiar an imported folder or mind goes into."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.config.ids import id_for
from familiar_engine.domain.errors import FileError


@contextmanager
def home_for(data: DataFolder, path: Path, named: str | None) -> Iterator[FamiliarFolder]:
    """The familiar named, or else the folder's namesake. One made for it goes if this fails."""
    path = path.resolve()
    if data.familiars.is_relative_to(path):
        raise FileError(path, "", "holds the data folder; name one familiar's folder")
    spellings = [named.strip()] if named else [path.name, id_for(path.name)]
    alike = {spelling.casefold() for spelling in spellings}
    if existing := [each for each in data.installed() if each.id.casefold() in alike]:
        folder = data.open(existing[0].id)
        if path.is_relative_to(folder.path.resolve()):
            fix = "cannot be imported into itself; move it elsewhere, or name another --familiar"
            raise FileError(path, "", fix)
        yield folder
        return
    is_usable = path.name.replace("_", "-").casefold() == id_for(path.name)
    folder = data.create(spellings[0] if is_usable else spellings[-1])
    try:
        yield folder
    except BaseException:
        shutil.rmtree(folder.path, ignore_errors=True)
        raise
