"""Cartesia's socket: audio begins 120 ms after its text, and lasts as long as speech would.

Each word is an unbroken tone whose pitch names it, at 15 characters a second, made ten times as
fast as it plays. A context may be continued. Text is then held until a sentence ends or
`max_buffer_delay_ms` has passed, which is how Cartesia describes its buffering.
"""

import asyncio
import base64
import json
import time
from contextlib import suppress

import numpy as np

from familiar_engine.domain.speech import FRAME_S
from tests.benchmarks.latency.script import words_of
from tests.standins.cartesia import CartesiaStandIn

SPEECH_S = 0.12
PITCH_STEP_HZ = 50  # Whole cycles in a frame, so that words join without a click.
_OTHER_WORD_HZ, _LOWEST_HZ, _WORDS_IN_A_BAND = 300, 400, 24
_CHARACTER_S, _SPEED, _LOUDNESS = 1 / 15, 10, 8000


class Speaker(CartesiaStandIn):
    """`pitches` are those of the expected reply's words, and `unsent` those still to be made."""

    def __init__(self, timeline):
        super().__init__()
        self.pitches, self.unsent = {}, []
        self._timeline = timeline
        self._band = 0

    def expect(self, reply):
        """Replies take turns at two bands, so that the rest of one cannot pass for the next."""
        self._band = _WORDS_IN_A_BAND - self._band
        self.unsent = words_of(reply)
        self.pitches = {
            word: _LOWEST_HZ + PITCH_STEP_HZ * (self._band + index)
            for index, word in enumerate(dict.fromkeys(self.unsent))
        }

    async def _converse(self, request, socket, start):
        contexts = {}
        async for message in socket:
            body = json.loads(message.data)
            name = body["context_id"]
            if body.get("cancel"):
                self._timeline.note("speech cancelled")
                for task in contexts.pop(name, ())[1:]:
                    task.cancel()
                continue
            if name not in contexts:
                inputs, pieces = asyncio.Queue(), asyncio.Queue()
                work = self._buffer(inputs, pieces), self._voice(socket, body, pieces)
                contexts[name] = inputs, *map(start, work)
            contexts[name][0].put_nowait(body)

    async def _buffer(self, inputs, pieces):
        goes_on = True
        while goes_on:
            body = await inputs.get()
            text, goes_on = body["transcript"], body.get("continue")
            with suppress(TimeoutError):
                async with asyncio.timeout(body.get("max_buffer_delay_ms", 3000) / 1000):
                    while goes_on and not text.rstrip().endswith((".", "?", "!")):
                        body = await inputs.get()
                        text, goes_on = text + body["transcript"], body.get("continue")
            if text.strip():
                self._timeline.note("speech request", text.strip())
                pieces.put_nowait((time.perf_counter() + SPEECH_S, text))
        pieces.put_nowait(None)

    async def _voice(self, socket, body, pieces):
        async def send(kind, **fields):
            head = {"type": kind, "context_id": body["context_id"], "done": kind == "done"}
            await socket.send_json(head | {"status_code": 206} | fields)

        rate, said_s = body["output_format"]["sample_rate"], 0
        while piece := await pieces.get():
            due, text = piece
            for word in text.split():
                await asyncio.sleep(due - time.perf_counter())
                length_s = round((len(word) + 1) * _CHARACTER_S / FRAME_S) * FRAME_S
                await send("chunk", data=self._tone(word, length_s, rate), step_time=1.0)
                if body.get("add_timestamps"):
                    timed = {"words": [word], "start": [said_s], "end": [said_s + length_s]}
                    await send("timestamps", word_timestamps=timed)
                due, said_s = due + length_s / _SPEED, said_s + length_s
        await send("done", status_code=200)

    def _tone(self, word, length_s, rate):
        bare = "".join(words_of(word))
        if bare in self.unsent:
            self.unsent.remove(bare)
        cycles = np.arange(round(rate * FRAME_S)) / rate * self.pitches.get(bare, _OTHER_WORD_HZ)
        frame = (_LOUDNESS * np.sin(2 * np.pi * cycles)).astype("<i2").tobytes()
        return base64.b64encode(frame * round(length_s / FRAME_S)).decode()
