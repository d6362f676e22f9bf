"""Calls on this machine, previews and devices, from the Voice pane, on a stand-in sound card."""

from contextlib import asynccontextmanager

import numpy as np
import pytest

from familiar_engine.domain.chat import Author
from familiar_engine.domain.speech import SPEAKING_RATE
from tests.standins.sound_card import SoundDeviceStandIn
from tests.standins.tones import decode
from tests.voice.room import Room
from tests.waiting import until

ROAD = "Is the north road open?"
PREVIEW = ["Hello.", "I am Wisp, and this is how I sound."]


@pytest.fixture
def card(monkeypatch):
    return SoundDeviceStandIn().installed(monkeypatch)


@pytest.fixture
def desk(card):
    card.plug_in("USB Mic", "input")
    card.plug_in("Speakers", "output")
    card.plug_in("Headset", "output")
    return card


@pytest.fixture
def voice_pane(home, deepgram, cartesia):
    @asynccontextmanager
    async def opened():
        async with home.panel(size=(80, 24)) as operator:
            await operator.press("escape", "5")
            await operator.sees("No call.")
            yield operator

    return opened


def speak_into(card, audio):
    samples = np.frombuffer(audio + bytes(-len(audio) % 640), np.int16)
    for block in samples.reshape(-1, 320):
        card.streams["input"].tick(block)


async def listen_to(card, word_count):
    played = bytearray()

    def has_heard_enough():
        for _ in range(5):
            if (block := card.streams["output"].tick()).any():
                played.extend(block.tobytes())
        return len(decode(played, SPEAKING_RATE)) >= word_count

    await until(lambda: "output" in card.streams and has_heard_enough())
    for _ in range(5):
        card.streams["output"].tick()
    return decode(played, SPEAKING_RATE)


async def test_a_call_on_this_machine_with_push_to_talk(voice_pane, home, desk, phrasebook, clock):
    home.write("character.toml", 'voice.echo_guard = "push_to_talk"')
    question = await phrasebook.clip(ROAD)
    async with voice_pane() as operator:
        await operator.press("t")
        await operator.sees("This machine", "microphone closed", "open mic")
        await operator.press("space")
        await operator.no_longer_sees("microphone closed")
        speak_into(desk, question)
        [listener] = operator.engine.calls.call.listeners.values()
        await until(lambda: listener.is_talking)
        clock.advance(0.5)
        assert await listen_to(desk, 4) == ["the", "lamp", "is", "lit"]
        await operator.sees(ROAD, "The lamp is lit.", "first audio", "0 stopped, 0 went on")

        await operator.press("x")
        await operator.sees("Nobody")
        assert all(stream.closed for stream in desk.streams.values())


async def test_an_unplugged_microphone_ends_the_call_and_says_why(voice_pane, desk):
    async with voice_pane() as operator:
        await operator.press("t")
        await operator.sees("listening")
        desk.streams["input"].active = False
        await operator.sees("Nobody", '"USB Mic"', "stopped")


async def test_with_no_device_each_key_gives_the_fix_and_calls_nobody(voice_pane, card, cartesia):
    async with voice_pane() as operator:
        for key in "tvd":
            await operator.press(key)
            await operator.sees("This machine has no")
            operator.app.clear_notifications()
            await operator.no_longer_sees("This machine has no")
    assert cartesia.connections == 0


async def test_one_preview_plays_on_the_chosen_speakers(voice_pane, home, desk, cartesia, clock):
    async with voice_pane() as operator:
        await operator.press("d")
        await operator.sees("USB Mic", "Headset")
        await operator.press("end", "enter")
        await until(lambda: operator.engine.settings.voice.output_device == "Headset")
        await operator.no_longer_sees("Devices")

        await operator.press("v", "v")
        await until(lambda: len(cartesia.finished) == 2)
        assert (await listen_to(desk, 10))[:2] == ["hello", "i"]
        await clock.pass_wait_of(0.25)
        await until(lambda: desk.streams["output"].closed)

    assert [stream.name for stream in desk.streams.values()] == ["Headset"]
    assert (cartesia.texts, home.turns()) == (PREVIEW, [])
    assert 'output_device = "Headset"' in home.read("character.toml")


async def test_it_does_not_hear_a_preview_during_a_call(voice_pane, desk):
    async with voice_pane() as operator:
        await operator.press("t")
        await operator.sees("listening")
        speakers = desk.streams["output"]
        await operator.press("v")
        await listen_to(desk, 1)
        await operator.sees("microphone closed")
        assert desk.streams["output"] is speakers


async def test_a_refused_preview_says_why(voice_pane, desk, cartesia):
    cartesia.fail_next(400)
    async with voice_pane() as operator:
        await operator.press("v")
        await operator.sees("Cartesia refused the request")


async def test_in_a_crowd_whoever_talks_is_in_view(voice_pane, phrasebook):
    crowd = [Author("discord", str(at), f"guest{at}", f"Guest {at}") for at in range(12)]
    async with voice_pane() as operator:
        await operator.engine.calls.begin(room := Room(operator.engine, phrasebook, crowd))
        await operator.sees("Guest 0", "and 6 more")
        await room.begin_saying(crowd[-1], ROAD)
        await operator.sees("Guest 11", "and 6 more")
