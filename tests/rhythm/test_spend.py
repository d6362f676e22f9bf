"""The cap: what counts, what is held, and who is told. Each call to the stand-in costs $0.0012."""

import asyncio

import pytest

from familiar_engine.store.calls import Cost
from tests.home import say
from tests.rhythm.days import configure, held, post, settle, wait
from tests.standins.openai import Hang, calling
from tests.voice.room import INGRID, Room
from tests.waiting import until

CALL_USD = 0.0012


def notices(channel):
    return [each for each in channel.sent if "used up my budget" in each.content]


async def test_a_heads_up_then_one_notice_each_until_the_cap_is_raised(home, inn, llm):
    configure(home, "spend.cap = 0.007")
    async with home.running() as engine:
        for _ in range(6):
            await say(engine, "Go on")
        assert ["Most of your budget" in each.text for each in llm.requests] == [False] * 5 + [True]
        for person in (inn.ingrid, inn.ingrid, inn.tomas):
            await post(engine, inn.tavern, person, "Wisp?")
        await until(lambda: len(notices(inn.tavern)) == 2)

    async with home.running() as engine:
        await post(engine, inn.tavern, inn.ingrid, "Wisp!")
        assert [reason for _, reason in held(home)] == ["at the spend cap"] * 4
        await engine.change_settings({"spend.cap": 1})
        await until(lambda: inn.tavern.sent[-1].content == "The lamp is lit.")
    assert (len(notices(inn.tavern)), len(llm.requests), held(home)) == (2, 7, [])


async def test_twenty_channels_pass_the_cap_by_no_more_than_the_calls_in_flight(home, llm):
    configure(home, f"spend.cap = {6 * CALL_USD}\nllm.max_requests = 4")
    llm.first_token_s = 0.02
    async with home.running() as engine:
        places = [engine.console.place(n, 1) for n in range(1, 21)]
        await asyncio.gather(*(engine.console.say("Ingrid", "Hello", each) for each in places))
        await settle(engine)
        assert 6 <= len(llm.requests) <= 6 + 3
        assert len(held(home)) == 20 - len(llm.requests)
        assert engine.rhythm.spend.cost.usd == pytest.approx(len(llm.requests) * CALL_USD)

        for _ in range(3):
            await wait(engine, days=1)
    assert len(llm.requests) == 20
    assert home.rows("SELECT count(*), count(DISTINCT answered_id) FROM answers") == [(20, 20)]


async def test_only_the_operators_schedules_and_releases_go_on_at_the_cap(home, llm):
    text = "spend.cap = 0.002\n[[schedules]]\nid = 'a'\ncron = '13:00'\nmessage = 'News'"
    home.write("character.toml", "memory_writer.idle_timeout = 60\n" + text)
    async with home.running() as engine:
        llm.script(calling("set_alarm", reason="Mine", cron="0 * * * *"), "Set.")
        await say(engine, "Every hour, please")
        await say(engine, "Hello?")
        for _ in range(3):
            await wait(engine, hours=1)
        assert [text for text, _ in held(home)] == ["Hello?", "Mine"]
        assert ("News", "answered") in home.turns()
        assert llm.side_requests == []
        assert "waits at the spend cap" in engine.mind.projectors.status("writer")

        await engine.rhythm.holds.let_through((await engine.rhythm.holds.held())[:1])
        await settle(engine)
        assert ("Hello?", "answered") in home.turns()
        assert [text for text, _ in held(home)] == ["Mine"]


async def test_cancelled_calls_count_and_unpriced_ones_are_not_free(home, llm):
    configure(home, "")
    async with home.running() as engine:
        await say(engine, "Hello")
        llm.script(Hang())
        await engine.console.say("Ingrid", "Think hard")
        await until(lambda: llm.in_flight)
        await engine.inbox.hush(0, "enough")
        assert engine.rhythm.spend.cost.usd > 1.5 * CALL_USD

        await engine.change_settings({"llm.main_prose.model": f"{llm.local_base}:qwen3:4b"})
        await say(engine, "And you?")
        cost = engine.rhythm.spend.cost
        assert cost.unpriced == 1
    async with home.running() as engine:
        assert engine.rhythm.spend.cost == Cost(pytest.approx(cost.usd), 1)


async def test_speech_is_metered_and_at_the_cap_a_call_is_told_and_not_heard(
    home, llm, deepgram, cartesia, phrasebook
):
    configure(home, "spend.cap = 0.001")
    async with home.running() as engine:
        await engine.calls.begin(room := Room(engine, phrasebook, [INGRID]))
        await room.say(INGRID, "Is the north road open?")
        await until(lambda: room.mouth.read() is None and "budget" in "".join(cartesia.texts))
        await room.listen_to_the_end()
        heard_bytes = deepgram.audio_bytes
        await room.say(INGRID, "What about the ferry?")
        assert "does not listen" in engine.calls.troubles[0]
        assert deepgram.audio_bytes == heard_bytes

        await engine.change_settings({"spend.cap": 1})
        await room.say(INGRID, "Is the north road open?")
        await until(lambda: room.mouth.read() is None and len(home.turns()) == 4)
        await engine.calls.end()
        await engine.rhythm.spend.close()
        [today] = (await engine.rhythm.spend.by_day(1)).values()

    spoken = "".join(cartesia.texts)
    assert spoken.count("budget") == 1
    assert not any("ferry" in text for text, _ in home.turns())
    assert 2 * 0.0001 < today["deepgram"].usd < 2 * 0.0005
    assert today["cartesia"] == Cost(pytest.approx(len(spoken) * 50 / 1e6), 0)
