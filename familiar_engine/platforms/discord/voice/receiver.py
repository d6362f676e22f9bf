"""Works out whose each datagram is, decrypts it, and hands it to that person's stream."""

import asyncio
from collections import deque
from collections.abc import Callable

from familiar_engine.platforms.discord.voice import rtp
from familiar_engine.platforms.discord.voice.encryption import Encryption, is_encrypted
from familiar_engine.platforms.discord.voice.endings import LineLostError
from familiar_engine.platforms.discord.voice.opus import SILENCE
from familiar_engine.platforms.discord.voice.stream import Stream
from familiar_engine.platforms.discord.voice.tally import Drop, Tally

_MOST_HELD = 50
_LONGEST_HOLD_S = 1.0
# A change of group costs a few frames. These many in a row mean that our keys are wrong.
_FAILURES_TO_REPORT = 50
_FAILURES_TO_REJOIN = 250


class Receiver:
    def __init__(
        self,
        encryption: Encryption,
        on_audio: Callable[[int, bytes], None],
        wanted: Callable[[int], bool],
        tally: Tally,
    ) -> None:
        self._encryption = encryption
        self._on_audio = on_audio
        self._wanted = wanted
        self._tally = tally
        self._owners: dict[int, int] = {}
        self._streams: dict[int, Stream] = {}
        self._held: dict[int, tuple[deque[rtp.Packet], asyncio.TimerHandle]] = {}
        self._failures = 0

    @property
    def deaf(self) -> bool:
        return self._failures >= _FAILURES_TO_REPORT

    def receive(self, datagram: bytes, key: bytes) -> None:
        """Raises LineLostError once nothing has decrypted for a long stretch."""
        if not rtp.is_audio(datagram):
            return
        if (packet := rtp.unseal(datagram, key)) is None:
            self._failed(Drop.DAMAGED)
        elif packet.ssrc in self._owners:
            self._accept(packet)
        elif packet.payload not in (b"", SILENCE):
            self._trace(packet)

    def introduce(self, ssrc: int, user_id: int) -> None:
        if self._owners.get(ssrc) != user_id:
            self._end_stream(ssrc)
            self._owners[ssrc] = user_id
        for packet in self._take_held(ssrc):
            self._accept(packet)

    def forget(self, user_id: int) -> None:
        for ssrc in [ssrc for ssrc, owner in self._owners.items() if owner == user_id]:
            self._end_stream(ssrc)
            del self._owners[ssrc]

    def close(self) -> None:
        for ssrc in [*self._held, *self._streams]:
            self._give_up_on(ssrc)
            self._end_stream(ssrc)

    def _accept(self, packet: rtp.Packet) -> None:
        user_id = self._owners[packet.ssrc]
        if not self._wanted(user_id):
            self._end_stream(packet.ssrc)
            self._tally.dropped[Drop.OPTED_OUT] += packet.payload not in (b"", SILENCE)
            return
        stream = self._stream(packet.ssrc)
        if stream.has_passed(packet.sequence):
            self._tally.dropped[Drop.LATE] += 1
        elif packet.payload in (b"", SILENCE):
            stream.add(packet)
        elif (frame := self._encryption.decrypt(user_id, packet.payload)) is None:
            stream.add(packet.carrying(b""))
            self._failed(Drop.UNDECRYPTABLE)
        else:
            self._failures = 0
            stream.add(packet.carrying(frame))

    def _trace(self, packet: rtp.Packet) -> None:
        """Audio can come before its speaker is announced, but only their key opens it."""
        if is_encrypted(packet.payload):
            for user_id in filter(self._wanted, self._encryption.others()):
                if frame := self._encryption.decrypt(user_id, packet.payload):
                    self.introduce(packet.ssrc, user_id)
                    if not (stream := self._stream(packet.ssrc)).has_passed(packet.sequence):
                        stream.add(packet.carrying(frame))
                    return
        self._hold(packet)

    def _hold(self, packet: rtp.Packet) -> None:
        if packet.ssrc not in self._held:
            loop = asyncio.get_running_loop()
            expiry = loop.call_later(_LONGEST_HOLD_S, self._give_up_on, packet.ssrc)
            self._held[packet.ssrc] = (deque(maxlen=_MOST_HELD), expiry)
        packets, _ = self._held[packet.ssrc]
        self._tally.dropped[Drop.UNKNOWN_SPEAKER] += len(packets) == _MOST_HELD
        packets.append(packet)

    def _take_held(self, ssrc: int) -> list[rtp.Packet]:
        if ssrc not in self._held:
            return []
        packets, expiry = self._held.pop(ssrc)
        expiry.cancel()
        return list(packets)

    def _give_up_on(self, ssrc: int) -> None:
        self._tally.dropped[Drop.UNKNOWN_SPEAKER] += len(self._take_held(ssrc))

    def _stream(self, ssrc: int) -> Stream:
        if ssrc not in self._streams:
            user_id = self._owners[ssrc]
            self._streams[ssrc] = Stream(user_id, self._on_audio, self._wanted, self._tally)
        return self._streams[ssrc]

    def _end_stream(self, ssrc: int) -> None:
        if stream := self._streams.pop(ssrc, None):
            stream.flush()

    def _failed(self, reason: Drop) -> None:
        self._tally.dropped[reason] += 1
        self._failures += 1
        if self._failures >= _FAILURES_TO_REJOIN:
            raise LineLostError("the call's audio could not be decrypted")
