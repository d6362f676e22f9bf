"""One person's packets, put back in order and decoded."""

import asyncio
from collections.abc import Callable

from familiar_engine.domain.speech import FRAME_S, HEARING_RATE
from familiar_engine.platforms.discord.voice.opus import SILENCE, Decoder
from familiar_engine.platforms.discord.voice.rtp import FRAME_TICKS, Packet
from familiar_engine.platforms.discord.voice.tally import Drop, Tally

_MOST_WAITING = 3
_LONGEST_WAIT_S = 0.06
_MOST_CONCEALED = 5
# A packet further back than this is not late: its sender has started counting again.
_FURTHEST_LATE = 200
_SEQUENCES = 2**16
_SILENT_FRAME = bytes(2 * round(HEARING_RATE * FRAME_S))


class Stream:
    """Only a packet that arrives ahead of its turn is ever kept waiting."""

    def __init__(
        self,
        user_id: int,
        on_audio: Callable[[int, bytes], None],
        wanted: Callable[[int], bool],
        tally: Tally,
    ) -> None:
        self._user_id = user_id
        self._on_audio = on_audio
        self._wanted = wanted
        self._tally = tally
        self._decoder = Decoder()
        self._next: int | None = None
        self._waiting: dict[int, Packet] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._missing = 0
        self._last_speech_at: int | None = None

    def has_passed(self, sequence: int) -> bool:
        if self._next is None:
            return False
        return (
            sequence in self._waiting or 0 < (self._next - sequence) % _SEQUENCES <= _FURTHEST_LATE
        )

    def add(self, packet: Packet) -> None:
        """Takes a packet whose payload is plain Opus, or empty."""
        if self._next is None:
            self._next = packet.sequence
        self._waiting[packet.sequence] = packet
        self._release(keep=_MOST_WAITING)

    def flush(self) -> None:
        """Stops waiting for the packets that are missing."""
        self._release(keep=0)

    def _release(self, keep: int) -> None:
        while self._next in self._waiting or len(self._waiting) > keep:
            packet = self._waiting.pop(min(self._waiting, key=self._lead))
            if (gap := self._lead(packet.sequence)) <= _FURTHEST_LATE:
                self._tally.dropped[Drop.LOST] += gap
            self._missing += gap
            self._next = (packet.sequence + 1) % _SEQUENCES
            self._cancel_timer()
            if packet.payload:
                self._play(packet)
        if self._waiting and not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_LONGEST_WAIT_S, self.flush)

    def _lead(self, sequence: int) -> int:
        return (sequence - (self._next or 0)) % _SEQUENCES

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _play(self, packet: Packet) -> None:
        missing, self._missing = self._missing, 0
        if packet.payload == SILENCE or not self._wanted(self._user_id):
            self._last_speech_at = None
            if self._wanted(self._user_id):
                # Heard as silence, this tells of a pause sooner than the lack of packets would.
                self._on_audio(self._user_id, _SILENT_FRAME)
            return
        for remaining in reversed(range(self._frames_to_conceal(missing, packet.timestamp))):
            if pcm := self._decoder.conceal(None if remaining else packet.payload):
                self._on_audio(self._user_id, pcm)
        if pcm := self._decoder.decode(packet.payload):
            self._last_speech_at = packet.timestamp
            self._tally.decoded[self._user_id] += 1
            self._on_audio(self._user_id, pcm)
        else:
            self._tally.dropped[Drop.DAMAGED] += 1

    def _frames_to_conceal(self, missing: int, timestamp: int) -> int:
        if not missing or self._last_speech_at is None:
            return 0
        # Timestamps tell lost audio from lost padding, and a short gap from a pause.
        gap = (timestamp - self._last_speech_at) % 2**32 // FRAME_TICKS - 1
        return min(missing, gap) if gap <= _MOST_CONCEALED else 0
