"""Words as tones, which survive Opus and resampling, and the servers that deal in them."""

import asyncio
import re
from collections import deque

import numpy as np
from aiohttp import web

from tests.standins.server import LoopbackServer

UNKNOWN = "something"
_WORDS = """
    hello goodbye yes no wait stop please thanks wisp where what who is are did the a and you i
    put map lamp lit road north closed tonight tavern dragon gold key door open tell me story
    one two three four five six seven eight nine ten
"""
VOCABULARY = (UNKNOWN, *_WORDS.split())
_LOWEST_HZ = 400
_STEP_HZ = 60
_LOUDNESS = 10_000
_SOUNDING_SHARE = 0.7
_WINDOW_S = 0.005
_FEWEST_WINDOWS = 5


def encode(words, rate, seconds_per_word=0.1):
    """A tone and a gap for each word. A word outside the vocabulary becomes UNKNOWN."""
    words = words.split() if isinstance(words, str) else words
    return b"".join(_tone(word, rate, seconds_per_word) for word in words)


def decode(pcm, rate):
    return [word for word, _, _ in locate(pcm, rate)]


def locate(pcm, rate):
    """Each word, with the seconds at which its tone starts and ends."""
    window = round(rate * _WINDOW_S)
    samples = np.frombuffer(pcm, "<i2", len(pcm) // 2 // window * window).astype(float)
    loud = np.sqrt((samples.reshape(-1, window) ** 2).mean(axis=1)) > _LOUDNESS / 5
    edges = np.flatnonzero(np.diff(loud, prepend=False, append=False)).reshape(-1, 2) * window
    return [
        (_word(samples[start:end], rate), start / rate, end / rate)
        for start, end in edges.tolist()
        if end - start >= _FEWEST_WINDOWS * window
    ]


def _tone(word, rate, seconds):
    word = re.sub(r"\W", "", word.lower())
    pitch = _LOWEST_HZ + _STEP_HZ * (VOCABULARY.index(word) if word in VOCABULARY else 0)
    time = np.arange(round(rate * seconds)) / rate
    envelope = np.clip(np.minimum(time, seconds * _SOUNDING_SHARE - time) / 0.003, 0, 1)
    return (_LOUDNESS * envelope * np.sin(2 * np.pi * pitch * time)).astype("<i2").tobytes()


def _word(samples, rate):
    size = max(len(samples), rate // 8)
    pitch = np.abs(np.fft.rfft(samples, size)).argmax() * rate / size
    index = round((pitch - _LOWEST_HZ) / _STEP_HZ)
    return VOCABULARY[index] if 0 <= index < len(VOCABULARY) else UNKNOWN


class ToneServer(LoopbackServer):
    """A subclass gives `routes`. `connections` counts the sockets that it has ever accepted."""

    def __init__(self):
        self.delay_s = 0
        self.connections = 0
        self.requests = []
        self.sockets = []
        self._failures = deque()

    def application(self):
        app = web.Application()
        app.add_routes(self.routes())
        return app

    def fail_next(self, how):
        """Each call queues one failure: "drop", "hang" or an HTTP status."""
        self._failures.append(how)

    async def close_sockets(self, code=1000):
        for socket in list(self.sockets):
            await socket.close(code=code)

    def _take_failure(self, applies=lambda how: True):
        return self._failures.popleft() if self._failures and applies(self._failures[0]) else None

    async def _serve_socket(self, request, converse, protocols=()):
        """Runs `converse(socket, start)`. What it starts ends with the socket."""
        socket = web.WebSocketResponse(protocols=protocols, timeout=1)
        await socket.prepare(request)
        self.connections += 1
        self.sockets.append(socket)
        tasks = []

        def start(work):
            tasks.append(asyncio.create_task(work))
            return tasks[-1]

        try:
            await converse(socket, start)
        finally:
            self.sockets.remove(socket)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        return socket


class ToneVoice(ToneServer):
    """With an event in `hold`, the next piece waits for it after its first word.

    "drop" strikes after the first word too, and "hang" before it.
    """

    def __init__(self):
        super().__init__()
        self.texts = []
        self.seconds_per_word = 0.1
        self.hold = None

    async def _perform(self, text, rate, request, failure):
        """Yields each word with its start in seconds and its tone."""
        hold, self.hold = self.hold, None
        if failure == "hang":
            await asyncio.Event().wait()
        await asyncio.sleep(self.delay_s)
        for index, word in enumerate(text.split()):
            yield word, index * self.seconds_per_word, encode([word], rate, self.seconds_per_word)
            if failure == "drop":
                request.transport.close()
                raise ConnectionResetError
            if hold:
                await hold.wait()
