"""Voice channels: it is in the subscribed one whenever people are."""

import asyncio
import math
import random
from contextlib import suppress

import discord

from familiar_engine.conversation.channels import Channels
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.domain.chat import Author, Caller, Place
from familiar_engine.domain.errors import DeliveryError, FamiliarError, NotAllowedError
from familiar_engine.domain.events import Event, Events, FilesChanged
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.speech import Ear, Mouth
from familiar_engine.domain.tasks import Tasks
from familiar_engine.platforms.discord.outlet import DiscordOutlet
from familiar_engine.platforms.discord.translate import author_of, place_of
from familiar_engine.platforms.discord.voice.endings import DismissedError
from familiar_engine.platforms.discord.voice.link import LinkHealth, VoiceLink
from familiar_engine.voice.calls import Calls

NOTICE = (
    "I am listening to this call. I transcribe what is said, and remember it. "
    "If you would rather I did not hear you, use /voice-opt-out."
)
_NOTICE_AGAIN_AFTER_S = 300


class DiscordLine:
    def __init__(self, client: discord.Client, channel: discord.VoiceChannel, clock: Clock) -> None:
        self.place = place_of(channel)
        self.started = asyncio.Event()
        self.link: VoiceLink | None = None
        self._client = client
        self._channel = channel
        self._clock = clock
        self._ear: Ear | None = None
        self._people: dict[int, Author] = {}

    async def run(self, mouth: Mouth, ear: Ear) -> None:
        def hear(user_id: int, audio: bytes) -> None:
            if person := self._people.get(user_id):
                ear.hear(person, audio)

        def is_wanted(user_id: int) -> bool:
            return user_id in self._people and ear.may_hear(self._people[user_id])

        self._ear = ear
        self.count_people()
        self.link = VoiceLink(self._channel, mouth, hear, is_wanted, self._clock)
        self.link.connected = self.started
        await self.link.run()

    def count_people(self) -> int:
        # A new gateway session replaces discord.py's objects, so the channel is looked up again.
        channel = self._client.get_channel(self.place.id)
        self._people = {member.id: author_of(member) for member in _people_in(channel)}
        if self._ear:
            self._ear.set_people(list(self._people.values()))
        return len(self._people)


class DiscordCalls:
    def __init__(
        self,
        files: LiveFiles,
        channels: Channels,
        calls: Calls,
        outlet: DiscordOutlet,
        events: Events,
        clock: Clock,
    ) -> None:
        self._profile = files.profile
        self._channels = channels
        self._calls = calls
        self._outlet = outlet
        self._clock = clock
        self._tasks = Tasks()
        self._client: discord.Client | None = None
        self._subscribed = self._profile.subscriptions.voice_channel
        self._notice_posted_s = -math.inf
        events.listen(self._follow_subscription)

    @property
    def health(self) -> LinkHealth | None:
        return self._line.link.health if self._line and self._line.link else None

    def attach(self, client: discord.Client) -> None:
        self._client = client
        self._tasks.start(self._settle(may_join=True), "Joining a call")

    async def detach(self) -> None:
        self._client = None
        await self._tasks.cancel()
        if self._line:
            await self._calls.end()

    def someone_moved(self, to: int | None) -> None:
        arrived = to is not None and to == self._subscribed
        if arrived and self._line and self._line.started.is_set():
            self._tasks.start(self._give_notice(self._line.place), "Telling a newcomer")
        self._tasks.start(self._settle(may_join=arrived), "Following a call")

    async def join(self, channel_id: int) -> None:
        """Subscribes to the channel, and joins it now if anyone is there."""
        channel = self._client.get_channel(channel_id) if self._client else None
        if not isinstance(channel, discord.VoiceChannel):
            raise NotAllowedError("That is not a voice channel that I can see.")
        self._calls.require_free(place_of(channel))
        allowed = channel.permissions_for(channel.guild.me)
        if not (allowed.view_channel and allowed.connect and allowed.speak):
            raise NotAllowedError("I need View Channel, Connect and Speak in that channel.")
        if _people_in(channel):
            await self._begin(channel)
        try:
            await self._channels.set_voice_channel(place_of(channel))
        except FamiliarError:
            await self._calls.end()
            raise

    async def leave(self) -> None:
        if self._line:
            await self._calls.end()
        await self._channels.set_voice_channel(None)

    async def ask_to_join(self, caller: Caller, place: Place, channel_id: int) -> None:
        self._channels.require_welcome(caller, place)
        if self._line and self._line.place.id == channel_id:
            raise NotAllowedError("I am in your call already.")
        await self.join(channel_id)

    async def ask_to_leave(self, caller: Caller, place: Place) -> None:
        """Anyone in the call may end it, and so may whoever may steer that server's channels."""
        channel = self._client.get_channel(self._subscribed or 0) if self._client else None
        if not isinstance(channel, discord.VoiceChannel) or channel.guild.id != place.server_id:
            raise NotAllowedError("I am not in a call in this server.")
        if all(author_of(member).slug != caller.author.slug for member in channel.members):
            self._channels.require_steward(caller, place)
        await self.leave()

    async def set_heard(self, person: Author, heard: bool) -> None:
        await self._calls.set_heard(person, heard)

    @property
    def _line(self) -> DiscordLine | None:
        return self._calls.line if isinstance(self._calls.line, DiscordLine) else None

    def _follow_subscription(self, event: Event) -> None:
        subscribed = self._profile.subscriptions.voice_channel
        if isinstance(event, FilesChanged) and subscribed != self._subscribed:
            self._subscribed = subscribed
            if self._client:
                self._tasks.start(self._settle(may_join=True, moved=True), "Following a call")

    async def _settle(self, *, may_join: bool, moved: bool = False) -> None:
        """It joins only when something has changed, so a failure is not repeated without end."""
        line = self._line
        if line and (not line.count_people() or (moved and line.place.id != self._subscribed)):
            await self._calls.end()
        channel = self._client.get_channel(self._subscribed or 0) if self._client else None
        if (
            may_join
            and not self._calls.line
            and isinstance(channel, discord.VoiceChannel)
            and _people_in(channel)
        ):
            with suppress(FamiliarError):  # The panel and the log have it.
                await self._begin(channel)

    async def _begin(self, channel: discord.VoiceChannel) -> None:
        assert self._client
        line = DiscordLine(self._client, channel, self._clock)
        holding = await self._calls.begin(line)
        self._tasks.start(self._attend(line, holding), "Attending a call")

    async def _attend(self, line: DiscordLine, holding: asyncio.Task[None]) -> None:
        self._notice_posted_s = -math.inf
        await self._give_notice(line.place)
        if greetings := self._profile.settings.tts.greetings:
            await self._calls.say(random.choice(greetings))
        await asyncio.wait([holding])
        # Someone who removed it from the call does not want it back with the next arrival.
        if not holding.cancelled() and isinstance(holding.exception(), DismissedError):
            await self._channels.set_voice_channel(None)

    async def _give_notice(self, place: Place) -> None:
        if self._clock.monotonic() - self._notice_posted_s < _NOTICE_AGAIN_AFTER_S:
            return
        self._notice_posted_s = self._clock.monotonic()
        try:
            await self._outlet.send(place, NOTICE)
        except DeliveryError:
            await self._calls.say(NOTICE.replace("/voice-opt-out", "the command voice opt out"))


def _people_in(channel: object) -> list[discord.Member]:
    members = channel.members if isinstance(channel, discord.VoiceChannel) else []
    return [member for member in members if not member.bot]
