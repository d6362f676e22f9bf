"""What happens in mid-reply: another message, an edit, /undo, a model that fails."""

import asyncio

import pytest

from tests.home import say
from tests.standins.openai import Refuse, Say, calling
from tests.waiting import until


@pytest.fixture
async def bot(home, inn):
    home.write("character.toml", "modes.text_conversation_rp.simulate_typing = true")
    home.subscribe(inn.cellar)
    async with home.running() as engine:
        yield engine


def visible(channel):
    return [each.content for each in channel.sent if each.id in channel.messages]


async def typed_out(bot, clock):
    def is_waiting():
        return any(0 < due_s - clock.elapsed_s <= 1 for due_s, _ in clock._alarms)

    await until(lambda: (is_waiting() and clock.advance(1)) or bot.inbox.is_idle)


async def test_going_on_while_it_types_gets_one_answer(bot, inn, llm, clock):
    await inn.tavern.say(inn.ingrid, "Wisp?")
    await until(lambda: any(due_s == 0.8 for due_s, _ in clock._alarms))
    await inn.tavern.say(inn.ingrid, "about the ferry")
    await until(lambda: len(llm.requests) == 2)
    await typed_out(bot, clock)

    assert len(llm.requests) == 2
    assert visible(inn.tavern) == ["The lamp is lit."]


async def test_an_edit_elsewhere_loses_nothing(bot, home, inn, llm, clock):
    typo = await inn.cellar.say(inn.tomas, "teh ale")
    llm.script("Closed.\n\nAs for the ferry, it sank.")
    await inn.tavern.say(inn.ingrid, "Wisp?")
    await clock.pass_wait_of(0.8)
    await inn.tavern.next_message()
    await typo.edit("the ale")
    await until(lambda: ("the ale", "heard") in home.turns())

    assert visible(inn.tavern) == ["Closed.", "As for the ferry, it sank."]


async def test_undo_takes_the_reply_that_is_being_typed(bot, home, inn, llm, clock):
    llm.script("First.", "Closed.\n\nAs for the ferry, it sank.")
    for text in ("Wisp, one", "Wisp, two"):
        await inn.tavern.say(inn.ingrid, text)
        await clock.pass_wait_of(0.8)
        await inn.tavern.next_message()
    await inn.tavern.command(inn.ingrid, "undo")
    await typed_out(bot, clock)

    assert visible(inn.tavern) == ["First."]


async def test_a_second_take_is_not_asked_for_twice(bot, home, inn, llm, clock):
    llm.script("First.", "Second.", slow := Say("A third, at last.", hold=asyncio.Event()))
    for text in ("Wisp, one", "Wisp, two"):
        await inn.tavern.say(inn.ingrid, text)
        await clock.pass_wait_of(0.8)
        await inn.tavern.next_message()
    await inn.tavern.command(inn.ingrid, "regenerate")
    await until(lambda: llm.in_flight)
    again = await inn.tavern.command(inn.ingrid, "regenerate")
    slow.hold.set()
    await typed_out(bot, clock)

    assert visible(inn.tavern) == ["First.", "A third, at last."]
    assert "on its way" in again.content


async def test_a_reply_that_is_begun_again_does_not_double_its_tools(bot, home, inn, llm, clock):
    typo = await inn.cellar.say(inn.tomas, "teh ale")
    setting = calling("set_alarm", "Noted.", reason="the bread", delay_seconds=600)
    llm.script(setting, Say("It is never said.", hold=asyncio.Event()), setting, "Noted.")
    await inn.tavern.say(inn.ingrid, "Wisp, remind me of the bread")
    await until(lambda: len(llm.requests) == 2)
    await typo.edit("the ale")
    await until(lambda: len(llm.requests) == 4)
    await typed_out(bot, clock)

    assert len([each for each in bot.rhythm.timetable.own if each.alarm]) == 1
    assert visible(inn.tavern) == ["Noted."]


async def test_the_fallback_finishes_the_rounds_that_it_began(home, llm):
    home.write("character.toml", 'llm.main_prose.fallback_model = "acme/spare"')
    llm.script(Refuse(404), calling("roll_dice", dice="d6"), "It prints <function f at 0x1>, so.")
    async with home.running() as engine:
        await say(engine, "roll")

    assert [each.body["model"] for each in llm.requests[1:]] == ["acme/spare"] * 2
    assert home.turns()[-1] == ("It prints <function f at 0x1>, so.", "delivered")
