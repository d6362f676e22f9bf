"""What was said, edited and deleted while it was down or disconnected."""

import asyncio
from unittest.mock import AsyncMock

import pytest

from familiar_engine.platforms.discord.client import Client
from familiar_engine.platforms.discord.incoming.missed import LATEST
from tests.memory.test_privacy_on_discord import ask
from tests.platforms.test_discord_proxies import quiet
from tests.standins.openai import Say
from tests.waiting import until


def pass_time(discord, clock, seconds):
    clock.advance(seconds)
    discord.date_ids_from(clock.now())


async def test_what_it_missed_is_stored_and_answered_once(home, inn, discord, llm, clock):
    dm, thread = discord.dm(inn.owner), inn.tavern.add_thread("plans")
    inn.server.add_member(inn.tomas, nick="Old Tom")
    await inn.tavern.say(inn.ingrid, "Wisp, before it was subscribed")
    pass_time(discord, clock, 60)
    async with home.running() as bot:
        await ask(bot, dm, inn.owner, "hello")
        edited, _ = await ask(bot, inn.tavern, inn.ingrid, "Wisp, I sail at dawn")
        deleted, _ = await ask(bot, inn.tavern, inn.ingrid, "Wisp, my code is zq7731x")

    await inn.tavern.say(inn.tomas, "Wisp, two days ago")
    pass_time(discord, clock, 47 * 3600)
    await inn.tavern.say(inn.tomas, "Wisp, an hour ago")
    pass_time(discord, clock, 3600)
    await edited.edit("Wisp, I sail at dusk")
    await deleted.delete()
    await inn.tavern.say(inn.tomas, "Wisp, one", attachments=["note.txt"])
    await inn.tavern.say(inn.ingrid, "Wisp, two")
    await inn.cellar.say(inn.ingrid, "Wisp, elsewhere")
    await thread.say(inn.ingrid, "Wisp, in a thread")
    await dm.say(inn.owner, "still there?")
    for _ in range(2):
        async with home.running() as bot:
            await quiet(bot, discord)

    assert home.rows(
        "SELECT author_display_name, text, state FROM turns"
        f" WHERE place_id = {inn.tavern.id} ORDER BY id"
    ) == [
        ("Ingrid", "Wisp, I sail at dusk", "answered"),
        (None, "The lamp is lit.", "delivered"),
        ("Old Tom", "Wisp, an hour ago", "heard"),
        ("Old Tom", "Wisp, one [attached note.txt:\ndata\n]", "answered"),
        ("Ingrid", "Wisp, two", "answered"),
        (None, "The lamp is lit.", "delivered"),
    ]
    assert [len(each.sent) for each in (inn.tavern, thread, dm, inn.cellar)] == [3, 1, 2, 0]
    assert inn.cellar.history_reads == 0


async def test_an_operators_first_dm_is_found_but_not_what_another_answered(
    home, inn, discord, clock
):
    home.write("character.toml", f"discord.operators = [{inn.keeper.id}, 404]")
    dms = [discord.dm(each) for each in (inn.owner, inn.keeper, inn.ingrid)]
    await dms[0].say(inn.owner, "for another familiar")
    await dms[0].say(discord.bot, "its answer")
    for dm in dms:
        await dm.say(dm.recipient, f"{dm.name} here")
    pass_time(discord, clock, 60)
    for _ in range(2):
        async with home.running() as bot:
            await quiet(bot, discord)

    heard = home.rows("SELECT text, state FROM turns WHERE speaker NOT NULL ORDER BY text")
    assert heard == [("keeper here", "answered"), ("owner here", "answered")]
    assert [len(dm.sent) for dm in dms] == [1, 1, 0]


@pytest.mark.parametrize("was_killed", [True, False])
async def test_a_reply_that_a_kill_kept_from_the_history_is_found(
    home, inn, discord, llm, clock, was_killed
):
    pass_time(discord, clock, 60)
    async with home.running():
        pass_time(discord, clock, 60)
        llm.script(Say("Never sent at all.", hold=asyncio.Event()))
        await inn.tavern.say(inn.ingrid, "Wisp, is the road open?")
        await until(lambda: llm.requests)
    for piece in ("It is shut.", "-# A notice.", "Take the ferry."):
        await inn.tavern.say(discord.bot, piece)
    pass_time(discord, clock, 600)
    await inn.tavern.say(discord.bot, "Another familiar, much later.")
    if was_killed:
        home.write(".holder", "a process that never let go")
    for _ in range(2):
        async with home.running() as bot:
            await quiet(bot, discord)

    found = [("Wisp, is the road open?", "answered"), ("It is shut.\nTake the ferry.", "delivered")]
    assert home.turns() == (found if was_killed else [("Wisp, is the road open?", "failed")])


async def test_a_lost_reply_is_not_stored_in_another_thread(home, inn, discord, llm, clock):
    home.write("character.toml", '[[routes]]\nthread = "${sender}"')
    llm.script(*[Say("Never sent at all.", hold=asyncio.Event())] * 2)
    pass_time(discord, clock, 60)
    async with home.running():
        pass_time(discord, clock, 60)
        for person in (inn.ingrid, inn.tomas):
            await inn.tavern.say(person, "Wisp, is the road open?")
        await until(lambda: len(llm.requests) == 2)
    await inn.tavern.say(discord.bot, "Not for you, Ingrid, with your debts.")
    home.write(".holder", "a process that never let go")
    async with home.running() as bot:
        await quiet(bot, discord)

    assert [state for _, state in home.turns()] == ["failed", "failed"]


async def test_a_lost_reply_answers_what_came_before_it(home, inn, discord, llm, clock):
    written, never = asyncio.Event(), Say("Never sent at all.", hold=asyncio.Event())
    llm.script(Say("It is shut now.", hold=written), never)
    pass_time(discord, clock, 60)
    async with home.running():
        pass_time(discord, clock, 60)
        await inn.tavern.say(inn.ingrid, "Wisp, the road?")
        await until(lambda: llm.requests)
        await inn.tavern.say(inn.tomas, "Wisp, the ferry?")
        await until(lambda: home.turns()[-1] == ("Wisp, the ferry?", "due"))
        pass_time(discord, clock, 5)
        written.set()
        await until(lambda: len(llm.requests) == 2)
        await inn.tavern.say(discord.bot, "At dawn.")
        pass_time(discord, clock, 5)
        await inn.tavern.say(inn.keeper, "Wisp, the bill?")
        await until(lambda: home.turns()[-1] == ("Wisp, the bill?", "due"))
    home.write(".holder", "a process that never let go")
    async with home.running() as bot:
        await quiet(bot, discord)

    assert home.turns()[1:] == [
        ("Wisp, the ferry?", "answered"),
        ("It is shut now.", "delivered"),
        ("Wisp, the bill?", "failed"),
        ("At dawn.", "delivered"),
    ]


async def test_an_erased_reply_is_not_taken_for_a_lost_one(home, inn, discord, llm, clock):
    written, never = asyncio.Event(), Say("Never sent at all.", hold=asyncio.Event())
    llm.script(Say("Your code is zq7731x.", hold=written), never, never)
    pass_time(discord, clock, 60)
    async with home.running() as bot:
        pass_time(discord, clock, 60)
        await inn.tavern.say(inn.tomas, "Wisp, my code is zq7731x")
        await until(lambda: llm.requests)
        await inn.tavern.say(inn.ingrid, "Wisp, the road?")
        await until(lambda: home.turns()[-1] == ("Wisp, the road?", "due"))
        written.set()
        await until(lambda: len(llm.requests) == 2)
        pass_time(discord, clock, 5)
        await bot.mind.erasure.forget(f"discord-{inn.tomas.id}")
    home.write(".holder", "a process that never let go")
    async with home.running() as bot:
        await quiet(bot, discord)

    assert home.turns() == [("Wisp, the road?", "failed")]


async def test_a_lost_session_is_caught_up_in_order_and_within_the_bound(
    bot, home, inn, discord, monkeypatch
):
    # discord.py otherwise waits five seconds before it logs in again.
    monkeypatch.setattr(Client, "before_identify_hook", AsyncMock())
    await ask(bot, inn.tavern, inn.ingrid)
    await bot.change_settings({"interjection": "never"})
    discord.slow_files["slow.txt"] = released = asyncio.Event()
    await discord.drop_connections(4009)
    for number in range(LATEST):
        await inn.tavern.say(inn.tomas, f"chatter {number}")
    await inn.tavern.say(inn.tomas, "last", attachments=["slow.txt"])
    await until(lambda: discord.downloads)
    await inn.tavern.say(inn.ingrid, "live")
    released.set()
    await quiet(bot, discord)

    async with inn.server.outage():
        await inn.tavern.say(inn.ingrid, "in an outage")
    await until(lambda: home.turns()[-1][0] == "in an outage")

    texts = [text.partition(" [")[0] for text, _ in home.turns()]
    chatter = [f"chatter {number}" for number in range(1, LATEST)]
    assert texts == ["Wisp?", "The lamp is lit.", *chatter, "last", "live", "in an outage"]


async def test_it_reads_nothing_back_that_it_was_not_to_have(home, inn, discord, clock):
    home.subscribe(inn.cellar)
    async with home.running() as bot:
        await ask(bot, inn.tavern, inn.tomas, "Wisp, forget me")
        await ask(bot, inn.cellar, inn.ingrid, "Wisp, keep this")
        pass_time(discord, clock, 60)
        await bot.mind.erasure.forget(f"discord-{inn.tomas.id}")

        thread = inn.quests.add_thread("Lost ferry")
        await thread.command(inn.owner, "subscribe-text")
        await thread.command(inn.owner, "unsubscribe-text")
        await until(lambda: len(home.rows("SELECT * FROM listening")) == 2)
        await thread.say(inn.ingrid, "Wisp is not listening")
        pass_time(discord, clock, 60)
        await thread.command(inn.owner, "subscribe-text")

        whispers = inn.tavern.add_thread("whispers", private=True)
        await whispers.say(inn.ingrid, "Wisp is not listening here either")
        pass_time(discord, clock, 60)
        await whispers.command(inn.owner, "subscribe-text")

    await inn.cellar.set_bot_permissions(read_message_history=False)
    await inn.tavern.say(inn.ingrid, "Wisp, anyone?")
    await inn.tavern.say(discord.bot, "Another familiar answers.")
    async with home.running() as bot:
        await quiet(bot, discord)

    assert home.rows("SELECT text, reason FROM turns WHERE speaker NOT NULL ORDER BY id") == [
        ("Wisp, keep this", "named as Wisp"),
        ("Wisp, anyone?", "missed, and its account has spoken since"),
    ]
