"""Discord's permissions, edits and deletions, and what people can ask about themselves."""

import asyncio

import pytest

from familiar_engine.domain.chat import Room
from familiar_engine.domain.memory import Span, Summary
from tests.memory.overheard import note, shown, write
from tests.memory.test_erasure import holders, learn, texts
from tests.standins.openai import KEY, Hang
from tests.waiting import until

SECRET = "Wisp, my code is zq7731x"


async def ask(bot, channel, person, text="Wisp?"):
    message = await channel.say(person, text)
    reply = await channel.next_message()
    await bot.inbox.wait_until_idle()
    return message, reply


async def settled(discord):
    """Returns once the bot has dealt with every event so far."""
    await discord.delivered()
    await until(lambda: not any("discord.py: on_" in t.get_name() for t in asyncio.all_tasks()))


def feeds(bot, source, target):
    return bot.audiences.of(Room(target.id)).may_know([Room(source.id)])


@pytest.fixture
async def both(home, inn):
    """The bot, having talked in #tavern and in #cellar."""
    home.subscribe(inn.cellar)
    async with home.running() as bot:
        await ask(bot, inn.tavern, inn.ingrid)
        await ask(bot, inn.cellar, inn.keeper, SECRET)
        yield bot


async def test_the_next_prompt_follows_a_change_of_permissions(both, inn, llm):
    await learn(both, f"people/discord-{inn.keeper.id}", "Has the code zq7731x.", [SECRET])
    await ask(both, inn.tavern, inn.keeper)
    assert "zq7731x" in llm.requests[-1].text

    await asyncio.gather(inn.cellar.keep_to(inn.keepers), ask(both, inn.tavern, inn.keeper))

    assert "zq7731x" not in llm.requests[-1].text
    assert feeds(both, inn.tavern, inn.cellar)


async def test_roles_members_history_and_age_all_count(both, inn, discord):
    async def cellar_feeds_tavern():
        await settled(discord)
        return feeds(both, inn.cellar, inn.tavern)

    await inn.cellar.set_permissions(inn.tomas, view_channel=False)
    assert not await cellar_feeds_tavern()
    await inn.cellar.set_permissions(inn.tomas, view_channel=None)
    await inn.tavern.set_permissions(inn.server.everyone_role, read_message_history=True)
    assert await cellar_feeds_tavern()
    await inn.server.edit_role(inn.server.everyone_role, read_message_history=False)
    assert not await cellar_feeds_tavern()
    await inn.server.edit_role(inn.server.everyone_role, read_message_history=True)
    assert await cellar_feeds_tavern()
    await inn.cellar.restrict_by_age()
    assert not await cellar_feeds_tavern()


async def test_an_archived_thread_follows_a_change_made_while_offline(home, inn):
    home.subscribe(inn.cellar)
    thread = inn.cellar.add_thread("aside")
    async with home.running() as bot:
        await ask(bot, thread, inn.keeper, SECRET)
        await ask(bot, inn.tavern, inn.ingrid)
        assert feeds(bot, thread, inn.tavern)
    await thread.archive()
    await inn.cellar.keep_to(inn.keepers)

    async with home.running() as bot:
        assert not feeds(bot, thread, inn.tavern)
        assert feeds(bot, inn.tavern, thread)


async def test_a_hidden_channel_and_a_server_that_was_left_keep_to_themselves(both, inn, discord):
    known = both.history.places.known
    await inn.cellar.set_bot_permissions(view_channel=False)
    await settled(discord)
    assert (known[inn.cellar.id].readers, bool(known[inn.tavern.id].readers)) == (None, True)

    await inn.server.kick_bot()
    await settled(discord)
    assert known[inn.tavern.id].readers is None


async def test_a_commands_channel_never_widens_a_place(both, inn, discord):
    await inn.cellar.keep_to(inn.keepers)
    await settled(discord)
    both.discord._client.get_guild(inn.server.id)._channels.pop(inn.cellar.id)

    await inn.cellar.command(inn.keeper, "subscribe-text")

    assert not feeds(both, inn.cellar, inn.tavern)


async def test_an_edit_reaches_everywhere(bot, home, inn, llm, discord):
    llm.script("So your code is zq7731x. Noted.")
    message, _ = await ask(bot, inn.tavern, inn.ingrid, SECRET)
    await learn(bot, "topics/codes", "Someone has a code.", [SECRET])
    await bot.mind.recall.catch_up()

    await message.edit(f"Wisp, my code is {KEY}")
    await settled(discord)

    edited, reply = texts(home, "turns")
    assert edited.startswith("Wisp, my code is ")
    assert reply == "So your code is […]. Noted."
    assert texts(home, "memories") == holders(home, "zq7731x") == holders(home, KEY) == []


async def test_mending_a_typo_costs_no_older_summary_and_no_other_memory(
    bot, home, inn, llm, discord
):
    await ask(bot, inn.tavern, inn.tomas, "Wisp, I row")
    message, _ = await ask(bot, inn.tavern, inn.ingrid, "Wisp, I slai")
    await write(bot, llm, note("Both like boats.", person="", topic="boats", turns=[1, 3]))
    for span, text, last in ((Span.EARLIER, "Months of talk.", 2), (Span.LATELY, "Boats.", 4)):
        summary = Summary(Room(inn.tavern.id), span, text, last, bot.clock.now())
        await bot.history.summaries.put(summary)

    await message.edit("Wisp, I sail")
    await settled(discord)

    assert (texts(home, "summaries"), texts(home, "memories")) == (["Months of talk."], [])
    await write(bot, llm)
    assert shown(llm).endswith("[1] Tomas: Wisp, I row\n[2] Ingrid: Wisp, I sail")


async def test_a_preview_or_an_unknown_message_changes_nothing(bot, home, inn, discord):
    message, _ = await ask(bot, inn.tavern, inn.ingrid, SECRET)
    await learn(bot, "topics/codes", "Someone has a code.", [SECRET])

    await message.unfurl("A page")
    unheard = await inn.cellar.say(inn.tomas, "hello")
    await unheard.edit("hullo")
    await unheard.delete()
    await settled(discord)

    assert len(texts(home, "memories")) == 1
    assert await bot.last_context.file(inn.tavern.id)
    assert home.rows("SELECT * FROM erasures") == []


async def test_a_deleted_message_goes_with_its_reply(bot, home, inn, discord):
    message, _ = await ask(bot, inn.tavern, inn.ingrid, SECRET)
    await ask(bot, inn.tavern, inn.tomas)
    await learn(bot, f"people/discord-{inn.ingrid.id}", "Has the code zq7731x.", [SECRET])
    await bot.mind.recall.catch_up()

    await message.delete()
    await settled(discord)

    assert texts(home, "turns") == ["Wisp?", "The lamp is lit."]
    assert holders(home, "zq7731x") == []
    past = await bot.mind.erasure.past()
    assert past.cover(None, inn.tavern.id, str(message.id), bot.clock.now())


async def test_deleting_part_of_a_long_reply_erases_the_reply(bot, home, inn, llm, discord):
    llm.script("It is zq7731x. " + " ".join(f"Mile {number}." for number in range(300)))
    await ask(bot, inn.tavern, inn.ingrid)

    await inn.tavern.sent[1].delete()
    await settled(discord)

    assert texts(home, "turns") == ["Wisp?"]
    assert holders(home, "zq7731x") == []


async def test_a_message_its_edit_and_its_deletion_back_to_back(bot, home, inn, discord):
    async def then(change):
        change(list(inn.tavern.messages.values())[-1])

    await asyncio.gather(
        inn.tavern.say(inn.ingrid, "first try"),
        then(lambda message: message.revise("second try")),
        then(lambda message: message.revise("third try")),
        inn.tavern.say(inn.ingrid, "zq7731x"),
        then(lambda message: message.revise("zq7731x, rather")),
        then(lambda message: message.remove()),
    )
    await settled(discord)

    assert texts(home, "turns") == ["third try"]
    assert holders(home, "zq7731x") == []


async def test_a_message_deleted_while_being_answered_gets_no_reply(bot, home, inn, llm, discord):
    llm.script(Hang())
    message = await inn.tavern.say(inn.ingrid, SECRET)
    await until(lambda: llm.in_flight)

    await message.delete()
    await settled(discord)
    await bot.inbox.wait_until_idle()

    assert inn.tavern.sent == home.turns() == holders(home, "zq7731x") == []


async def test_a_reply_stopped_on_its_way_is_not_sent_twice(bot, home, inn, discord):
    send, on_its_way, arrive = bot.discord.outlet.send, asyncio.Event(), asyncio.Event()

    async def slowly(*arguments):
        message_id = await send(*arguments)
        on_its_way.set()
        await arrive.wait()
        return message_id

    bot.discord.outlet.send = slowly
    await inn.tavern.say(inn.ingrid, "Wisp?")
    await on_its_way.wait()
    asyncio.get_running_loop().call_soon(arrive.set)
    async with bot.inbox.floor.paused([inn.tavern.id]):
        pass
    await bot.inbox.wait_until_idle()

    assert len(inn.tavern.sent) == 1
    assert texts(home, "turns") == ["Wisp?", "The lamp is lit."]


async def test_a_purge_and_a_deleted_channel_with_its_threads(both, home, inn, discord):
    spam = [await inn.tavern.say(inn.tomas, f"spam {number}") for number in range(3)]
    thread = inn.cellar.add_thread("about zq7731x")
    await ask(both, thread, inn.keeper, "Wisp, in here")
    await thread.archive()

    await inn.tavern.purge(*spam[:2])
    await inn.cellar.delete()
    await settled(discord)

    assert texts(home, "turns") == ["Wisp?", "The lamp is lit.", "spam 2"]
    assert holders(home, "zq7731x") == []
    assert both.history.places.known[thread.id].readers is None


async def test_forget_me_asks_first_and_keeps_the_opt_out(bot, home, inn, discord):
    dm = discord.dm(inn.ingrid)
    await ask(bot, inn.tavern, inn.ingrid, SECRET)
    await dm.say(inn.ingrid, "psst, zq7731x")
    await settled(discord)
    await bot.channels.set_mode(bot.history.places.known[dm.id], "full_rp")
    await dm.command(inn.ingrid, "voice-opt-out")

    cancelled = await (await inn.tavern.command(inn.ingrid, "forget-me")).press("Cancel")
    assert (cancelled.content, len(home.turns())) == ("Nothing was erased.", 3)
    answer = await (await dm.command(inn.ingrid, "forget-me")).press("Forget me")
    await until(lambda: "Erased 2 messages, 1 reply" in answer.content)

    assert (answer.ephemeral, answer.buttons) == (True, {})
    assert holders(home, "zq7731x") == holders(home, "ingrid") == []
    assert home.rows("SELECT speaker FROM unheard") == [(f"discord-{inn.ingrid.id}",)]
    assert bot.history.places.knocks == []


async def test_memory_shows_nothing_said_where_the_caller_could_not_read(both, inn, discord):
    await inn.cellar.keep_to(inn.keepers)
    subject, dm = f"people/discord-{inn.ingrid.id}", discord.dm(inn.ingrid)
    await ask(both, inn.tavern, inn.tomas, "Wisp, she rows")
    await learn(both, subject, "Asks things of @everyone.", ["Wisp?"])
    await learn(both, subject, "Rows.", ["Wisp, she rows"])
    await learn(both, subject, "Is suspected.", [SECRET])
    await learn(both, subject, "Is suspected still.", ["Wisp?"], [Room(inn.cellar.id)])
    await learn(both, f"people/discord-{inn.tomas.id}", "Gossips.", ["Wisp, she rows"])

    here, alone = [await each.command(inn.ingrid, "memory") for each in (inn.tavern, dm)]

    assert here.content.splitlines()[1:] == [
        "- Asks things of @everyone. (2025-06-01)",
        "- Rows. (2025-06-01)",
    ]
    assert alone.content.splitlines()[1:] == ["- Asks things of @everyone. (2025-06-01)"]
    assert (here.ephemeral, here.pings) == (True, set())
    assert "no memories" in (await inn.tavern.command(inn.keeper, "memory")).content

    await learn(both, subject, "Talks on. " * 200, ["Wisp?"])
    assert b"- Rows." in (await inn.tavern.command(inn.ingrid, "memory")).files["memory.txt"]


async def test_the_live_pane_shows_edits_and_drops_what_was_erased(home, inn):
    async with home.panel() as operator:
        message = await inn.tavern.say(inn.ingrid, "first try")
        await inn.tavern.say(inn.tomas, "still here")
        await operator.press("escape", "down")
        await operator.sees("first try")

        await message.edit("second try")
        await operator.sees("second try")
        await message.delete()
        await operator.no_longer_sees("second try")
        await operator.sees("still here")
        await settled(inn.server.discord)
