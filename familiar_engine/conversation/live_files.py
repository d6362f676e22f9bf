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
from familiar_engine.config.profile import Profile, is_sidecar
from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.errors import FileError
from familiar_engine.domain.events import Events, FilesChanged
from familiar_engine.memory.lore.firing import Lore
from familiar_engine.memory.lore.shelf import LoreShelf
from familiar_engine.memory.persona import Persona, persona_sources, read_persona

log = logging.getLogger(__name__)

_QUIET_MS = 50  # Long enough for an editor to finish saving.
_LONGEST_BURST_MS = 400
_NOT_A_SIDECAR = "is not read; name it after the channel's id, as in 1234.toml"


class LiveFiles:
    """Constructing one reads the disk, apart from the lorebooks: they may be large."""

    def __init__(self, folder: FamiliarFolder, secrets: Secrets, events: Events) -> None:
        self.folder = folder
        self.secrets = secrets
        self.profile = Profile(folder)
        self._persona = LastGood(partial(persona_sources, folder), partial(read_persona, folder))
        self._misnamed = LastGood(
            lambda: [folder.path, folder.channels, folder.self_notes],
            lambda: (None, _misnamed_in(folder)),
        )
        self._refreshing = threading.Lock()
        # The watcher will tell of these too, when there is nothing left to announce.
        self._own_edits: set[Path] = set()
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
        return self._lore or await asyncio.to_thread(self._read_lore, again=False)

    async def edit(self, write: Callable[[], Path]) -> None:
        """Runs one of config's writers. Its change is in force when this returns."""
        path = await asyncio.to_thread(write)
        self._own_edits.add(path)
        await self.reload([path])

    async def reload(self, changed: Collection[Path], *, only_if_new: bool = False) -> None:
        """Sidecars and lore are many files, so they are looked at only if `changed` has any."""
        known = set(map(str, self.problems))
        is_new = await asyncio.to_thread(self._refresh, changed)
        for problem in set(map(str, self.problems)) - known:
            log.warning("%s", problem)
        if is_new or not only_if_new:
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
            paths = {Path(path) for _, path in changes}
            are_own = paths <= self._own_edits
            self._own_edits -= paths
            await self.reload(paths, only_if_new=are_own)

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

    def _refresh(self, changed: Collection[Path]) -> bool:
        # First, so that at the start a reply waits for this reading and begins no other.
        if any(map(self._is_lore, changed)):
            self._read_lore(again=True)
        with self._refreshing:
            files = (self._persona, self.secrets, self._misnamed)
            news = [self.profile.refresh(changed), *(each.refresh() for each in files)]
        return any(news)

    def _read_lore(self, *, again: bool) -> Lore:
        with self._reading_lore:
            if again or not self._lore:
                self._lore = Lore(self._books.read())
            return self._lore


def _misnamed_in(folder: FamiliarFolder) -> list[FileError]:
    paths = (folder.settings, folder.subscriptions, folder.character)
    within = (folder.channels.glob("*.toml.txt"), folder.self_notes.glob("*.md.txt"))
    strays = [
        each for each in folder.channels.glob("[!.]*.[tT][oO][mM][lL]") if not is_sidecar(each)
    ]
    return [
        *misnamed(*paths, *(each.with_suffix("") for found in within for each in found)),
        *(FileError(each, "", _NOT_A_SIDECAR) for each in strays),
    ]


def _is_setting(path: Path) -> bool:
    """Folders count, since files can appear in a new one before it is watched."""
    is_ours = path.name.startswith(".") or path.name.endswith(".last-context.md")
    return path.suffix.lower() in ("", ".toml", ".md", ".txt") and not is_ours


def _is_env(path: Path) -> bool:
    return path.name in (".env", ".env.txt")
