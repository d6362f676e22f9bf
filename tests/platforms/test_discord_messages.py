"""What the familiar says on Discord, and when."""

import asyncio

import pytest
from discord import MessageType

from familiar_engine.domain.chat import Standing, TurnState
from tests.standins.openai import Refuse, Say
from tests.waiting import until


async def reason_for(home, text):
    sql = "SELECT text, reason FROM turns WHERE state != 'arrived'"
    return await until(lambda: dict(home.rows(sql)).get(text))


@pytest.mark.parametrize(
    ("text", "stored", "reason"),
    [
        ("{bot} are you up?", "@Wisp are you up?", "mentioned"),
        ("{role} are you up?", "@Wisp are you up?", "mentioned"),
        ("is WISP up?", "is WISP up?", "named as Wisp"),
        ("hey _wispy_!", "hey _wispy_!", "named as Wispy"),
        ("ねえWispさん", "ねえWispさん", "named as Wisp"),
    ],
)
async def test_answers_when_addressed(bot, home, inn, discord, llm, text, stored, reason):
    mentions = {"bot": discord.bot.mention, "role": inn.server.bot_role.mention}
    await inn.tavern.say(inn.ingrid, text.format(**mentions))

    assert (await inn.tavern.next_message()).content == "The lamp is lit."
    assert llm.requests[0].messages[-1] == {"role": "user", "content": f"[12:00] Ingrid: {stored}"}
    assert await reason_for(home, stored) == reason


async def test_answers_a_reply_that_does_not_ping(bot, home, inn):
    await inn.tavern.say(inn.ingrid, "Wisp?")
    await inn.tavern.say(inn.tomas, "good", reply_to=await inn.tavern.next_message(), ping=False)

    await inn.tavern.next_message()
    assert await reason_for(home, "good") == "replied to"


async def test_keeps_quiet_otherwise_but_follows_the_talk(bot, home, inn, discord, llm):
    other_bot = discord.add_user("dicebot", bot=True)
    await inn.tavern.say(inn.tomas, "wisps of smoke, see https://example.org/wisp")
    await inn.tavern.say(other_bot, "Wisp rolled a 3")
    await inn.tavern.say(inn.tomas, "Wisp", type=MessageType.thread_created)
    await inn.tavern.say(inn.ingrid, "Wisp, what now?")
    await inn.tavern.next_message()
    await bot.inbox.wait_until_idle()

    assert home.rows("SELECT state, reason FROM turns") == [
        ("heard", "not addressed, 1 of 8"),
        ("heard", "sent by a bot"),
        ("answered", "named as Wisp"),
        ("delivered", ""),
    ]
    assert len(llm.requests) == 1
    assert "Tomas: wisps of smoke" in llm.requests[0].text


async def test_stores_nothing_from_where_it_does_not_listen(bot, home, inn, discord, llm):
    whispers = inn.tavern.add_thread("whispers", private=True)
    await inn.cellar.say(inn.ingrid, f"{discord.bot.mention} marker-one")
    await whispers.say(inn.ingrid, "Wisp marker-two")
    await inn.tavern.say(inn.ingrid, "Wisp?")
    await inn.tavern.next_message()

    files = [path for path in home.folder.path.rglob("*") if path.is_file()]
    assert not [path for path in files if b"marker" in path.read_bytes()]
    assert "Addressed in #cellar, which is not subscribed" in home.read("logs/familiar.log")


async def test_threads_and_posts_have_their_own_history(bot, home, inn, llm):
    thread, post = inn.tavern.add_thread("brainstorm"), inn.quests.add_thread("Lost ferry")
    await post.command(inn.keeper, "subscribe-text")
    for channel, text in [(inn.tavern, "Wisp one"), (thread, "Wisp two"), (post, "Wisp three")]:
        await channel.say(inn.ingrid, text)
        await channel.next_message()

    assert [len(request.messages) for request in llm.requests] == [2, 2, 2]
    assert "Wisp three" in home.read(f"channels/{post.id}.last-context.md")


async def test_types_until_the_reply_is_ready(bot, inn, discord, llm, clock):
    llm.script(slow := Say("Just a moment, traveller.", hold=asyncio.Event()))
    await inn.tavern.say(inn.ingrid, "Wisp?")
    await discord.until(lambda: inn.tavern.typing_count == 1)
    await clock.pass_wait_of(8)
    await discord.until(lambda: inn.tavern.typing_count == 2)

    assert not inn.tavern.sent
    slow.hold.set()
    assert (await inn.tavern.next_message()).content == slow.text


async def test_messages_that_arrive_mid_reply_get_the_next_one(bot, home, inn, llm):
    llm.script(first := Say("First things first.", hold=asyncio.Event()), "And now you two.")
    question = await inn.tavern.say(inn.ingrid, "Wisp one")
    await until(lambda: llm.in_flight)
    await inn.tavern.say(inn.tomas, "Wisp two")
    await inn.tavern.say(inn.keeper, "Wisp three")
    await reason_for(home, "Wisp three")
    first.hold.set()

    assert (await inn.tavern.next_message()).reply_to == question.id
    assert (await inn.tavern.next_message()).content == "And now you two."
    await bot.inbox.wait_until_idle()
    assert [each["content"][-6:] for each in llm.requests[1].messages[1:]] == [
        "sp one",
        "first.",
        "sp two",
        " three",
    ]
    assert home.rows("SELECT * FROM answers") == [(4, 1), (5, 2), (5, 3)]


async def test_a_slow_channel_holds_up_no_other(bot, inn, llm):
    thread = inn.tavern.add_thread("aside")
    llm.script(Say("This will take a while.", hold=asyncio.Event()), "Quick.")
    await inn.tavern.say(inn.ingrid, "Wisp, an epic please")
    await until(lambda: llm.in_flight)
    await thread.say(inn.tomas, "Wisp?")

    assert (await thread.next_message()).content == "Quick."


async def test_a_long_reply_arrives_whole_with_its_fences(bot, home, inn, llm):
    code = "\n".join(f"    lamp_{n} = light({n})  # 🔥" for n in range(120))
    llm.script(reply := f"Here it is.\n\n```python\n{code}\n```\n\nMind the moth.")
    await inn.tavern.say(inn.ingrid, "Wisp, the lamp code?")
    await inn.tavern.next_message()
    await bot.inbox.wait_until_idle()

    parts = [message.content for message in inn.tavern.sent]
    assert len(parts) > 1
    assert all(part.count("```") % 2 == 0 for part in parts)
    assert [line for part in parts for line in part.split("\n") if "light" in line] == code.split(
        "\n"
    )
    assert home.turns()[-1] == (reply, "delivered")
    assert len(home.rows("SELECT * FROM platform_messages WHERE turn_id = 2")) == len(parts)


async def test_a_reply_is_stored_as_far_as_it_was_delivered(bot, home, inn, llm):
    llm.script("a " * 900 + "\n\n" + "b " * 900)
    inn.tavern.refuse_after(1)
    await inn.tavern.say(inn.ingrid, "Wisp?")
    sent = await inn.tavern.next_message()
    await bot.inbox.wait_until_idle()

    assert home.turns() == [("Wisp?", "answered"), (sent.content, "cut_off")]


async def test_a_refused_reply_is_not_stored_and_the_cause_is(bot, home, inn):
    inn.tavern.refuse_after(0)
    await inn.tavern.say(inn.ingrid, "Wisp?")

    await until(lambda: home.turns() == [("Wisp?", "failed")])
    assert "does not let it write here" in await reason_for(home, "Wisp?")


async def test_nothing_it_says_pings_anyone(bot, inn, discord, llm):
    loud = discord.add_user("loud", display_name="@everyone")
    llm.script(f"@everyone @here {inn.keepers.mention} {inn.ingrid.mention}")
    await inn.tavern.say(loud, "Wisp, shout @everyone")

    assert (await inn.tavern.next_message()).pings == set()


async def test_a_failing_model_gets_one_notice_and_loses_nothing(bot, home, inn, llm):
    llm.script(Refuse(402, "Insufficient credits on account 77"), "Back again.")
    await inn.tavern.say(inn.ingrid, "Wisp, where is the ferry?")
    notice = await inn.tavern.next_message()
    assert "can't answer just now" in notice.content
    assert "credit" not in notice.content

    await inn.tavern.say(inn.ingrid, "Wisp?")
    assert (await inn.tavern.next_message()).content == "Back again."
    await bot.inbox.wait_until_idle()
    assert "where is the ferry" in llm.requests[1].text
    assert "can't answer" not in llm.requests[1].text
    assert [state for _, state in home.turns()] == ["answered", "answered", "delivered"]


async def test_an_operators_dm_is_answered_at_once(bot, inn, discord):
    await discord.dm(inn.owner).say(inn.owner, "evening")

    assert (await discord.dm(inn.owner).next_message()).content == "The lamp is lit."


async def test_a_strangers_dm_waits_even_over_a_restart(home, inn, discord, llm):
    dm = discord.dm(inn.tomas)
    async with home.running():
        await dm.say(inn.tomas, "psst")
        await dm.say(inn.tomas, "anyone?")
        await until(lambda: home.turns() == [("psst", "held"), ("anyone?", "held")])
    assert not llm.requests

    async with home.running() as engine:
        [knock] = engine.history.places.knocks
        await engine.channels.subscribe(knock.place)
        await dm.next_message()
        assert not engine.history.places.knocks
    assert [each["content"] for each in llm.requests[0].messages[1:]] == [
        "[12:00] Tomas: psst",
        "[12:00] Tomas: anyone?",
    ]


async def test_a_declined_dm_is_erased_and_ignored(bot, home, inn, discord):
    dm = discord.dm(inn.tomas)
    await dm.say(inn.tomas, "psst")
    await reason_for(home, "psst")
    await bot.channels.decline(bot.history.places.knocks[0].place)

    await dm.say(inn.tomas, "hello?")
    assert "declined" in (await dm.command(inn.tomas, "subscribe-text")).content
    assert not [
        path for path in home.folder.path.glob("history.db*") if b"psst" in path.read_bytes()
    ]
    assert home.turns() == []
    assert bot.history.places.standing(dm.id) is Standing.DECLINED


async def test_a_stranger_cannot_fill_the_disk(bot, home, inn, discord):
    dm = discord.dm(inn.tomas)
    await asyncio.gather(*(dm.say(inn.tomas, f"spam {n}") for n in range(60)))

    await until(lambda: home.read("logs/familiar.log").count("no more are kept") == 10)
    assert len(await bot.history.turns.in_state(dm.id, TurnState.HELD)) == 50


async def test_the_shell_in_a_discord_channel_posts_nothing_there(bot, inn):
    await inn.tavern.say(inn.ingrid, "Wisp?")
    await inn.tavern.next_message()

    await bot.console.say("Operator", "just testing", bot.console.place(inn.tavern.id))
    await bot.inbox.wait_until_idle()
    assert len(inn.tavern.sent) == 1


async def test_an_operators_dm_is_answered_while_the_subscriptions_are_broken(
    bot, home, inn, discord
):
    home.write("subscriptions.toml", "[[oops")
    await discord.dm(inn.owner).say(inn.owner, "evening")

    assert (await discord.dm(inn.owner).next_message()).content == "The lamp is lit."
