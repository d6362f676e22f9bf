"""One familiar's settings as they stand: read once, kept in memory, read again on a change."""

import threading
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from familiar_engine.config.files import read_text
from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.config.last_good import LastGood
from familiar_engine.config.layers import read_settings, read_sidecar
from familiar_engine.config.settings import Settings, Sidecar
from familiar_engine.config.subscriptions import NONE, Subscriptions, read_subscriptions, salvage
from familiar_engine.config.typing_settings import Typing
from familiar_engine.domain.chat import SPOKEN, TYPED, Mode
from familiar_engine.domain.errors import FileError


@dataclass(frozen=True, slots=True)
class Backdrop:
    """The author's note in force in a channel, and the file that it comes from."""

    text: str
    source: Literal["channel", "familiar", "default", "none"]
    path: Path | None = None


_NO_BACKDROP = Backdrop("", "none")


class Profile:
    """Constructing and refreshing read the disk; everything else is instant."""

    def __init__(self, folder: FamiliarFolder) -> None:
        self.folder = folder
        self._profiles = (folder, *reversed(folder.defaults))
        self._refreshing = threading.Lock()
        # Broken at the start, this one raises: the defaults might send words to another provider.
        self._settings = LastGood(
            lambda: [each.settings for each in self._profiles], partial(read_settings, folder)
        )
        self._settings.read = self._reread_settings
        self._subscriptions = LastGood(
            lambda: [folder.subscriptions], partial(read_subscriptions, folder.subscriptions), NONE
        )
        if self._subscriptions.value is NONE:
            self._subscriptions.value = salvage(folder.subscriptions)
        self._instructions = {mode: self._instructions_for(mode) for mode in Mode}
        self._sidecars: dict[int, LastGood[Sidecar]] = {}
        self.links: dict[int, int] = {}
        self._refresh_sidecars([folder.channels])

    @property
    def settings(self) -> Settings:
        return self._settings.value

    @property
    def subscriptions(self) -> Subscriptions:
        return self._subscriptions.value

    @property
    def problems(self) -> list[FileError]:
        files = (*self._shared_files, *self._sidecars.values())
        return [problem for file in files for problem in file.problems]

    def sidecar(self, place_id: int) -> Sidecar:
        file = self._sidecars.get(place_id)
        return file.value if file else Sidecar()

    def mode(self, place_id: int, thread: str = TYPED) -> Mode:
        default = Mode.IMITATE_VOICE if thread == SPOKEN else self.settings.default_mode
        return self.sidecar(place_id).mode or default

    def backdrop(self, place_id: int, thread: str = TYPED) -> Backdrop:
        """The channel's own backdrop, or else its mode's instructions."""
        if own := self.sidecar(place_id).backdrop:
            return Backdrop(own, "channel", self.folder.sidecar(place_id))
        return self.instructions(self.mode(place_id, thread))

    def typing(self, place_id: int) -> Typing:
        keys: dict[str, Any] = {
            "enabled": self.settings.modes.of(self.mode(place_id)).simulate_typing
        }
        for layer in (self.settings, self.sidecar(place_id)):
            keys |= layer.typing_simulation.model_dump(exclude_none=True)
        return Typing(**keys)

    def instructions(self, mode: Mode) -> Backdrop:
        return self._instructions[mode].value

    def refresh(self, changed: Collection[Path]) -> bool:
        """Whether anything differs. Of the sidecars, which are many, only those named count."""
        with self._refreshing:
            shared = [file.refresh() for file in self._shared_files]
            return self._refresh_sidecars(changed) or any(shared)

    @property
    def _shared_files(self) -> tuple[LastGood[Any], ...]:
        return (self._settings, self._subscriptions, *self._instructions.values())

    def _reread_settings(self) -> tuple[Settings, list[FileError]]:
        settings, problems = read_settings(self.folder)
        # A failed save or checkout empties a file, and must not send its talk to other models.
        if settings.llm != self.settings.llm and not read_text(self.folder.settings).strip():
            fix = "is empty or gone; restore it, or restart to go on with the defaults"
            raise FileError(self.folder.settings, "", fix)
        return settings, problems

    def _instructions_for(self, mode: Mode) -> LastGood[Backdrop]:
        paths = [each.instructions(mode) for each in self._profiles]

        def read() -> tuple[Backdrop, list[FileError]]:
            if not (path := next(filter(Path.exists, paths), None)):
                return _NO_BACKDROP, []
            text = read_text(path).strip()
            return Backdrop(text, "familiar" if path is paths[0] else "default", path), []

        return LastGood(lambda: paths, read, _NO_BACKDROP)

    def _refresh_sidecars(self, changed: Collection[Path]) -> bool:
        channels, known = self.folder.channels, self._sidecars
        if channels in changed:
            changed = [*map(self.folder.sidecar, known), *channels.glob("*.toml")]
        paths = {int(it.stem): it for it in changed if is_sidecar(it) and it.parent == channels}
        edited = [id for id in paths if id in known and known[id].refresh()]
        added = {id: _sidecar_in(path) for id, path in paths.items() if id not in known}
        if not (edited or added):
            return False
        self._sidecars = known | added  # A copy, because the event loop reads the old one.
        links = {id: file.value.linked_channel for id, file in self._sidecars.items()}
        self.links = {id: to for id, to in links.items() if to is not None}
        return True


def is_sidecar(path: Path) -> bool:
    return path.suffix == ".toml" and path.stem.isdecimal()


def _sidecar_in(path: Path) -> LastGood[Sidecar]:
    return LastGood(lambda: [path], partial(read_sidecar, path), Sidecar())
