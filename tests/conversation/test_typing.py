"""Replies that come in pieces, at a typist's pace."""

import asyncio

import pytest

from tests.standins.openai import Say
from tests.waiting import until

FIRST, SECOND = "The road is closed. " * 6 + "So!", "```\nferry\n\n09:00\n```"


@pytest.fixture
async def bot(home, inn):
    home.write("character.toml", "modes.text_conversation_rp.simulate_typing = true")
    async with home.running() as engine:
        yield engine


async def test_time_spent_writing_counts(bot, home, inn, llm, clock):
    llm.script(slow := Say(f"{FIRST}\n\n{SECOND}", hold=asyncio.Event()))
    await inn.tavern.say(inn.ingrid, "Wisp?")
    await until(lambda: llm.in_flight)
    clock.advance(2)
    slow.hold.set()
    await clock.pass_wait_of(len(FIRST) / 40 - 2)
    assert (await inn.tavern.next_message()).content == FIRST

    await clock.pass_wait_of(0.7)
    await clock.pass_wait_of(0.8)
    assert (await inn.tavern.next_message()).content == SECOND
    await bot.inbox.wait_until_idle()
    assert home.turns()[-1] == (f"{FIRST}\n\n{SECOND}", "delivered")


async def test_a_new_message_cancels_the_rest(bot, home, inn, llm, clock):
    llm.script("Closed.\n\nAs for the ferry, it sank.", "Sorry.")
    await inn.tavern.say(inn.ingrid, "Wisp?")
    await clock.pass_wait_of(0.8)
    await inn.tavern.next_message()
    await inn.tavern.say(inn.ingrid, "oh no")
    await until(lambda: len(llm.requests) == 2)
    await clock.pass_wait_of(0.8)
    await bot.inbox.wait_until_idle()

    assert [message.content for message in inn.tavern.sent] == ["Closed.", "Sorry."]
    assert sorted(home.turns()) == [
        ("Closed.", "cut_off"),
        ("Sorry.", "delivered"),
        ("Wisp?", "answered"),
        ("oh no", "answered"),
    ]
    assert "sank" not in llm.requests[-1].text


async def test_the_channel_beats_the_familiar_which_beats_the_mode(bot, home, inn):
    def pace():
        typing = bot.profile.typing(inn.tavern.id)
        return typing.enabled, typing.chars_per_second, typing.max_delay_s

    place = bot.console.place(inn.tavern.id)
    assert pace() == (True, 40, 6)
    await bot.change_settings(
        {"typing_simulation.enabled": "false", "typing_simulation.max_delay_s": 3}
    )
    assert pace() == (False, 40, 3)
    own = {"typing_simulation.enabled": "yes", "typing_simulation.chars_per_second": "10"}
    await bot.channels.change(place, own)
    assert pace() == (True, 10, 3)
    await bot.channels.change(place, dict.fromkeys(own, ""))
    assert pace() == (False, 40, 3)
