"""One familiar's settings as they stand: read once, kept in memory, read again on a change."""

import threading
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from familiar_engine.config.files import read_text
from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.config.last_good import LastGood
from familiar_engine.config.layers import read_settings, read_sidecar
from familiar_engine.config.settings import Settings, Sidecar
from familiar_engine.config.subscriptions import Subscriptions, read_subscriptions, salvage
from familiar_engine.config.typing_settings import Typing
from familiar_engine.domain.chat import SPOKEN, TYPED, Mode
from familiar_engine.domain.errors import FileError


@dataclass(frozen=True, slots=True)
class Backdrop:
    """The author's note in force in a channel, and the file that it comes from."""

    text: str
    source: Literal["channel", "familiar", "default", "none"]
    path: Path | None = None


class Profile:
    """Constructing and reloading read the disk; everything else is instant."""

    def __init__(self, folder: FamiliarFolder) -> None:
        self.folder = folder
        self._reloading = threading.Lock()
        # Broken at the start, this one raises: the defaults might send words to another provider.
        self._settings = LastGood(partial(read_settings, folder))
        self._settings.read = self._reread_settings
        self._subscriptions = LastGood(
            partial(read_subscriptions, folder.subscriptions), salvage(folder.subscriptions)
        )
        self._instructions = {
            mode: LastGood(partial(self._read_instructions, mode), Backdrop("", "none"))
            for mode in Mode
        }
        self._sidecars: dict[int, LastGood[Sidecar]] = {}
        self.links: dict[int, int] = {}
        self._reload_sidecars(folder.channels.glob("*.toml"))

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

    def reload(self, changed: Collection[Path]) -> None:
        with self._reloading:
            for file in self._shared_files:
                file.reload()
            # There may be hundreds of sidecars, so only those that changed are read.
            sidecars = {path for path in changed if path.parent == self.folder.channels}
            if self.folder.channels in changed:
                sidecars |= {*self.folder.channels.glob("*.toml")}
                sidecars |= {self.folder.sidecar(place_id) for place_id in self._sidecars}
            self._reload_sidecars(sidecars)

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

    def _read_instructions(self, mode: Mode) -> tuple[Backdrop, list[FileError]]:
        for folder in (self.folder, *reversed(self.folder.defaults)):
            path = folder.instructions(mode)
            if path.exists():
                text = read_text(path).strip()
                return Backdrop(text, "familiar" if folder is self.folder else "default", path), []
        return Backdrop("", "none"), []

    def _reload_sidecars(self, paths: Iterable[Path]) -> None:
        sidecars = dict(self._sidecars)  # A copy, because the event loop reads the old one.
        for path in paths:
            if path.suffix != ".toml" or not path.stem.isdecimal():
                continue
            if file := sidecars.get(int(path.stem)):
                file.reload()
            else:
                sidecars[int(path.stem)] = LastGood(partial(read_sidecar, path), Sidecar())
        self._sidecars = sidecars
        links = {place_id: file.value.linked_channel for place_id, file in sidecars.items()}
        self.links = {place_id: to for place_id, to in links.items() if to is not None}
