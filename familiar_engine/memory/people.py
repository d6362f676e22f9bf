"""Who is who. A person is their slug, and is known by every name that they have gone by."""

import asyncio
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from familiar_engine.domain.chat import EVENT, Audience, Room
from familiar_engine.domain.events import Event, TurnRecorded
from familiar_engine.domain.text import says
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.store.people import Naming, names_in, uses_of

Key = TypeVar("Key")
_PREFIX = 3


@dataclass(frozen=True, slots=True)
class Described:
    """What a person's file calls them."""

    title: str = ""
    aliases: tuple[str, ...] = ()


class _Names:
    """Finds names in a text by their first letters, so that it does not try every name."""

    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        # Dictionaries serve as ordered sets.
        self.slugs: dict[str, dict[str, None]] = {}
        self._by_prefix: dict[str, list[str]] = {}
        for name, slug in pairs:
            self.add(name, slug)

    def add(self, name: str, slug: str) -> None:
        name = _folded(name)
        # Someone called "I" or "?" would be named in every other message.
        if name not in self.slugs and (len(name) > 1 or not name.isascii()):
            self._by_prefix.setdefault(name[:_PREFIX], []).append(name)
        if name:
            self.slugs.setdefault(name, {})[slug] = None

    def found_in(self, text: str) -> list[tuple[int, str]]:
        sizes = range(1, _PREFIX + 1)
        starts = {text[at : at + size] for size in sizes for at in range(len(text))}
        names = (name for start in starts for name in self._by_prefix.get(start, ()))
        return [
            (text.index(name), slug)
            for name in names
            if says(text, name)
            for slug in self.slugs[name]
        ]


class _Speakers:
    """Rooms are unpacked only when wanted: a large server has tens of thousands of uses."""

    def __init__(self, stored: Mapping[Naming, str]) -> None:
        self.namings: dict[str, dict[Naming, None]] = {}
        self.names = _Names()
        self.ids: dict[str, dict[str, None]] = {}
        self._stored = stored
        self._uses: dict[str, dict[tuple[Room, Naming], None]] = {}
        for naming in stored:
            self._index(naming)

    def uses(self, slug: str) -> dict[tuple[Room, Naming], None]:
        if slug not in self._uses:
            own = {each: self._stored.get(each, "[]") for each in self.namings.get(slug, ())}
            self._uses[slug] = dict.fromkeys(uses_of(own))
        return self._uses[slug]

    def add(self, room: Room, naming: Naming) -> None:
        _put_last(self.uses(naming.slug), (room, naming))
        self._index(naming)

    def _index(self, naming: Naming) -> None:
        _put_last(self.namings.setdefault(naming.slug, {}), naming)
        if naming.slug.startswith(f"{EVENT}-"):  # Or else "alarm" and "scene" would name someone.
            return
        self.names.add(naming.username, naming.slug)
        self.names.add(naming.display_name, naming.slug)
        self.ids.setdefault(_folded(naming.user_id), {})[naming.slug] = None


class People:
    def __init__(self, parts: MemoryParts) -> None:
        self.changes = 0  # Lets whatever is worked out from the names see that it is out of date.
        self._connection = parts.history.connection
        self._speakers = _Speakers({})
        self._described: Mapping[str, Described] = {}
        self._aliases = _Names()
        self._loading = asyncio.Lock()
        self._heard_while_loading: list[tuple[Room, Naming]] = []
        parts.events.listen(self._hear)

    async def load(self) -> None:
        """Also after an import or an erasure."""
        async with self._loading:
            self._heard_while_loading = []
            self._speakers = await self._connection.read_aside(lambda db: _Speakers(names_in(db)))
            while self._heard_while_loading:
                self._speakers.add(*self._heard_while_loading.pop(0))
            self.changes += 1

    async def describe(self, described: Mapping[str, Described]) -> None:
        """Takes the names in people's files, by slug."""
        if described != self._described:
            pairs = (
                (name, slug)
                for slug, each in described.items()
                for name in (each.title, *each.aliases)
            )
            self._aliases = await asyncio.to_thread(_Names, pairs)
            self._described = described
            self.changes += 1

    @property
    def slugs(self) -> list[str]:
        return list(dict.fromkeys((*self._speakers.namings, *self._described)))

    def name_of(self, slug: str, audience: Audience | None = None) -> str:
        """Their latest name. A nickname is kept from an audience that could not have seen it."""
        namings = list(self._speakers.namings.get(slug, ()))
        if not namings:
            return self._described.get(slug, Described()).title or slug
        seen: Naming | None = namings[-1]
        if audience:
            uses = reversed(self._speakers.uses(slug))
            seen = next((each for room, each in uses if room in audience.sources), None)
        name = (seen.display_name or seen.username) if seen else namings[-1].username
        return " ".join(name.split()) or slug

    def called(self, name: str) -> list[str]:
        """The slugs of all who have gone by that name, alias, id or slug."""
        name = _folded(name)
        # Anyone can take another's slug or id as a nickname, so those come alone.
        if name in self._speakers.namings or name in self._described:
            return [name]
        if name.isdecimal() and name in self._speakers.ids:
            return list(self._speakers.ids[name])
        indexes = (self._speakers.names.slugs, self._aliases.slugs, self._speakers.ids)
        return list(dict.fromkeys(slug for index in indexes for slug in index.get(name, ())))

    def named_in(self, text: str) -> list[str]:
        """Slugs, in the order that they are named."""
        text = _folded(text)
        found = self._speakers.names.found_in(text) + self._aliases.found_in(text)
        return list(dict.fromkeys(slug for _, slug in sorted(found)))

    def known_to(self, audience: Audience, slugs: Iterable[str]) -> list[str]:
        """Those who have spoken where it may know: "my sister Ann" is not another server's Ann."""
        uses = self._speakers.uses
        return [slug for slug in slugs if any(room in audience.sources for room, _ in uses(slug))]

    def slugs_by_name(self) -> dict[str, str]:
        """A shared name goes to whoever has it as an alias, or else to one who has used it."""
        slugs = self._speakers.names.slugs | self._aliases.slugs
        return {name: next(iter(each)) for name, each in slugs.items()}

    def _hear(self, event: Event) -> None:
        if not (isinstance(event, TurnRecorded) and (author := event.turn.author)):
            return
        naming = Naming(author.slug, author.user_id, author.username, author.display_name)
        self.changes += naming not in self._speakers.namings.get(author.slug, ())
        self._speakers.add(event.turn.room, naming)
        if self._loading.locked():
            self._heard_while_loading.append((event.turn.room, naming))


def _put_last(ordered: dict[Key, None], key: Key) -> None:
    ordered.pop(key, None)
    ordered[key] = None


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
