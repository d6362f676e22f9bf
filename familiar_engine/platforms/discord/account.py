"""Keeps the bot's name, About Me and picture as [profile] says, as fast as Discord allows."""

import asyncio
import hashlib
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import discord

from familiar_engine.config.profile import Profile
from familiar_engine.domain.errors import FamiliarError, FileError
from familiar_engine.domain.events import Events, FilesChanged, Link, LinkChanged
from familiar_engine.domain.ports import Clock
from familiar_engine.platforms.discord.account_record import AccountRecord, Trait
from familiar_engine.platforms.discord.connection import DiscordConnection
from familiar_engine.platforms.discord.outlet import NETWORK_ERRORS

log = logging.getLogger(__name__)

AFTER_AN_OUTAGE = timedelta(minutes=5)
_AVATAR_PIXELS = 1024


@dataclass(frozen=True, slots=True)
class _Change:
    key: str
    value: str
    send: Callable[[], Awaitable[object]]


class Account:
    def __init__(
        self, connection: DiscordConnection, profile: Profile, events: Events, clock: Clock
    ) -> None:
        # Why a key of [profile] is not on Discord yet.
        self.troubles: dict[str, str] = {}
        self._connection = connection
        self._profile = profile
        self._clock = clock
        self._stirred = events.signal_for(FilesChanged, LinkChanged)
        self._client: discord.Client | None = None
        # As far as this login knows: discord.py keeps no edit in its cache.
        self._shown: dict[str, str] = {}
        self._refused: dict[tuple[str, str], str] = {}

    async def run(self) -> None:
        """Until cancelled."""
        while True:
            self._stirred.clear()
            try:
                again_at = await self._bring_into_line()
            except (FamiliarError, *NETWORK_ERRORS) as error:
                log.warning("Its profile could not be brought to Discord: %s", error)
                again_at = self._clock.now() + AFTER_AN_OUTAGE
            if not again_at:
                await self._stirred.wait()
                continue
            with suppress(TimeoutError):
                async with self._clock.timeout((again_at - self._clock.now()).total_seconds()):
                    await self._stirred.wait()

    async def _bring_into_line(self) -> datetime | None:
        """Returns when a change that has to wait may be made."""
        client = self._connection.logged_in_client()
        if self._connection.status.link is not Link.CONNECTED or not client:
            return None
        user, application = client.user, client.application
        assert user
        assert application
        if client is not self._client:
            self._client, self._refused = client, {}
            self._shown = {"display_name": user.name, "description": application.description}
        record = await asyncio.to_thread(AccountRecord.read, self._profile.folder.path, user.id)
        name, about = self._wanted("display_name", record), self._wanted("description", record)
        changes = [
            _Change("display_name", name, lambda: user.edit(username=name)),
            _Change("description", about, lambda: application.edit(description=about)),
            *await self._new_picture(user, record),
        ]
        waits = [await self._make(change, record) for change in changes]
        self._connection.account_name = self._shown["display_name"]
        return min(filter(None, waits), default=None)

    def _wanted(self, key: str, record: AccountRecord) -> str:
        """An emptied setting brings back what the account had, unless someone has changed it."""
        trait, shown = record.traits.get(key, Trait()), self._shown[key]
        own = trait.original if trait.original is not None and trait.applied == shown else shown
        return getattr(self._profile.settings.profile, key) or own

    async def _new_picture(self, user: discord.ClientUser, record: AccountRecord) -> list[_Change]:
        if not (name := self._profile.settings.profile.avatar):
            self._note("avatar", "")
            return []
        path = self._profile.folder.path / name
        self._shown["avatar"] = record.traits.get("avatar", Trait()).applied
        try:
            digest = await asyncio.to_thread(_digest_of, path)
            is_new = digest != self._shown["avatar"]
            picture = await asyncio.to_thread(_picture_in, path) if is_new else b""
        except FileError as error:
            self._note("avatar", f"{name} {error.fix}")
            return []
        return [_Change("avatar", digest, lambda: user.edit(avatar=picture))]

    async def _make(self, change: _Change, record: AccountRecord) -> datetime | None:
        key, now, folder = change.key, self._clock.now(), self._profile.folder.path
        trait, refusal = record.traits.setdefault(key, Trait()), self._refusal_of(change)
        if refusal or change.value == self._shown[key]:
            self._note(key, refusal)
            return None
        if key != "description" and trait.free_at and trait.free_at > now:
            at = trait.free_at.astimezone(self._profile.settings.zone)
            self._note(key, f"waits until {at:%H:%M}: Discord allows two changes an hour")
            return trait.free_at
        if trait.original is None or trait.applied != self._shown[key]:
            trait.original = self._shown[key]
        trait.note_try(now)
        try:
            await change.send()
        except discord.HTTPException as error:
            if isinstance(error, discord.DiscordServerError):
                raise
            cause = error.text.rpartition("\n")[2]
            self._refused[key, change.value] = f"refused by Discord: {cause}"
        else:
            trait.applied = self._shown[key] = change.value
        finally:
            await asyncio.to_thread(record.write, folder)
        if self._shown[key] == change.value:
            log.info("profile.%s is now on Discord", key)
        self._note(key, self._refusal_of(change))
        return None

    def _refusal_of(self, change: _Change) -> str:
        """Discord asks bots not to try these again by themselves."""
        return self._refused.get((change.key, change.value), "")

    def _note(self, key: str, trouble: str) -> None:
        if not trouble:
            self.troubles.pop(key, None)
        elif self.troubles.get(key) != trouble:
            self.troubles[key] = trouble
            log.warning("profile.%s: %s", key, trouble)


def _digest_of(path: Path) -> str:
    if not path.is_file():
        raise FileError(path, "", "is not in the familiar's folder")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _picture_in(path: Path) -> bytes:
    """Without the card, the camera's notes or whatever else the file holds."""
    from familiar_engine.cards.picture import PictureError, plain_png

    try:
        return plain_png(path, _AVATAR_PIXELS)
    except PictureError as error:
        raise FileError(path, "", f"cannot be used: {error}") from None
