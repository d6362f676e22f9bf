"""Webhooks: proxied people, integrations, and its own cast."""

import asyncio

import pytest

from familiar_engine.platforms.discord.incoming.proxies import DELETION_S, HOLD_S, PLURALKIT
from tests.memory.test_privacy_on_discord import ask, settled
from tests.standins.openai import Say
from tests.waiting import until


@pytest.fixture
def pluralkit(inn, discord):
    bot = discord.add_user("PluralKit", bot=True, id=PLURALKIT)
    inn.server.invite(bot)
    return inn.tavern.add_webhook("PluralKit Proxy Webhook", bot)


async def quiet(bot, discord):
    await settled(discord)
    await bot.inbox.wait_until_idle()


def said(home):
    return home.rows(
        "SELECT author_display_name, text FROM turns WHERE speaker NOT NULL ORDER BY id"
    )


async def test_a_proxied_message_is_answered_once_in_either_order(
    pluralkit, bot, home, inn, discord, llm, clock
):
    original = await inn.tavern.say(inn.ingrid, "a: Wisp, hello")
    await pluralkit.say("Astrid", "Wisp, hello")
    await clock.pass_wait_of(HOLD_S)  # The copy has come, so the original is held for longer.
    await original.delete()
    await quiet(bot, discord)

    await (await inn.tavern.say(inn.ingrid, "b: Wisp, and me")).delete()
    await pluralkit.say("Bryn", "Wisp, and me")
    await quiet(bot, discord)

    await inn.tavern.say(inn.tomas, "Wisp, just me")
    await clock.pass_wait_of(HOLD_S)
    await quiet(bot, discord)

    assert said(home) == [
        ("Astrid", "Wisp, hello"),
        ("Bryn", "Wisp, and me"),
        ("Tomas", "Wisp, just me"),
    ]
    assert len(llm.requests) == len(inn.tavern.sent) == 3
    assert home.rows("SELECT count(DISTINCT speaker) FROM turns") == [(3,)]
    assert home.rows("SELECT * FROM erasures") == []


async def test_a_proxys_account_keeps_its_second_take_and_its_opt_out(
    pluralkit, bot, home, inn, discord
):
    await (await inn.tavern.say(inn.ingrid, "a: Wisp, hello")).delete()
    await pluralkit.say("Astrid", "Wisp, hello")
    await quiet(bot, discord)
    assert "Only someone" in (await inn.tavern.command(inn.tomas, "undo")).content
    assert (await inn.tavern.command(inn.ingrid, "undo")).content == "Taken back."

    await inn.tavern.command(inn.ingrid, "voice-opt-out")
    note = {"files": {"voice-message.ogg": b"OggS"}, "voice_note_s": 2}
    await (await inn.tavern.say(inn.ingrid, "", **note)).delete()
    await pluralkit.say("Astrid", "", **note)
    await quiet(bot, discord)
    assert said(home)[-1][1].endswith("they have asked not to be heard]")


async def test_a_proxys_quote_is_a_reply_and_is_not_stored(pluralkit, bot, home, inn, discord):
    await pluralkit.say("Astrid", "Wisp?")
    reply = await inn.tavern.next_message()
    link = f"https://discord.com/channels/{inn.server.id}/{inn.tavern.id}/{reply.id}"
    embed = {"type": "rich", "description": f"**[Reply to:]({link})** {reply.content}"}
    await quiet(bot, discord)
    await pluralkit.say("Astrid", "good", embeds=[embed])
    await quiet(bot, discord)
    await pluralkit.say("Astrid", f"> [Reply to]({link}): @Familiar\n> {reply.content}\nfine")
    await quiet(bot, discord)

    assert home.rows("SELECT text, reason FROM turns WHERE speaker NOT NULL ORDER BY id")[1:] == [
        ("good", "replied to"),
        ("fine", "replied to"),
    ]
    assert home.rows("SELECT count(DISTINCT speaker) FROM turns") == [(1,)]


@pytest.mark.parametrize("is_quick", [True, False])
async def test_an_unknown_proxy_is_known_by_what_it_does(bot, home, inn, discord, llm, is_quick):
    hook = inn.tavern.add_webhook("Masks", discord.add_user("maskbot", bot=True))
    if is_quick:
        original, _ = await ask(bot, inn.tavern, inn.ingrid, "a: Wisp, hello")
    else:
        llm.script(Say("Hello to you, Ingrid.", hold=asyncio.Event()))
        original = await inn.tavern.say(inn.ingrid, "a: Wisp, hello")
        await until(lambda: llm.in_flight)
    await hook.say("Astrid", "Wisp, hello")
    await original.delete()
    await quiet(bot, discord)

    assert said(home) == [("Astrid", "Wisp, hello")]
    assert [each.content for each in inn.tavern.sent] == ["The lamp is lit."]


async def test_other_webhooks_are_bots_and_its_own_are_itself(bot, home, inn, discord, clock):
    await inn.tavern.add_webhook("Builds", inn.keeper).say("CI", "Wisp passed")
    await inn.tavern.say(inn.ingrid, "say: ahoy")
    await settled(discord)
    await inn.tavern.add_webhook("Echo", discord.add_user("echo", bot=True)).say("Polly", "ahoy")
    await clock.pass_wait_of(DELETION_S)
    cast = await inn.tavern.add_webhook("Cast", discord.bot).say("Bram", "Wisp is my friend")
    await cast.edit("Wisp is no friend")
    await inn.tavern.say(inn.tomas, "really?", reply_to=cast)
    await quiet(bot, discord)

    assert home.rows("SELECT text, reason FROM turns WHERE text != 'say: ahoy' ORDER BY id")[
        :-1
    ] == [
        ("Wisp passed", "sent by a bot"),
        ("ahoy", "sent by a bot"),
        ("really?", "replied to"),
    ]


async def test_a_proxy_goes_with_its_account_and_passes_for_no_other(pluralkit, home, inn, discord):
    home.write("facts.txt", f"$use keeper, {inn.ingrid.id}")
    async with home.running() as bot:
        await discord.wait_for_commands()
        for person, words in ((inn.ingrid, "Wisp, hello"), (inn.tomas, "Wisp, it is I")):
            await (await inn.tavern.say(person, f"k: {words}")).delete()
            await pluralkit.say("keeper", words)
            await quiet(bot, discord)
        assert len(inn.tavern.sent) == 1

        outcome = await (await inn.tavern.command(inn.ingrid, "forget-me")).press("Forget me")
        await discord.until(lambda: "Erased 1 message" in outcome.content)

    assert home.turns() == [("Wisp, it is I", "heard")]
