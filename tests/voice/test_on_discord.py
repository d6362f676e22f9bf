"""Whole calls through Discord's encryption. Audio flows in real time, so the clock is real too."""

import asyncio
import re
import tomllib
from difflib import SequenceMatcher

import pytest

from familiar_engine.domain.speech import SPEAKING_RATE
from tests.providers.tiny_model import TINY, ensure_tiny_model
from tests.standins.spoken import OTHER_VOICE, ensure_speech_models, spoken, transcribed
from tests.standins.tones import decode
from tests.waiting import until

ROAD = "Is the north road open?"


@pytest.fixture
def clock():
    return None


@pytest.fixture
def home(home):
    # A busy machine can stall the audio for a moment, which must not count as a pause.
    home.write("character.toml", "voice.pause_ms = 600\ntts.greetings = ['Hello']")
    return home


@pytest.fixture
async def bot(home, inn, deepgram, cartesia):
    async with home.running() as engine:
        yield engine


async def summon(inn, engine, *people):
    seats = [await inn.hall.join(person) for person in people]
    assert "Joined" in (await inn.tavern.command(people[0], "subscribe-my-voice")).content
    await inn.hall.wait_for_bot()
    await until(lambda: seats[0].heard and engine.calls.call.is_quiet)
    return seats


def voice_rows(home):
    rows = tomllib.loads(home.read("subscriptions.toml"))["subscription"]
    return [row["channel_id"] for row in rows if row["kind"] == "voice"]


async def test_it_joins_gives_notice_greets_answers_and_leaves(
    bot, home, inn, llm, phrasebook, cartesia
):
    [seat] = await summon(inn, bot, inn.ingrid)
    assert re.search("transcribe.*remember.*/voice-opt-out", inn.hall.sent[0].content)
    assert (cartesia.texts, voice_rows(home)) == (["Hello"], [inn.hall.id])

    greeting_bytes = len(seat.heard)
    await seat.speak(
        await phrasebook.clip(ROAD, SPEAKING_RATE), loss=0.03, reorder=0.05, padding=0.2
    )
    await until(lambda: home.turns() == [(ROAD, "answered"), ("The lamp is lit.", "delivered")])
    await until(lambda: len(decode(seat.heard[greeting_bytes:], SPEAKING_RATE)) == 4)

    await inn.tavern.command(inn.ingrid, "unsubscribe-voice")
    await until(lambda: not inn.hall.has_bot)
    assert voice_rows(home) == []


async def test_two_who_overlap_are_each_credited_with_their_own_words(bot, home, inn, phrasebook):
    seats = await summon(inn, bot, inn.ingrid, inn.tomas)
    other = "My brother took the last boat."
    clips = [
        await phrasebook.clip(ROAD, SPEAKING_RATE),
        await phrasebook.clip(other, SPEAKING_RATE, OTHER_VOICE),
    ]
    await asyncio.gather(*(seat.speak(clip) for seat, clip in zip(seats, clips, strict=True)))

    await until(lambda: len(home.turns()) == 2)
    assert set(home.rows("SELECT author_username, text FROM turns")) == {
        ("ingrid", ROAD),
        ("tomas", other),
    }


async def test_whoever_opts_out_is_not_heard_even_after_a_restart(
    home, inn, deepgram, cartesia, phrasebook
):
    async with home.running() as engine:
        await inn.tavern.command(inn.tomas, "voice-opt-out")
        seats = await summon(inn, engine, inn.ingrid, inn.tomas)
    await until(lambda: not inn.hall.has_bot)

    async with home.running() as engine:
        await inn.hall.wait_for_bot()
        await seats[1].speak(clip := await phrasebook.clip(ROAD, SPEAKING_RATE))
        assert (deepgram.audio_bytes, engine.discord.calls.health.decoded) == (0, {})

        await inn.tavern.command(inn.tomas, "voice-opt-in")
        await seats[1].speak(clip)
        await until(home.turns)
    assert home.turns() == [(ROAD, "heard")]


async def test_it_is_there_whenever_people_are_until_someone_removes_it(bot, home, inn):
    [seat] = await summon(inn, bot, inn.ingrid)
    await seat.leave()
    await until(lambda: not inn.hall.has_bot and not bot.calls.line)

    await inn.hall.join(inn.tomas)
    await inn.hall.wait_for_bot()
    await until(lambda: len(inn.hall.sent) == 2)

    await inn.hall.kick_bot()
    await until(lambda: voice_rows(home) == [])
    assert "disconnected" in bot.calls.troubles[0]


async def test_refusals_give_the_reason_and_nothing_more(bot, inn, discord):
    async def answer(channel, person, command="subscribe-my-voice"):
        return (await channel.command(person, command)).content

    elsewhere = discord.add_server("Elsewhere")
    lobby, den, snug = (
        elsewhere.add_channel("lobby"),
        elsewhere.add_voice_channel("Den"),
        inn.server.add_voice_channel("Snug"),
    )
    await discord.delivered()
    assert "voice channels first" in await answer(inn.tavern, inn.ingrid)
    await den.join(inn.keeper)
    assert "yet to accept" in await answer(lobby, inn.keeper)

    await summon(inn, bot, inn.ingrid)
    await snug.join(inn.tomas)
    await den.join(inn.owner)
    assert "Already in ♪ Hall" in await answer(inn.tavern, inn.tomas)
    assert "Already in another call" in await answer(lobby, inn.owner)
    assert "Manage Channels" in await answer(inn.tavern, inn.tomas, "unsubscribe-voice")
    assert "not in a call in this server" in await answer(lobby, inn.owner, "unsubscribe-voice")
    assert inn.hall.has_bot


async def test_the_panel_joins_watches_and_hangs_up(home, inn, deepgram, cartesia, phrasebook):
    seat = await inn.hall.join(inn.ingrid)
    async with home.panel(size=(120, 36)) as operator:
        await operator.press("escape", "5", "j", "enter")
        await operator.sees("♪ Hall", "Ingrid", "ready, epoch")
        await until(lambda: seat.heard and operator.engine.calls.call.is_quiet)

        deepgram.answering.clear()
        await seat.speak(await phrasebook.clip(ROAD, SPEAKING_RATE))
        deepgram.answering.set()
        await operator.sees(
            ROAD, "the only one in the call", "The lamp is lit.", "first clause", "p95"
        )
        await operator.sees("answered", "begun early", "$0.002")
        assert re.search(r"decoded +[1-9]\d+ frames", operator.screen)

        await operator.press("x")
        await operator.sees("Nobody")
        await until(lambda: not inn.hall.has_bot and voice_rows(home) == [])


async def test_with_no_account_but_discord_it_hears_thinks_and_speaks(home, inn, llm, monkeypatch):
    monkeypatch.delenv("FAMILIAR_CACHE")
    await asyncio.gather(ensure_tiny_model(), ensure_speech_models())
    home.add_secrets(OPENROUTER_API_KEY="")
    home.write(
        "../_default/character.toml",
        f'[llm]\nembedded_model = "{TINY}"\nmain_prose = {{ max_tokens = 14, temperature = 0 }}',
    )
    async with home.running() as engine:
        [seat] = await summon(inn, engine, inn.ingrid)
        greeting_bytes = len(seat.heard)
        await seat.speak(await spoken("Where do you live?"))
        await until(lambda: len(home.turns()) == 2)

    (question, _), (reply, state) = home.turns()
    heard = await transcribed(seat.heard[greeting_bytes:])
    replied, understood = (re.findall(r"[a-z]+", text.lower()) for text in (reply, heard))
    assert (question, state, llm.requests) == ("Where do you live?", "delivered", [])
    assert len(replied) >= 2
    # By letters: Piper never speaks twice alike, and Whisper may hear "fairy in" for "Ferry Inn".
    likeness = SequenceMatcher(None, "".join(replied), "".join(understood)).ratio()
    assert likeness >= 0.7, (reply, heard)
