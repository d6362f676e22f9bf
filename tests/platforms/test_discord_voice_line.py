"""The voice link against the stand-in's voice server. Each person is a pitch."""

import asyncio
import io
import sys
import threading
from collections import defaultdict, deque
from contextlib import asynccontextmanager
from dataclasses import astuple
from itertools import groupby

import davey
import discord as discord_py
import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.speech import HEARING_RATE, SPEAKING_RATE, SPOKEN_FRAME_BYTES
from familiar_engine.platforms.discord.voice import connection, opus, rtp, sender
from familiar_engine.platforms.discord.voice.link import (
    REJOIN_WAITS_S,
    VoiceLink,
    check_voice_libraries,
)
from familiar_engine.platforms.discord.voice.stream import Stream
from familiar_engine.platforms.discord.voice.tally import Tally
from tests.standins.discord.voice import packets
from tests.standins.tones import encode
from tests.waiting import until

KEY = bytes(range(32))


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

    is_about_to_speak = True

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

    async def fails_with(self, words):
        await until(self.running.done)
        with pytest.raises(FamiliarError, match=words):
            self.running.result()

    async def end(self):
        self.running.cancel()
        await asyncio.gather(self.running, return_exceptions=True)

    def _hear(self, user_id, pcm):
        if any(pcm):  # The packets that close a remark are heard as silence.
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
    await until(lambda: hall.line.speaking_flags == [False, True, False])
    await until(lambda: hall.silence_frames >= 10)
    assert melody(ana.heard, SPEAKING_RATE) == [400, 800, 600]
    assert (len(ana.heard), hall.silence_frames, hall.rejected) == (len(speech), 10, [])


async def test_a_pause_in_speech_keeps_its_frames_and_the_speaking_flag(hall, ana, call):
    await until(lambda: hall.silence_frames == 5)
    # Opus turns the gap after the first word into the same bytes as a closing silence.
    call.say(encode("the", SPEAKING_RATE) + tone(800, each_s=0.1))
    await until(lambda: len(hall.frame_arrivals) == 5 + 10 + 5)
    await until(lambda: hall.line.speaking_flags == [False, True, False])
    assert (len(ana.arrivals), len(ana.frames_since(0))) == (9, 10)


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


async def test_a_bad_network_leaves_speech_whole_and_in_order(ana, call):
    speech = tone(300, 500, 700, 900, 1100, each_s=0.4)
    await ana.speak(speech, realtime=False, loss=0.1, reorder=0.2, padding=0.2, camera=True)
    await until(lambda: len(call.heard[ana.user.id]) >= len(speech) / 3 * 0.96)
    assert melody(call.heard[ana.user.id]) == [300, 500, 700, 900, 1100]
    assert call.link.health.dropped["never arrived"]
    assert set(call.link.health.dropped) <= {"never arrived", "late or repeated"}


async def test_padding_and_a_camera_cost_nothing(ana, call):
    speech = tone(300, 600)
    await ana.speak(speech, realtime=False, padding=0.5, camera=True)
    await until(lambda: len(call.heard[ana.user.id]) == len(speech) / 3)
    assert (melody(call.heard[ana.user.id]), call.link.health.dropped) == ([300, 600], {})


async def test_an_unannounced_speaker_is_known_by_their_key(discord, hall, ana, call):
    ben = await hall.join(discord.add_user("ben"))
    await ben.speak(tone(500, 800), realtime=False, announce=False)
    await call.hears(ben, 500, 800)
    assert set(call.heard) == {ben.user.id}


async def test_without_dave_early_audio_waits_for_its_announcement(discord, hall, dial):
    plain = hall.server.add_voice_channel("Porch", dave=False)
    ana = await plain.join(discord.add_user("ana"))
    call = await dial(plain)
    await plain.wait_for_bot()
    await ana.speak(tone(500, each_s=0.16), realtime=False, announce=False)
    await ana.announce()
    await call.hears(ana, 500)
    await call.converses_with(ana, 800)


async def test_someone_who_opted_out_is_not_decoded(discord, hall, ana, call):
    ben = await hall.join(discord.add_user("ben"))
    call.opted_out.add(ana.user.id)
    await ana.speak(tone(300), realtime=False, announce=False)
    await ana.speak(tone(500), realtime=False)
    await ben.speak(tone(700), realtime=False)
    await call.hears(ben, 700)
    assert set(call.heard) == set(call.link.health.decoded) == {ben.user.id}
    assert call.link.health.dropped["speaker opted out"]
    call.opted_out.clear()
    await ana.speak(tone(900), realtime=False)
    await call.hears(ana, 900)
    assert melody(call.heard[ana.user.id]) == [900]


async def test_speech_waits_until_there_is_a_group_to_encrypt_for(discord, hall, dial, monkeypatch):
    monkeypatch.setattr(sender, "KEEPALIVE_S", 0.02)
    call = await dial(hall)
    call.say(speech := tone(400, 600, each_s=0.16))
    await until(lambda: hall.keepalives > 3)
    assert (b"".join(call.unspoken), hall.silence_frames) == (speech, 0)
    ana = await hall.join(discord.add_user("ana"))
    await until(lambda: len(ana.heard) == len(speech))
    assert (melody(ana.heard, SPEAKING_RATE), hall.rejected) == ([400, 600], [])


async def test_keepalives_keep_audio_coming(discord, hall, ana, dial, monkeypatch):
    monkeypatch.setattr(sender, "KEEPALIVE_S", 0.05)
    call = await dial(hall)
    await until(lambda: hall.silence_frames == 5)
    discord.advance_clock(2 * hall.keepalive_s)
    before = hall.keepalives
    await until(lambda: hall.keepalives > before)
    await ana.speak(tone(500), realtime=False)
    await call.hears(ana, 500)


async def test_audio_stops_without_keepalives(discord, hall, ana, dial, monkeypatch):
    monkeypatch.setattr(sender, "KEEPALIVE_S", 3600)
    call = await dial(hall)
    await until(lambda: hall.silence_frames == 5 and hall.keepalives)
    discord.advance_clock(2 * hall.keepalive_s)
    await ana.speak(tone(300), realtime=False)
    call.say(tone(100, each_s=0.02))
    await until(lambda: ana.heard)
    await ana.speak(tone(700), realtime=False)
    await call.hears(ana, 700)
    assert melody(call.heard[ana.user.id]) == [700]


async def test_it_follows_the_call_to_another_server(hall, ana, call):
    await hall.move_voice_server()
    await hall.wait_for_bot()
    await call.converses_with(ana, 600)
    assert call.link.health.reconnects == 1


async def test_it_rejoins_when_the_group_falls_out_of_step(hall, ana, call):
    authority = hall.group.sender
    hall.line.propose(authority.append(authority.remove(hall.group.epoch + 7, 0)))
    await until(lambda: call.link.health.reconnects)
    await hall.wait_for_bot()
    await call.converses_with(ana, 600)


async def test_it_recovers_from_a_bad_commit_without_leaving(hall, ana, call):
    line = hall.line
    line.commit(9, b"not a commit")
    await line.connection.delivered()
    await hall.wait_for_bot()
    await call.converses_with(ana, 600)
    assert hall.line is line


async def test_frames_that_will_not_decrypt_are_never_played(hall, ana, call):
    await ana.speak(tone(300, each_s=1.2), realtime=False, encrypt=False)
    await until(lambda: "will not decrypt" in call.link.health.trouble)
    await ana.speak(tone(300, each_s=3.8), realtime=False, encrypt=False)
    await until(lambda: call.link.health.reconnects)
    assert not call.heard
    await hall.wait_for_bot()
    await call.converses_with(ana, 600)


async def test_it_rejoins_when_the_server_stops_answering(discord, hall, dial, caplog):
    discord.voice.neglects_next = True
    call = await dial(hall)
    await until(lambda: "again: the voice server stopped answering" in caplog.text)
    await until(lambda: call.link.health.connected)


async def test_it_rejoins_when_no_group_forms(hall, ana, dial, monkeypatch):
    monkeypatch.setattr(hall.group, "enrol", lambda *_: None)
    call = await dial(hall)
    await until(lambda: "encryption is set up" in call.link.health.trouble)
    monkeypatch.setattr(connection, "GROUP_PATIENCE_S", 0.2)
    await until(lambda: call.link.health.reconnects)


async def test_it_backs_off_and_finally_gives_up(hall, call, clock):
    hall.refuse_with = 4006
    await hall.close_voice(4006)
    for wait_s in filter(None, REJOIN_WAITS_S):
        await clock.pass_wait_of(wait_s)
    await call.fails_with("could not get back into Hall.*4006")


@pytest.mark.parametrize(
    ("code", "words"),
    [(4014, "disconnected"), (4017, "encryption"), (4021, "limiting"), (4022, "disconnected")],
)
async def test_it_stays_out_when_told_to(hall, call, code, words):
    await hall.close_voice(code)
    await call.fails_with(words)
    assert not hall.has_bot
    assert not call.link.health.connected


async def test_it_leaves_when_a_moderator_moves_it(hall, call):
    cellar = hall.server.add_voice_channel("Cellar")
    await hall.move_bot_to(cellar)
    await call.fails_with("moved to another")
    assert not cellar.has_bot


async def test_it_says_why_it_cannot_join(hall, ana, dial):
    hall.refuse_with = 4017
    await (await dial(hall)).fails_with("encryption")
    hall.user_limit = 1
    await hall.rename("Snug")
    await (await dial(hall)).fails_with("Snug is full")
    await hall.set_bot_permissions(connect=False)
    await (await dial(hall)).fails_with("Connect permission")


async def test_it_says_why_it_is_mute(hall, ana, call):
    await hall.set_bot_permissions(speak=False)
    call.say(tone(300, each_s=0.02))
    await until(lambda: hall.rejected)
    assert "Speak permission" in call.link.health.trouble
    assert not ana.heard


async def test_it_still_hears_of_a_move_after_the_main_gateway_logs_in_afresh(
    discord, client, hall, ana, call
):
    client.before_identify_hook = lambda *_, **__: asyncio.sleep(0)
    await discord.drop_connections(4009)
    await until(lambda: discord.identifies == 2)
    await discord.wait_until_ready()
    await until(lambda: client.voice_clients)
    await hall.move_voice_server()
    await hall.wait_for_bot()
    await call.converses_with(ana, 600)


@pytest.mark.parametrize("midway", [False, True])
async def test_leaving_leaves_nothing_behind(client, hall, ana, dial, midway):
    def belongings():
        sockets = psutil.Process().net_connections("udp")
        threads = [each for each in threading.enumerate() if "voice" in each.name]
        return {each.laddr for each in sockets}, set(threads), sys.getswitchinterval()

    before = belongings()
    call = await dial(hall)
    await (asyncio.sleep(0) if midway else hall.wait_for_bot())
    await call.end()
    assert (belongings(), hall.has_bot, client.voice_clients) == (before, False, [])
    sources = [task.get_coro().cr_code.co_filename for task in asyncio.all_tasks()]
    assert not [source for source in sources if "familiar_engine" in source]
    await (await dial(hall)).link.connected.wait()


async def test_people_already_in_a_call_are_known_at_login(discord, hall, ana):
    async with logged_in(discord) as client:
        assert [member.name for member in client.get_channel(hall.id).members] == ["ana"]


async def test_discord_py_itself_can_talk_to_the_stand_in(hall, ana, client):
    """The link and the stand-in could share a misreading of the protocol. This rules that out."""
    voice = await client.get_channel(hall.id).connect()
    await hall.wait_for_bot()
    stereo = np.frombuffer(tone(500), "<i2").repeat(2).tobytes()
    voice.play(discord_py.PCMAudio(io.BytesIO(stereo)))
    await until(lambda: melody(ana.heard, SPEAKING_RATE) == [500] and not voice.is_playing())
    await voice.disconnect()


async def test_packets_in_order_are_never_kept_waiting():
    heard, encoder = [], opus.Encoder()
    stream = Stream(1, lambda _, pcm: heard.append(len(pcm)), lambda _: True, Tally())

    def add(number):
        frame = encoder.encode(tone(300, each_s=0.02))
        stream.add(rtp.Packet(7, (65_534 + number) % 2**16, 960 * number, frame))
        return len(heard)

    assert [add(number) for number in (0, 1, 3, 2, 4)] == [1, 2, 2, 4, 5]
    add(7)
    await until(lambda: len(heard) == 8)  # Two lost frames are concealed.
    add(50)
    stream.flush()
    assert heard == [640] * 9  # A long gap is not.


def test_the_library_check_refuses_a_davey_that_cannot_hear(monkeypatch):
    check_voice_libraries()
    monkeypatch.setattr(davey, "__version__", "0.2.3")
    with pytest.raises(FamiliarError, match="neither hear nor be heard"):
        check_voice_libraries()


@given(
    packet=st.builds(
        rtp.Packet,
        ssrc=st.integers(0, 2**32 - 1),
        sequence=st.integers(0, 2**16 - 1),
        timestamp=st.integers(0, 2**32 - 1),
        payload=st.binary(max_size=200),
    ),
    words=st.none() | st.integers(0, 20),
    padding=st.integers(0, 255),
    csrcs=st.integers(0, 15),
    place=st.integers(0, 2000),
)
def test_the_parser_finds_any_payload_and_refuses_any_damage(packet, words, padding, csrcs, place):
    datagram = packets.seal(KEY, 5, *astuple(packet), words=words, padding=padding, csrcs=csrcs)
    assert rtp.unseal(datagram, KEY) == packet
    place %= len(datagram)
    flipped = datagram[:place] + bytes([datagram[place] ^ 1]) + datagram[place + 1 :]
    assert rtp.unseal(flipped, KEY) is None
    assert rtp.unseal(datagram[:place], KEY) is None


@given(st.integers(0, 255), st.binary(max_size=120))
def test_the_parser_survives_noise(flags, rest):
    assert rtp.unseal(bytes([flags, packets.OPUS]) + rest, KEY) is None
