"""Getting onto Discord, and staying there."""

import socket

from familiar_engine.domain.events import Link
from familiar_engine.platforms.discord.commands import tree
from familiar_engine.running import run_familiar
from tests.standins.discord import point_discord_py_at
from tests.waiting import until


async def test_a_token_saved_by_hand_connects_without_a_restart(home, discord, engine):
    assert engine.discord.status.link is Link.OFF
    home.add_secrets(DISCORD_BOT=discord.token)

    await until(lambda: engine.discord.status.link is Link.CONNECTED)


async def test_a_command_that_comes_during_the_login_waits_for_it(home, inn, discord, clock):
    inn.hall.deny_bot(speak=True)
    await inn.hall.join(inn.ingrid)
    async with run_familiar(home.data, home.folder, "a test", clock=clock):
        await discord.wait_until_ready()
        answer = await inn.tavern.command(inn.ingrid, "subscribe-my-voice")

    assert answer.content == "I need View Channel, Connect and Speak in that channel."


async def test_a_command_is_told_if_the_login_takes_too_long(bot, inn, monkeypatch):
    monkeypatch.setattr(tree, "_WAIT_FOR_LOGIN_S", 0.01)
    await bot.discord.logged_in_client().on_connect()

    assert "still logging in" in (await inn.tavern.command(inn.ingrid, "memory")).content


async def test_a_familiars_own_token_beats_the_shared_one(home, discord):
    home.add_secrets(DISCORD_BOT="someone.elses.token", DISCORD_BOT_WISP=discord.token)

    async with home.running() as engine:
        assert engine.discord.status.link is Link.CONNECTED


async def test_a_missing_intent_is_not_tried_again_and_again(home, inn, discord, clock):
    discord.message_content_enabled = False
    async with home.running() as engine:
        assert "Message Content Intent" in engine.discord.status.trouble
        logins = discord.identifies
        clock.advance(3600)
        await engine.change_settings({"aliases": "Lamp"})
        assert (engine.discord.status.link, discord.identifies) == (Link.FAILED, logins)


async def test_a_dropped_gateway_resumes_and_answers_once(bot, inn, discord):
    await discord.drop_connections()
    await discord.until(lambda: discord.resumes)
    await inn.tavern.say(inn.ingrid, "Wisp?")
    await inn.tavern.next_message()
    await bot.inbox.wait_until_idle()

    assert (len(inn.tavern.sent), bot.discord.status.link) == (1, Link.CONNECTED)


async def test_it_waits_ever_longer_for_the_network(home, inn, clock):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        offline = point_discord_py_at(f"http://127.0.0.1:{deaf.getsockname()[1]}")
        async with run_familiar(home.data, home.folder, "a test", clock=clock) as engine:
            with offline:
                await clock.pass_wait_of(5)
                await until(lambda: "again in 10 s" in engine.discord.status.trouble)
            await clock.pass_wait_of(10)
            await until(lambda: engine.discord.status.link is Link.CONNECTED)
