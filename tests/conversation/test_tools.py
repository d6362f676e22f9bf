"""Tools, through real litellm."""

import re

import pytest

from familiar_engine.domain.chat import CONSOLE, Author, Message, Place, PlaceKind
from tests.home import say
from tests.standins.openai import Say, calling
from tests.voice.room import INGRID, Room
from tests.waiting import until


async def test_words_then_a_call_then_its_result(engine, home, llm):
    llm.script(calling("roll_dice", "Rolling.", dice="3d1+2"), lambda asked: asked.results[0])
    await say(engine, "roll for me")

    assert re.fullmatch(r"Rolling\.\n\n.*\b5\b.*", home.turns()[-1][0])
    asked, _ = await engine.history.turns.latest(CONSOLE.id, 2)
    assert engine.asides.of(asked)[0].startswith('roll_dice {"dice": "3d1+2"} → ')
    assert "[calls roll_dice" in home.read("channels/0.last-context.md")


async def test_errors_go_back_to_the_model(engine, home, llm):
    calls = (("fly", "{}"), ("roll_dice", '{"dice": '), ("remember", "{}"))
    llm.script(Say("", calls=(*calls, ("roll_dice", '{"dice": "9999999d6"}'))), "Oops.")
    await say(engine, "do things")

    unknown, malformed, missing, refused = llm.requests[-1].results
    assert "no such tool" in unknown
    assert "Invalid JSON" in malformed
    assert missing == "Error: text: Field required"
    assert refused.startswith("Error: ")
    assert home.turns()[-1] == ("Oops.", "delivered")


async def test_rounds_are_bounded(engine, home, llm):
    await engine.change_settings({"tools.max_rounds": 2})
    llm.default = calling("roll_dice", "Again.", dice="d6")
    await say(engine, "roll")

    assert [each.body.get("tool_choice") for each in llm.requests] == [None, None, "none"]
    assert len(llm.requests[-1].results) == 2


async def test_a_model_without_tools_still_converses_and_is_not_offered_them_again(
    engine, home, llm
):
    llm.takes_tools = False
    await say(engine, "one")
    await say(engine, "two")

    assert [bool(each.tools) for each in llm.requests] == [True, False, False]
    assert home.turns()[-1] == ("The lamp is lit.", "delivered")


async def test_it_remembers_and_searches(engine, home, llm):
    fact = "Ingrid keeps bees on the roof."
    noting = calling("remember", text=fact, about="ingrid")
    llm.script(noting, noting, "Noted.", calling("search_memory", query="bees"), "Bees!")
    await say(engine, "note that down")
    await say(engine, "what was it?", "Tomas")

    rows = home.rows("SELECT subject, text, written_by FROM memories")
    assert rows == [("people/console-ingrid", fact, "tool")]
    assert fact in llm.requests[-1].results[0]


async def test_a_namesake_from_another_audience_is_not_who_is_meant(engine, home, llm):
    ann = Author("discord", "7", "ann_at_night", "Ann")
    await engine.inbox.receive(
        Message(Place(7, PlaceKind.DM, "ann"), ann, "hi", engine.clock.now())
    )
    llm.script(calling("remember", text="Her sister Ann keeps bees.", about="Ann"), "Noted.")
    await say(engine, "my sister Ann keeps bees")
    await say(engine, "does Ann keep bees?")

    assert "Her sister Ann keeps bees." in llm.requests[-1].text
    assert "ann_at_night" not in llm.requests[-1].text
    assert home.rows("SELECT subject FROM memories") == [("topics/notes",)]


async def test_a_check_is_not_rolled_without_its_modifier(engine, llm):
    llm.script(calling("roll_dice", dice="1d1+5>=6"), calling("roll_dice", dice="1d1+5"), "Six.")
    await say(engine, "roll for it")

    refusal, total = llm.requests[-1].results
    assert refusal.startswith("Error: a comparison counts single dice")
    assert total == "1d1+5: [1] = 6"


async def test_a_reaction_may_be_the_whole_answer(bot, home, inn, llm):
    llm.script(calling("react", emoji="../x"), calling("react", emoji="🔥"), "")
    message = await inn.tavern.say(inn.ingrid, "Wisp, I won!")
    await until(lambda: home.rows("SELECT 1 FROM turns WHERE reason = 'acted without a word'"))

    assert (list(message.reactions), inn.tavern.sent) == (["🔥"], [])


@pytest.mark.parametrize(
    ("words", "opening"), [("I will roll.", "I will roll."), ("", "Let me see.")]
)
async def test_in_a_call_words_come_before_tools(
    home, llm, deepgram, cartesia, phrasebook, words, opening
):
    llm.script(calling("remember", words, text="The road is shut."), "It is noted.")
    async with home.running() as engine:
        await engine.calls.begin(room := Room(engine, phrasebook, [INGRID]))
        await room.say(INGRID, "Is the north road open?")
        await room.listen_to_the_end()

    assert " ".join(cartesia.texts).split() == f"{opening} It is noted.".split()
    assert "before you call any tool" in llm.requests[0].messages[-1]["content"]
    assert home.rows("SELECT turn_id FROM memory_sources") == [(1,)]
