"""A voice channel: its text chat, and who is in its call."""

from discord import ChannelType

from ..errors import NotPossibleError
from ..server_channels import ServerChannel
from .group import Group
from .seat import Seat

DISCONNECTED, CALL_ENDED = 4014, 4022


class VoiceChannel(ServerChannel):
    def __init__(self, server, name, *, dave=True, user_limit=0):
        super().__init__(server, name, ChannelType.voice)
        self.dave = dave
        self.user_limit = user_limit
        self.group = Group(self.id, self.discord.notify)
        self.seats = []
        self.line = None
        self.token = None
        self.bot_session_id = None
        self.refuse_with = None  # A close code for every attempt to identify.
        self.keepalive_s = 300  # Audio stops this long after the bot's last datagram.
        self.keepalives = 0
        self.silence_frames = 0
        self.frame_arrivals = []  # Silent ones too: Opus makes those of any pause in speech.
        self.rejected = []  # Why each of the bot's packets that went nowhere was turned down.

    @property
    def has_bot(self):
        return self.bot_session_id is not None

    @property
    def bot_speaking(self):
        return self.line is not None and self.line.speaking_flags[-1:] == [True]

    async def join(self, user):
        """Returns once the newcomer can talk with everyone there."""
        if not self.permissions_of(user).connect:
            raise NotPossibleError(f"{user.name} may not connect to {self}")
        for hall in self.server.voice_channels:
            for earlier in [seat for seat in hall.seats if seat.user is user]:
                await earlier.leave()
        seat = Seat(self, user, self.discord.voice.next_ssrc())
        self.seats.append(seat)
        self._announce_state(self._state_of(user))
        if self.line:
            self.line.greet([seat])
        if self.dave:
            seat.keys.start_over()
        await self.settled()
        return seat

    async def vacate(self, seat):
        if seat in self.seats:
            self.seats.remove(seat)
            seat.keys.stop()
            self._announce_state(self._state_of(seat.user) | {"channel_id": None})
            if self.line:
                self.line.see_off(seat)
            self.group.remove(seat.keys)
            await self.settled()

    async def settled(self):
        """Returns when the group has stopped changing and the bot has read all about it."""
        await self.discord.until(self._group_is_whole, f"the encryption of {self} to settle")
        if self.line:
            await self.line.connection.delivered()
        await self.discord.delivered()

    async def wait_for_bot(self):
        await self.discord.until(
            lambda: self.line and self.line.speaking_flags and self._group_is_whole(),
            f"the bot to join {self}",
        )
        await self.settled()

    async def close_voice(self, code):
        """The codes that mean "you are out" also take the bot out of the channel."""
        line = self.hang_up(code)
        if code in (DISCONNECTED, CALL_ENDED):
            self.unseat_bot()
        if line:
            await line.connection.ended.wait()
        await self.discord.delivered()

    async def kick_bot(self):
        await self.close_voice(DISCONNECTED)

    async def move_bot_to(self, other):
        """What a moderator does by dragging the bot."""
        self.hang_up(DISCONNECTED)
        session_id, self.bot_session_id = self.bot_session_id, None
        other.seat_bot(session_id)
        await self.discord.delivered()

    async def move_voice_server(self):
        self.hang_up(DISCONNECTED)
        self._name_server(None)
        await self.discord.delivered()
        self._name_server(self.discord.voice.endpoint)

    async def delete(self):
        await self.kick_bot()
        await super().delete()

    def admits_bot(self):
        allowed = self.permissions_of(self.discord.bot)
        full = 0 < self.user_limit <= len(self.seats)
        return allowed.connect and (allowed.move_members or not full)

    def seat_bot(self, session_id):
        self.bot_session_id = session_id
        self._announce_state(self._state_of(self.discord.bot))
        self._name_server(self.discord.voice.endpoint)

    def unseat_bot(self):
        if self.has_bot:
            self.hang_up(DISCONNECTED)
            self._announce_state(self._state_of(self.discord.bot) | {"channel_id": None})
            self.bot_session_id = self.token = None
            self.discord.notify()

    def hang_up(self, code):
        line, self.line = self.line, None
        if line:
            line.connection.close(code)
            self.group.remove(line)
        return line

    def voice_states(self):
        users = [seat.user for seat in self.seats] + [self.discord.bot] * self.has_bot
        return [self._state_of(user) for user in users]

    def payload(self):
        voice = {"bitrate": 64_000, "user_limit": self.user_limit, "rtc_region": None}
        return super().payload() | voice

    def _group_is_whole(self):
        parties = [seat.keys for seat in self.seats]
        if self.line and self.line.key:
            parties.append(self.line)
        return not self.dave or self.group.holds(parties)

    def _state_of(self, user):
        flags = ("deaf", "mute", "self_deaf", "self_mute", "self_video", "suppress")
        return {
            **self.location(),
            **dict.fromkeys(flags, False),
            "user_id": str(user.id),
            "member": self.server.member(user).payload(),
            "session_id": self.bot_session_id if user is self.discord.bot else f"{user.id:032x}",
            "request_to_speak_timestamp": None,
        }

    def _announce_state(self, state):
        self.discord.gateway.dispatch("VOICE_STATE_UPDATE", state, intent="voice_states")

    def _name_server(self, endpoint):
        self.token = f"voice-{self.discord.next_id()}"
        server = {"guild_id": str(self.server.id), "token": self.token, "endpoint": endpoint}
        self.discord.gateway.dispatch("VOICE_SERVER_UPDATE", server)
