"""A call whose line the test works by hand: it delivers the audio, and takes each frame."""

import asyncio

from familiar_engine.domain.chat import Author, Place, PlaceKind
from tests.waiting import until

INGRID = Author("discord", "1", "ingrid", "Ingrid")
TOMAS = Author("discord", "2", "tomas", "Tomas")
FRAMES_PER_WORD = 5  # The stand-in voices take 0.1 s over a word.


def packets(audio):
    return [audio[start : start + 640] for start in range(0, len(audio), 640)]


class Room:
    def __init__(self, engine, phrasebook, people):
        self.place = Place(7, PlaceKind.VOICE, "Hall", 9, "Inn")
        self.started = asyncio.Event()
        self.frames = []
        self._engine = engine
        self._phrasebook = phrasebook
        self._people = people

    async def run(self, mouth, ear):
        self.mouth, self.ear = mouth, ear
        ear.set_people(self._people)
        self.started.set()
        await asyncio.Event().wait()

    @property
    def call(self):
        return self._engine.calls.call

    async def begin_saying(self, person, text, heard_as=None):
        """All of the audio, and then no packet at all, as on Discord. No time passes."""
        for packet in packets(await self._phrasebook.clip(text, heard_as=heard_as)):
            self.ear.hear(person, packet)

    def fall_silent(self, person):
        """As a microphone does, which goes on sending. No time passes."""
        for _ in range(12):
            self.ear.hear(person, bytes(640))

    async def pause(self):
        self._engine.clock.advance(0.5)

    async def say(self, person, text, heard_as=None):
        await self.begin_saying(person, text, heard_as)
        await self.pause()
        await until(lambda: not self.call.listeners[person.slug].is_talking)

    async def listen_to(self, words):
        wanted = len(self.frames) + round(words * FRAMES_PER_WORD)
        await until(lambda: self._take(wanted) >= wanted)

    async def listen_to_the_end(self):
        await until(lambda: self._take(10**6) >= 0 and self.call.is_quiet)

    def _take(self, most):
        while len(self.frames) < most and (frame := self.mouth.read()):
            self.frames.append(frame)
        return len(self.frames)
