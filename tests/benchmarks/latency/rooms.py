"""The person's end of a call: it plays clips, and notes each frame that comes back."""

import asyncio
import random
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Listener
from typing import NamedTuple

import numpy as np

from familiar_engine.domain.speech import FRAME_S, SPEAKING_RATE
from tests.benchmarks.latency.card import MICROPHONE_RATE
from tests.benchmarks.latency.clips import AUDIBLE
from tests.benchmarks.latency.noises import room_noise
from tests.benchmarks.latency.speaker import PITCH_STEP_HZ

_LEAD_IN_S = 0.06
_DISCORD_RELEASE_S = 0.2


class Frame(NamedTuple):
    """20 ms that are not digital silence. They play from `at`."""

    at: float
    is_audible: bool
    pitch_hz: int


class CardRoom:
    """The other end of a Card. `meters` has when each reading came, and its stages."""

    def __init__(self, address):
        self.address = str(address)
        self.frames, self.meters = [], []
        self.is_ready = False
        self._phases = random.Random(0)
        self._listener = Listener(self.address)
        threading.Thread(target=self._listen, daemon=True).start()

    async def say(self, clip):
        """Returns at once, with the moment at which the clip begins: anywhere within a frame."""
        starts_at = time.perf_counter() + _LEAD_IN_S + self._phases.uniform(0, FRAME_S)
        self._card.send((starts_at, _pcm(clip.narrow)))
        return starts_at

    def _listen(self):
        with suppress(EOFError, OSError), self._listener, self._listener.accept() as self._card:
            self._card.send(_pcm(room_noise(3 * MICROPHONE_RATE)))
            while True:
                match self._card.recv():
                    case "frame", at, rate, audio:
                        self._note_frame(at, rate, audio)
                    case "meter", at, stages_ms:
                        self.meters.append((at, stages_ms))
                    case ("ready",):
                        self.is_ready = True

    def _note_frame(self, at, rate, audio):
        samples = np.frombuffer(audio, "<i2").astype("f4")
        pitch_hz = np.abs(np.fft.rfft(samples, rate // PITCH_STEP_HZ)).argmax() * PITCH_STEP_HZ
        self.frames.append(Frame(at, bool(np.sqrt((samples**2).mean()) > AUDIBLE), int(pitch_hz)))


class DiscordRoom(CardRoom):
    """A seat in the voice channel. A frame plays from when its packet arrives."""

    def sit(self, seat):
        self._seat, hear = seat, seat.hear

        def hear_and_note(payload):
            count = len(seat.arrivals)
            hear(payload)
            if len(seat.arrivals) > count:
                audio, seat._heard = bytes(seat._heard), bytearray()
                self._note_frame(seat.arrivals[-1], SPEAKING_RATE, audio)

        seat.hear, self._speaking = hear_and_note, None

    async def say(self, clip):
        """As Discord's client does, it sends a little before and after speech, and then nothing."""
        if self._speaking:
            await self._speaking
        lead_in_s = _LEAD_IN_S + self._phases.uniform(0, FRAME_S)
        margins = [round(each * SPEAKING_RATE) for each in (lead_in_s, _DISCORD_RELEASE_S)]
        samples = np.pad(clip.samples, margins)
        audio = _pcm(samples + room_noise(len(samples)))
        await self._seat.announce()
        self._speaking = asyncio.create_task(self._seat.speak(audio, announce=False))
        # The first packet leaves now, so its sound began a frame ago.
        return time.perf_counter() - FRAME_S + lead_in_s


def _pcm(samples):
    return samples.round().clip(-32_000, 32_000).astype("<i2").tobytes()
