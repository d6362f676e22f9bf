"""Rules from the services' own documentation, which the stand-ins enforce."""

import asyncio

from familiar_engine.domain.events import Link
from tests.home import say
from tests.standins.openai import Refuse, calling
from tests.waiting import until


async def test_signed_reasoning_goes_back_with_a_tools_result(engine, home, llm):
    llm.reasons_first = True
    llm.script(calling("roll_dice", dice="d1"), "A one.")
    await say(engine, "roll")

    assert home.turns()[-1] == ("A one.", "delivered")
    assert len(llm.requests) == 2


async def test_a_402_that_names_a_wait_is_no_empty_account(engine, home, llm, clock):
    llm.script(Refuse(402, "In-flight budget exceeded", {"Retry-After": "3"}), "Here.")
    await asyncio.gather(say(engine, "hello"), clock.pass_wait_of(3))

    assert home.turns()[-1] == ("Here.", "delivered")


async def test_old_disconnections_do_not_lengthen_the_wait_after_a_new_one(bot, discord, clock):
    for logins in (2, 3):
        clock.advance(3600)
        await discord.drop_connections(4013)  # One that discord.py leaves to its caller.
        await clock.pass_wait_of(5)
        await until(lambda n=logins: discord.identifies == n)
        await until(lambda: bot.discord.status.link is Link.CONNECTED)
