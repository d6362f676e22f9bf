"""The voice link against the stand-in's voice server. Each person is a pitch."""

import asyncio
from collections import defaultdict, deque
from contextlib import asynccontextmanager
from itertools import groupby

import discord as discord_py
import numpy as np
import pytest

from familiar_engine.domain.speech import HEARING_RATE, SPEAKING_RATE, SPOKEN_FRAME_BYTES
from familiar_engine.platforms.discord.voice.link import VoiceLink
from tests.waiting import until


def tone(*pitches, each_s=0.3):
    time = np.arange(round(each_s * SPEAKING_RATE)) / SPEAKING_RATE
    waves = [8000 * np.sin(2 * np.pi * pitch * time) for pitch in pitches]
    return np.concatenate(waves).astype("<i2").tobytes()


def melody(pcm, rate=HEARING_RATE):
    """The pitches that last at least 100 ms, in order, to the nearest 100 Hz."""
    samples, size = np.frombuffer(bytes(pcm), "<i2"), rate // 50
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    peaks = [round(int(np.abs(np.fft.rfft(frame)).argmax()) / 2) * 100 for frame in frames]
    held = [pitch for pitch, run in groupby(peaks) if len(list(run)) >= 5]
    return [pitch for pitch, _ in groupby(held)]


class Call:
    """The bot's end of a call: a mouth with a queue, and a record of what it heard."""

    def __init__(self, channel, clock):
        self.unspoken = deque()
        self.heard = defaultdict(bytearray)
        self.opted_out = set()
        self.link = VoiceLink(channel, self, self._hear, self._wanted, clock)
        self.running = asyncio.create_task(self.link.run())

    def read(self):
        return self.unspoken.popleft() if self.unspoken else None

    def say(self, pcm):
        size = SPOKEN_FRAME_BYTES
        self.unspoken.extend([pcm[at : at + size] for at in range(0, len(pcm), size)])

    async def hears(self, seat, *pitches):
        await until(lambda: melody(self.heard[seat.user.id])[-len(pitches) :] == list(pitches))

    async def converses_with(self, seat, pitch):
        self.say(tone(pitch + 100, each_s=0.16))
        await seat.speak(tone(pitch), realtime=False)
        await self.hears(seat, pitch)
        await until(lambda: melody(seat.heard, SPEAKING_RATE)[-1:] == [pitch + 100])
        await until(lambda: not self.unspoken and not seat.hall.bot_speaking)

    async def end(self):
        self.running.cancel()
        await asyncio.gather(self.running, return_exceptions=True)

    def _hear(self, user_id, pcm):
        self.heard[user_id] += pcm

    def _wanted(self, user_id):
        return user_id not in self.opted_out


@asynccontextmanager
async def logged_in(discord):
    intents = discord_py.Intents(guilds=True, voice_states=True)
    async with discord_py.Client(intents=intents, guild_ready_timeout=0.01) as client:
        await client.login(discord.token)
        gateway = asyncio.create_task(client.connect())
        await client.wait_until_ready()
        yield client
    await gateway


@pytest.fixture
def hall(discord):
    return discord.add_server("Inn").add_voice_channel("Hall")


@pytest.fixture
async def client(discord, hall):
    async with logged_in(discord) as client:
        yield client


@pytest.fixture
async def dial(discord, client, clock):
    calls = []

    async def dial(hall):
        await discord.delivered()
        calls.append(Call(await until(lambda: client.get_channel(hall.id)), clock))
        return calls[-1]

    yield dial
    for call in calls:
        await call.end()


@pytest.fixture
async def ana(discord, hall):
    return await hall.join(discord.add_user("ana"))


@pytest.fixture
async def call(hall, ana, dial):
    """The bot has joined Ana."""
    call = await dial(hall)
    await hall.wait_for_bot()
    return call


async def test_two_people_at_once_are_heard_apart(discord, hall, ana, call):
    ben = await hall.join(discord.add_user("ben"))
    await asyncio.gather(ana.speak(tone(300, 500)), ben.speak(tone(900, 700)))
    await call.hears(ana, 300, 500)
    await call.hears(ben, 900, 700)
    health = call.link.health
    assert (health.connected, health.dave_ready, health.epoch) == (True, True, 2)
    assert (health.dropped, health.trouble, health.reconnects) == ({}, "", 0)
    assert set(health.decoded) == {ana.user.id, ben.user.id}


async def test_the_bot_arrives_intact_and_then_falls_silent(hall, ana, call):
    await until(lambda: hall.silence_frames == 5)
    speech = tone(400, 800, 600, each_s=0.2)
    call.say(speech)
    await until(lambda: hall.bot_speaking)
    await until(lambda: not hall.bot_speaking and hall.silence_frames >= 10)
    assert melody(ana.heard, SPEAKING_RATE) == [400, 800, 600]
    assert (len(ana.heard), hall.silence_frames, hall.rejected) == (len(speech), 10, [])


async def test_people_come_and_go(discord, hall, dial):
    call = await dial(hall)
    await hall.wait_for_bot()
    ana = await hall.join(discord.add_user("ana"))
    await call.converses_with(ana, 300)
    ben = await hall.join(discord.add_user("ben"))
    await call.converses_with(ben, 500)
    await ana.leave()
    await call.converses_with(ben, 700)
    await ben.leave()
    assert (call.link.health.dave_ready, call.link.health.trouble) == (False, "")
    await call.converses_with(await hall.join(ana.user), 900)
    assert (call.link.health.reconnects, hall.rejected) == (0, [])


@pytest.mark.parametrize("code", [4006, 4015])
async def test_it_rejoins_after_a_passing_failure(hall, ana, call, code):
    await call.converses_with(ana, 300)
    await hall.close_voice(code)
    await hall.wait_for_bot()
    await call.converses_with(ana, 600)
    assert call.link.health.reconnects == 1
