"""What an import will write in the familiar's folder. The operator's own files stay."""

from contextlib import suppress
from pathlib import Path

from familiar_engine.config.files import normalise, read_exact, read_text, write_atomically
from familiar_engine.config.folders import BUNDLED, FamiliarFolder
from familiar_engine.config.ids import id_for
from familiar_engine.domain.errors import FileError
from familiar_engine.transfer.report import Report

SET_ASIDE = "imported"


class Target:
    def __init__(self, folder: FamiliarFolder, report: Report) -> None:
        self.folder = folder
        self._report = report
        self._planned: dict[Path, str] = {}
        self._is_blank = not self.own_text(folder.character.name)

    def own_text(self, name: str) -> str:
        """What the file says, or "" if it is as `familiar new` left it."""
        path = self.folder.path / name
        text = self._planned.get(path) or read_exact(path)
        if path == self.folder.name_file:
            is_untouched = self._is_blank and id_for(text) == id_for(self.folder.id)
        else:
            blank = read_text(BUNDLED / "examples" / "_blank" / name)
            is_untouched = normalise(text).strip() in ("", blank.strip())
        return "" if is_untouched else text

    def put(self, name: str, text: str) -> None:
        self._planned[self.folder.path / name] = text

    def copy(self, name: str, text: str) -> None:
        own = self.own_text(name)
        if not own:
            self._report.added["file"] += text != read_exact(self.folder.path / name)
            self.put(name, text)
        elif normalise(own) != normalise(text):
            where = self.set_aside(name, text)
            self._report.left_out.append(f"{name}: yours stays; the other is in {where}")

    def set_aside(self, name: str, text: str) -> str:
        """Where the original can be read. Nothing there has any effect."""
        folder, number = SET_ASIDE, 1
        while read_exact(self.folder.path / folder / name) not in ("", text):
            number += 1
            folder = f"{SET_ASIDE}/{number}"
        self.put(f"{folder}/{name}", text)
        return f"{folder}/{name}"

    def write(self) -> None:
        """All of it or none."""
        replaced: dict[Path, str | None] = {}
        try:
            for path, text in self._planned.items():
                if text != (current := read_exact(path)):
                    replaced[path] = current if path.exists() else None
                    write_atomically(path, text)
        except FileError:
            for path, before in replaced.items():
                with suppress(OSError, FileError):
                    if before is None:
                        path.unlink()
                    else:
                        write_atomically(path, before)
            raise
