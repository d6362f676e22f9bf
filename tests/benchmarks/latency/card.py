"""The sound card inside each measured process. It imports nothing of Familiar's or Pipecat's.

Every 20 ms it hands over the 20 ms that the microphone has just caught, and takes the 20 ms that
the speakers play from then on. Neither side has any other buffer.
"""

import os
import threading
import time
from itertools import count
from multiprocessing.connection import Client

import numpy as np

FRAME_S = 0.02
MICROPHONE_RATE = 16_000
_FRAME = round(MICROPHONE_RATE * FRAME_S)


class Card:
    """`capture(samples)` takes a frame. `play()` gives a rate and a frame's bytes."""

    def __init__(self):
        self.capture = self.play = None
        self._room = Client(os.environ["BENCHMARK_ROOM"])
        self._sending = threading.Lock()
        self._noise = np.frombuffer(self._room.recv(), "<i2").reshape(-1, _FRAME)
        self._clip = 0, np.zeros(0, "<i2")

    def start(self):
        for work in (self._take_clips, self._tick):
            threading.Thread(target=work, daemon=True).start()

    def tell(self, *message):
        with self._sending:
            self._room.send(message)

    def _take_clips(self):
        try:
            while True:
                starts_at, audio = self._room.recv()
                self._clip = starts_at, np.frombuffer(audio, "<i2")
        except (EOFError, OSError):
            os._exit(0)

    def _tick(self):
        began = time.perf_counter()
        for number in count(1):
            due = began + number * FRAME_S
            time.sleep(max(0, due - time.perf_counter()))
            capture, play = self.capture, self.play
            if play:
                rate, audio = play()
                if audio.strip(b"\0"):
                    self.tell("frame", time.perf_counter(), rate, audio)
            if capture:
                capture(self._caught(number, began))

    def _caught(self, number, began):
        starts_at, samples = self._clip
        first = (number - 1) * _FRAME - round((starts_at - began) * MICROPHONE_RATE)
        part = samples[max(0, first) : max(0, first + _FRAME)]
        frame = self._noise[number % len(self._noise)].copy()
        frame[max(0, -first) :][: len(part)] += part
        return frame
