"""A familiar's files as they stand now, whoever edited them last."""

import asyncio
import logging
import threading
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from watchfiles import awatch

from familiar_engine.config.files import misnamed
from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.config.last_good import LastGood
from familiar_engine.config.profile import Profile
from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.errors import FileError
from familiar_engine.domain.events import Events, FilesChanged
from familiar_engine.memory.lore.firing import Lore
from familiar_engine.memory.lore.shelf import LoreShelf
from familiar_engine.memory.persona import Persona, read_persona

log = logging.getLogger(__name__)

_QUIET_MS = 50  # Long enough for an editor to finish saving.
_LONGEST_BURST_MS = 400


class LiveFiles:
    """Constructing one reads the disk, apart from the lorebooks: they may be large."""

    def __init__(self, folder: FamiliarFolder, secrets: Secrets, events: Events) -> None:
        self.folder = folder
        self.secrets = secrets
        self.profile = Profile(folder)
        self._persona = LastGood(partial(read_persona, folder))
        self._misnamed = LastGood(lambda: (None, _misnamed_in(folder)))
        self._books = LoreShelf(folder.lorebooks)
        self._lore: Lore | None = None
        self._reading_lore = threading.Lock()
        self._events = events

    @property
    def persona(self) -> Persona:
        return self._persona.value

    @property
    def persona_file(self) -> Path:
        """The one that says most about who it is."""
        is_a_cards = self.persona.fields["description"] and not self.persona.character
        return self.folder.card_field("description") if is_a_cards else self.folder.character

    @property
    def problems(self) -> list[FileError]:
        files = (self.profile, self._persona, self.secrets, self._misnamed, self._books)
        return [problem for each in files for problem in each.problems]

    async def lore(self) -> Lore:
        return self._lore or await asyncio.to_thread(self._read_lore, ())

    async def edit(self, write: Callable[[], Path]) -> None:
        """Runs one of config's writers. Its change is in force when this returns."""
        await self.reload([await asyncio.to_thread(write)])

    async def reload(self, changed: Collection[Path]) -> None:
        known = set(map(str, self.problems))
        await asyncio.to_thread(self._read_again, changed)
        for problem in set(map(str, self.problems)) - known:
            log.warning("%s", problem)
        self._events.publish(FilesChanged())

    async def watch(self) -> None:
        """Follows hand edits, and other processes' edits, until cancelled."""
        profiles = [
            each.path for each in (self.folder, *self.folder.defaults) if each.path.is_dir()
        ]
        stop = asyncio.Event()
        watchers = asyncio.gather(
            self._follow(profiles, self._matters, stop, recursive=True),
            self._follow([self.secrets.path.parent], _is_env, stop, recursive=False),
        )
        try:
            await asyncio.sleep(0)
            # The watchers have begun. This catches an edit made since the first reading.
            await self.reload([self.folder.channels, self.folder.lorebooks])
            await asyncio.shield(watchers)
        finally:
            stop.set()  # Cancelled instead, a watcher would linger for five seconds.
            await watchers

    async def _follow(
        self,
        folders: list[Path],
        matters: Callable[[Path], bool],
        stop: asyncio.Event,
        *,
        recursive: bool,
    ) -> None:
        async for changes in awatch(
            *folders,
            watch_filter=lambda _, path: matters(Path(path)),
            step=_QUIET_MS,
            debounce=_LONGEST_BURST_MS,
            stop_event=stop,
            recursive=recursive,
        ):
            await self.reload({Path(path) for _, path in changes})

    def _matters(self, path: Path) -> bool:
        """Of memory/, only the persona and the lorebooks are read here."""
        memory = self.folder.memory
        if path == memory or not path.is_relative_to(memory):
            return _is_setting(path) or path.name == self.profile.settings.profile.avatar
        is_persona = path.is_relative_to(self.folder.self_notes) and _is_setting(path)
        return is_persona or self._is_lore(path)

    def _is_lore(self, path: Path) -> bool:
        books = self.folder.lorebooks
        is_on_the_way = path.is_relative_to(books) or books.is_relative_to(path)
        return is_on_the_way and not path.name.startswith(".")

    def _read_again(self, changed: Collection[Path]) -> None:
        self.profile.reload(changed)
        self._persona.reload()
        self.secrets.reload()
        self._misnamed.reload()
        if lore := list(filter(self._is_lore, changed)):
            self._read_lore(lore)

    def _read_lore(self, changed: Collection[Path]) -> Lore:
        with self._reading_lore:
            if changed or not self._lore:
                self._lore = Lore(self._books.read(changed))
            return self._lore


def _misnamed_in(folder: FamiliarFolder) -> list[FileError]:
    paths = (folder.settings, folder.subscriptions, folder.character)
    within = (folder.channels.glob("*.toml.txt"), folder.self_notes.glob("*.md.txt"))
    return misnamed(*paths, *(each.with_suffix("") for found in within for each in found))


def _is_setting(path: Path) -> bool:
    """Folders count, since files can appear in a new one before it is watched."""
    is_ours = path.name.startswith(".") or path.name.endswith(".last-context.md")
    return path.suffix.lower() in ("", ".toml", ".md", ".txt") and not is_ours


def _is_env(path: Path) -> bool:
    return path.name in (".env", ".env.txt")
