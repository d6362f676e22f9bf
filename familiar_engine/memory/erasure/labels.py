"""Names outside the log: a person's own, the places called after them, and cached contexts."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from familiar_engine.config.editing import change_sidecar
from familiar_engine.config.files import cannot_be
from familiar_engine.domain.chat import Author, Place, PlaceKind, Standing, Turn
from familiar_engine.domain.events import PlacesChanged
from familiar_engine.memory.erasure.tracing import ALWAYS
from familiar_engine.memory.erasure.wording import Names, Said
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.memory.people import People

_NO_TITLE = "(erased)"


class Labels:
    def __init__(self, parts: MemoryParts, people: People) -> None:
        self._parts = parts
        self._people = people
        self._places = parts.history.places

    async def names_of(
        self, slugs: Collection[str], turns: Sequence[Turn], own_request: bool
    ) -> Names:
        """Those that they have gone by, and that nobody else has.

        Anyone can call themselves "Dragon" and ask to be forgotten. So at their own request, a
        name counts only from when they first used it.
        """
        names = Names()
        if not slugs:
            return names
        await self._people.load()
        used = await asyncio.to_thread(_first_uses, turns)
        for author, said in used.items():
            for name in author.all_known_names if author.slug in slugs else ():
                if self._is_theirs_alone(name, slugs):
                    names.add(name, said if own_request else ALWAYS, is_shown=name == author.label)
        # Aliases too. The names that they used are among these, and stay as late as they were.
        for name, slug in self._people.slugs_by_name().items():
            if slug in slugs and not names.has(name) and self._is_theirs_alone(name, slugs):
                names.add(name, min(used.values(), default=ALWAYS) if own_request else ALWAYS)
        return names

    async def remove_people(
        self, slugs: Collection[str], turns: Sequence[Turn], names: Names
    ) -> None:
        """Their DMs, and the threads that name them, lose their titles."""
        if not slugs:
            return
        for author in await asyncio.to_thread(_first_uses, turns):
            if author.slug in slugs and self._is_theirs_alone(author.username, slugs):
                await self.remove_account(author.username)
        spoke_in = {turn.place_id for turn in turns}
        for place in list(self._places.known.values()):
            if place.kind is PlaceKind.DM and place.id in spoke_in:
                await self._withdraw(place.id)
            elif names.find(place.name.title()):
                await self.remove_titles([place.id])

    async def remove_account(self, username: str) -> None:
        """Its DM loses its name, and its requests lapse."""
        for place in list(self._places.known.values()):
            if place.kind is PlaceKind.DM and place.name == username:
                await self._withdraw(place.id)
        for knock in self._places.knocks:
            if knock.asked_by.endswith(f"({username})"):
                await self._withdraw(knock.place.id)

    async def remove_titles(self, place_ids: Iterable[int | None]) -> None:
        for place in [self._places.known[id] for id in place_ids if id in self._places.known]:
            if _has_title(place) and await self._places.remember(replace(place, name=_NO_TITLE)):
                self._parts.events.publish(PlacesChanged())

    async def remove_from_files(self) -> None:
        """Drops every cached context, and the lost titles that sidecars still have."""
        profile = self._parts.profile
        untitled = [
            place.id
            for place in self._places.known.values()
            if place.name == _NO_TITLE and profile.sidecar(place.id).channel_name
        ]

        def remove() -> None:
            for path in profile.folder.channels.glob("*.last-context.md"):
                with cannot_be("deleted", path):
                    path.unlink(missing_ok=True)
            changed = [change_sidecar(profile.folder, id, {"channel_name": ""}) for id in untitled]
            if changed:
                profile.refresh(changed)

        await asyncio.to_thread(remove)

    async def _withdraw(self, place_id: int) -> None:
        if self._places.standing(place_id) is Standing.WAITING:
            await self._places.set_standing(place_id, None)
            self._parts.events.publish(PlacesChanged())
        await self.remove_titles([place_id])

    def _is_theirs_alone(self, name: str, slugs: Collection[str]) -> bool:
        is_familiars = name.casefold() == self._parts.persona().name.casefold()
        return not is_familiars and all(slug in slugs for slug in self._people.called(name))


def _has_title(place: Place) -> bool:
    """A DM is called after a person, and anyone may word a thread's title."""
    return place.kind is PlaceKind.DM or place.parent_id is not None


def _first_uses(turns: Sequence[Turn]) -> dict[Author, Said]:
    latest_first = sorted(turns, key=lambda turn: -turn.id)
    return {turn.author: Said(turn.id, turn.at) for turn in latest_first if turn.author}
