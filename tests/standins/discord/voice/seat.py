"""A person in a call: what they say, and what they hear of the bot."""

import asyncio
import random
import time
from bisect import bisect

import numpy as np
from discord import opus

from familiar_engine.platforms.discord.voice.opus import library_path

from ..errors import NotPossibleError
from .keys import Keys
from .packets import SILENCE, VIDEO, sender_report

FRAME_S, FRAME_SAMPLES = 0.02, 960
HURRIED_FRAME_S = 0.002


class Seat:
    def __init__(self, hall, user, ssrc):
        if not opus.is_loaded():
            opus.load_opus(str(library_path()))
        self.hall = hall
        self.user = user
        self.ssrc = ssrc
        self.keys = Keys(hall, user)
        self.arrivals = []
        self.undecryptable = 0
        self._heard = bytearray()
        self._encoder, self._decoder = opus.Encoder(bitrate=64), opus.Decoder()
        self._random = random.Random(ssrc)
        # Both counters wrap within the first second of speech.
        self._sequence, self._timestamp = 2**16 - 20, 2**32 - 30 * FRAME_SAMPLES
        self._quiet_since = None

    @property
    def heard(self):
        """The bot's speech as 48 kHz mono, without its silence frames."""
        return bytes(self._heard)

    def frames_since(self, first):
        """When each frame came, silent or not, from audible frame `first` to the last audible."""
        sent = self.hall.frame_arrivals
        return sent[bisect(sent, self.arrivals[first]) - 1 : bisect(sent, self.arrivals[-1])]

    async def speak(
        self,
        pcm,
        realtime=True,
        loss=0.0,
        reorder=0.0,
        padding=0.0,
        camera=False,
        *,
        announce=True,
        encrypt=True,
    ):
        """Says 48 kHz mono audio. `loss`, `reorder` and `padding` are chances per packet.

        Without `announce`, the bot is not told whose audio this is until `announce()` is called.
        Without `encrypt`, the frames have no end-to-end encryption, and the bot should drop them.
        """
        if self not in self.hall.seats:
            raise NotPossibleError(f"{self.user.name} is not in {self.hall}")
        if not self.hall.permissions_of(self.user).speak:
            raise NotPossibleError(f"{self.user.name} may not speak in {self.hall}")
        await self.hall.settled()
        if announce:
            await self.announce()
        due, overtaken = time.perf_counter(), None
        if self._quiet_since:
            self._timestamp += int((due - self._quiet_since) / FRAME_S) * FRAME_SAMPLES
        for number, frame in enumerate(self._frames(pcm)):
            if self not in self.hall.seats:
                return
            sealed = self.keys.encrypt(self.ssrc, frame) if encrypt and self.hall.dave else frame
            packet = self._packet(sealed or b"", FRAME_SAMPLES, padded=self._happens(padding))
            # A receiver cannot know that it missed the very first packet.
            if number and self._happens(loss):
                pass
            elif number and not overtaken and self._happens(reorder):
                overtaken = packet
            else:
                self._send(packet, overtaken)
                overtaken = None
            if self._happens(padding):
                self._send(self._packet(b"", 0, padded=True))
            if camera:
                self._film(number)
            due += FRAME_S
            await asyncio.sleep(due - time.perf_counter() if realtime else HURRIED_FRAME_S)
        self._send(overtaken, *(self._packet(SILENCE, FRAME_SAMPLES) for _ in range(5)))
        self._quiet_since = time.perf_counter()

    async def announce(self):
        if self.hall.line:
            await self.hall.line.introduce(self)

    async def leave(self):
        await self.hall.vacate(self)

    def hear(self, payload):
        frame = self.keys.decrypt_from_bot(payload) if self.hall.dave else payload
        if frame is None:
            self.undecryptable += 1
        elif frame != SILENCE:
            self.arrivals.append(time.perf_counter())
            self._heard += np.frombuffer(self._decoder.decode(frame), "<i2")[::2].tobytes()

    def _frames(self, pcm):
        size = 2 * FRAME_SAMPLES
        for start in range(0, len(pcm), size):
            mono = np.frombuffer(bytes(pcm[start : start + size]).ljust(size, b"\0"), "<i2")
            yield self._encoder.encode(mono.repeat(2).tobytes(), FRAME_SAMPLES)

    def _happens(self, chance):
        return self._random.random() < chance

    def _packet(self, payload, samples, *, padded=False):
        self._sequence += 1
        self._timestamp += samples
        return {
            "ssrc": self.ssrc,
            "sequence": self._sequence,
            "timestamp": self._timestamp,
            "payload": payload,
            "words": self._random.choice((None, 1, 2, 3)),
            "padding": self._random.randint(1, 255) if padded else 0,
        }

    def _film(self, number):
        picture = {"ssrc": self.ssrc + 1, "sequence": number, "timestamp": 3000 * number}
        self._send(picture | {"payload": self._random.randbytes(1100), "kind": VIDEO})
        if self.hall.line:
            self.hall.line.send_datagram(sender_report(self.ssrc + 1))

    def _send(self, *packets):
        for packet in packets:
            if packet and self.hall.line:
                self.hall.line.send_rtp(**packet)
