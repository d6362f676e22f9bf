"""In a call it may speak unasked, and may keep quiet when asked."""

import pytest

from tests.voice.room import INGRID, TOMAS, Room
from tests.waiting import until


@pytest.fixture
async def room(home, deepgram, cartesia, phrasebook):
    async with home.running() as engine:
        await engine.calls.begin(room := Room(engine, phrasebook, [INGRID, TOMAS]))
        yield room


async def test_it_joins_in_when_the_others_fall_quiet(room, home, llm, clock):
    llm.side = lambda _: "Nobody has answered her.\nYES"
    await room.say(INGRID, "What about the ferry?")
    await until(lambda: home.turns() == [("What about the ferry?", "heard")])
    await clock.pass_wait_of(5)
    await until(lambda: room.call.speech)
    await room.listen_to_the_end()

    assert home.turns() == [
        ("What about the ferry?", "answered"),
        ("The lamp is lit.", "delivered"),
    ]
    assert (len(llm.side_requests), len(llm.requests)) == (1, 1)


@pytest.mark.parametrize("silence", ["<silent>", '"<SILENT/>"', "Wisp: <silent>"])
async def test_silence_is_not_read_out(room, home, llm, cartesia, silence):
    llm.script(silence)
    await room.say(INGRID, "Wisp, Is the north road open?")
    await until(lambda: home.rows("SELECT state, reason FROM turns WHERE state != 'due'"))
    await room.listen_to_the_end()

    assert home.rows("SELECT state, reason FROM turns") == [("heard", "chose silence")]
    assert (cartesia.texts, room.frames) == ([], [])
