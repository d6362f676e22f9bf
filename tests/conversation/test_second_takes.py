"""/regenerate, /undo and /new-scene."""

import asyncio

from tests.home import say
from tests.standins.openai import Refuse, Say, calling
from tests.waiting import until


async def ask(bot, inn, text):
    await inn.tavern.say(inn.ingrid, text)
    message = await inn.tavern.next_message()
    await bot.inbox.wait_until_idle()
    return message


async def test_only_the_second_take_is_seen_or_known(bot, home, inn, llm):
    llm.script(calling("remember", text="The ferry sank."), "It sank.", "It is late.")
    first = await ask(bot, inn, "Wisp, the ferry?")
    assert "Only someone" in (await inn.tavern.command(inn.tomas, "regenerate")).content

    await inn.tavern.command(inn.ingrid, "regenerate")
    assert (await inn.tavern.next_message()).content == "It is late."
    await ask(bot, inn, "Wisp, and the ferry now?")

    assert first.id not in inn.tavern.messages
    assert "It is late." in llm.requests[-1].text
    assert "sank" not in llm.requests[-1].text + llm.requests[-2].text
    assert home.rows("SELECT count(*) FROM memories WHERE retired_at IS NULL") == [(0,)]


async def test_there_is_no_second_take_where_it_no_longer_listens(bot, inn, llm):
    first = await ask(bot, inn, "Wisp, the ferry?")
    await inn.tavern.command(inn.keeper, "unsubscribe-text")
    answer = await inn.tavern.command(inn.ingrid, "regenerate")
    await bot.inbox.wait_until_idle()

    assert "I am not listening" in answer.content
    assert (len(llm.requests), first.id in inn.tavern.messages) == (1, True)
    assert (await inn.tavern.command(inn.ingrid, "undo")).content == "Taken back."


async def test_undo_goes_back_reply_by_reply(bot, home, inn, llm):
    await ask(bot, inn, "Wisp, one")
    await ask(bot, inn, "Wisp, two")
    answers = [(await inn.tavern.command(inn.keeper, "undo")).content for _ in range(3)]

    assert answers == ["Taken back.", "Taken back.", "There is no reply here to take back."]
    assert home.turns() == [("Wisp, one", "heard"), ("Wisp, two", "heard")]
    assert [message.content for message in inn.tavern.messages.values()] == [
        "Wisp, one",
        "Wisp, two",
    ]


async def test_a_failure_for_another_leaves_one_their_second_take(bot, home, inn, llm):
    llm.script("It is shut.", Refuse(402), "It is open.")
    first = await ask(bot, inn, "Wisp, the road?")
    await inn.tavern.say(inn.tomas, "Wisp, the ferry?")
    await until(lambda: home.turns()[-1] == ("Wisp, the ferry?", "failed"))

    await inn.tavern.command(inn.ingrid, "regenerate")
    await bot.inbox.wait_until_idle()

    assert first.id not in inn.tavern.messages
    assert [text for text, _ in home.turns()[1:]] == ["Wisp, the ferry?", "It is open."]


async def test_what_failed_is_tried_again_though_it_came_during_the_last_reply(engine, home, llm):
    written = asyncio.Event()
    llm.script(Say("It is shut now.", hold=written), Refuse(402), "At dawn.")
    await engine.console.say("Ingrid", "The road?")
    await until(lambda: llm.requests)
    await engine.console.say("Tomas", "The ferry?")
    written.set()
    await engine.inbox.wait_until_idle()

    await engine.takes.regenerate(engine.console.place(0))
    await engine.inbox.wait_until_idle()

    assert [text for text, _ in home.turns()[2:]] == ["It is shut now.", "At dawn."]


async def remember(engine, llm, text, replaces=""):
    llm.script(calling("remember", text=text, about="Ingrid", replaces=replaces), "Noted.")
    await say(engine, "Mind this.")


def believed(home):
    return [text for (text,) in home.rows("SELECT text FROM memories WHERE retired_at IS NULL")]


async def test_a_correction_retires_only_the_note_that_it_quotes(engine, home, llm):
    await remember(engine, llm, "Likes tea.")
    await remember(engine, llm, "Her sister likes tea.")
    shown = "- (2025-06-01) About Ingrid: Her sister likes tea"
    await remember(engine, llm, "Her sister likes coffee.", replaces=shown)
    await remember(engine, llm, "Her aunt likes gin.", replaces="Her aunt dislikes tea.")

    assert believed(home) == ["Likes tea.", "Her sister likes coffee.", "Her aunt likes gin."]


async def test_undoing_one_correction_after_another_brings_back_the_first_note(engine, home, llm):
    notes = ["Lives in Oslo.", "Lives in Bergen.", "Lives in a cave."]
    for earlier, note in zip(["", *notes], notes, strict=False):
        await remember(engine, llm, note, replaces=earlier)

    for standing in (notes[1:2], notes[:1], []):
        await engine.takes.undo(engine.console.place(0))
        assert believed(home) == standing


async def test_a_new_scene_clears_the_window_and_keeps_the_memory(bot, home, inn, llm):
    await ask(bot, inn, "Wisp, the key is under the juniper")
    assert "Manage Channels" in (await inn.tavern.command(inn.ingrid, "new-scene")).content
    await inn.tavern.command(inn.keeper, "new-scene")
    await ask(bot, inn, "Wisp, what was under the juniper?")

    _, notes, _ = llm.requests[-1].messages
    assert "the key is under the juniper" in notes["content"]


async def test_in_the_panel(home, llm):
    llm.script(calling("roll_dice", dice="1d1"), "A one.", "A twenty.")
    async with home.panel() as operator:
        await say(operator.engine, "roll")
        await operator.sees("↳ roll_dice", "A one.")
        await operator.press("escape", "g", "y")
        await operator.sees("A twenty.")
        await operator.no_longer_sees("A one.")

        await operator.press("t")
        await operator.sees("Typing in console")
        await operator.press("tab")
        await operator.enter("12")
        await operator.no_longer_sees("Typing in console")
    assert "chars_per_second = 12" in home.read("channels/0.toml")
