"""The bot's place in a voice channel, kept up across lost connections."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn

import aiohttp
import discord

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.speech import Mouth
from familiar_engine.platforms.discord.voice import opus
from familiar_engine.platforms.discord.voice.connection import Connection
from familiar_engine.platforms.discord.voice.encryption import check_davey
from familiar_engine.platforms.discord.voice.endings import LineLostError, ServerMovedError
from familiar_engine.platforms.discord.voice.presence import present_in
from familiar_engine.platforms.discord.voice.tally import Tally

log = logging.getLogger(__name__)

REJOIN_WAITS_S = (0, 1, 2, 4, 8, 16, 30, 30)
# Someone is waiting for the first join, and would rather hear that it failed.
_FIRST_JOIN_WAITS_S = (0,)
# A connection that lasted this long earns the next failure a fresh set of tries.
_STEADY_S = 30.0


@dataclass(frozen=True)
class LinkHealth:
    connected: bool
    dave_ready: bool
    epoch: int | None
    decoded: Mapping[int, int]  # Frames, by user id.
    dropped: Mapping[str, int]  # Frames, by reason.
    reconnects: int
    trouble: str  # Why it is deaf or mute, if it is.


def check_voice_libraries() -> None:
    """Raises FamiliarError unless the installed libraries can carry a call."""
    opus.library()
    check_davey()


class VoiceLink:
    """`on_audio` gets each wanted person's speech on the event loop, at HEARING_RATE."""

    def __init__(
        self,
        channel: discord.VoiceChannel,
        mouth: Mouth,
        on_audio: Callable[[int, bytes], None],
        wanted: Callable[[int], bool],
        clock: Clock,
    ) -> None:
        self.connected = asyncio.Event()
        self._channel = channel
        self._mouth = mouth
        self._on_audio = on_audio
        self._wanted = wanted
        self._clock = clock
        self._tally = Tally()
        self._client: discord.Client | None = None
        self._connection: Connection | None = None
        self._established_at: float | None = None
        self._reconnects = 0
        self._outage = "Not connected yet."

    @property
    def health(self) -> LinkHealth:
        live = self._connection if self._connection and self._connection.established else None
        return LinkHealth(
            connected=live is not None,
            dave_ready=live is not None and live.encryption.ready,
            epoch=live.encryption.epoch if live else None,
            decoded=dict(self._tally.decoded),
            dropped={why.value: count for why, count in self._tally.dropped.items() if count},
            reconnects=self._reconnects,
            trouble=self._trouble_with(live) if live else self._outage,
        )

    async def run(self) -> None:
        """Stays until cancelled. Raises FamiliarError if it cannot join, or must not rejoin."""
        try:
            check_voice_libraries()
            await self._keep_joining()
        except FamiliarError as error:
            self._outage = str(error)
            raise
        except asyncio.CancelledError:
            self._outage = "It has left the call."
            raise

    async def _keep_joining(self) -> NoReturn:
        failures = 0
        while True:
            self._established_at = None
            cause = await self._stay()
            since = self._established_at
            if since is not None and self._clock.monotonic() - since >= _STEADY_S:
                failures = 0
            been_in = self.connected.is_set()
            waits_s = REJOIN_WAITS_S if been_in else _FIRST_JOIN_WAITS_S
            if failures >= len(waits_s):
                verb = "get back into" if been_in else "join"
                raise FamiliarError(f"The bot could not {verb} {self._channel.name}: {cause}.")
            log.warning("Joining the call again: %s", cause)
            self._outage = f"Reconnecting: {cause}."
            await self._clock.sleep(waits_s[failures])
            failures += 1

    async def _stay(self) -> str:
        """One stay in the channel. Returns what cut it short."""
        try:
            async with present_in(self._current_channel()) as presence:
                self._client = presence.client
                while True:
                    self._connection = Connection(
                        presence, self._mouth, self._deliver, self._wanted, self._tally
                    )
                    self._outage = "Connecting."
                    with suppress(ServerMovedError):
                        await self._connection.run(self._clock, self._note_established)
        except LineLostError as error:
            return str(error)
        except (OSError, aiohttp.ClientError, discord.ConnectionClosed):
            return "Discord could not be reached"
        except FamiliarError:
            raise
        except Exception:
            log.exception("The voice connection failed")
            return "the voice connection failed unexpectedly"

    def _current_channel(self) -> discord.VoiceChannel:
        # discord.py rebuilds its channels whenever the main gateway logs in afresh.
        latest = self._client.get_channel(self._channel.id) if self._client else None
        return latest if isinstance(latest, discord.VoiceChannel) else self._channel

    def _note_established(self) -> None:
        self._established_at = self._clock.monotonic()
        self._reconnects += self.connected.is_set()
        self._outage = "Reconnecting."
        self.connected.set()

    def _deliver(self, user_id: int, pcm: bytes) -> None:
        try:
            self._on_audio(user_id, pcm)
        except Exception:
            # A fault in the listener is no reason to drop the call.
            log.exception("Heard audio could not be handled")

    def _trouble_with(self, connection: Connection) -> str:
        channel = self._current_channel()
        if connection.awaiting_group:
            return "It cannot hear or speak until the call's encryption is set up."
        if connection.presence.deafened:
            return "It cannot hear: a moderator has deafened it."
        if connection.receiver.deaf:
            return "It cannot hear: the call's audio will not decrypt."
        if not channel.permissions_for(channel.guild.me).speak:
            return f"It cannot be heard: it needs the Speak permission in {channel.name}."
        if connection.presence.muted:
            return "It cannot be heard: the server has muted it."
        return ""
