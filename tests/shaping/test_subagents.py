"""A subagent has its own prompt, tools and turn limit, and spends the familiar's money."""

import pytest

from familiar_engine.config.layers import read_settings
from familiar_engine.domain.errors import FileError
from tests.home import say
from tests.rhythm.days import configure, held
from tests.standins.openai import KEY, Refuse, Say, calling

SCOUT = """
[subagents.Dice-Master]
description = "Rolls for others."
system_prompt = "You roll dice."
tools = ["roll_dice", "delegate"]
max_turns = 3
"""
HANDING_OVER = calling("delegate", to="Dice-Master", task="Roll for Ingrid.")


async def test_it_works_apart_and_reports_back(home, llm):
    configure(home, SCOUT)
    llm.script(HANDING_OVER, calling("roll_dice", dice="3d1"), f"She got 3. {KEY}", "Three!")
    async with home.running() as engine:
        await say(engine, "My name for the boat is Heron. Roll for me.")

    asking, first, second, last = llm.requests
    assert "dice_master: Rolls for others." in str(asking.body["tools"])
    assert (first.text, first.tools) == ("You roll dice.\nRoll for Ingrid.", ["roll_dice"])
    assert "3" in second.results[0]
    assert last.results[0].startswith("She got 3.")
    assert KEY not in last.text
    assert home.turns()[-1] == ("Three!", "delivered")
    assert home.rows("SELECT count(*), round(sum(cost_usd), 4) FROM calls") == [(4, 0.0048)]


async def test_it_is_held_to_its_tools_and_turns_and_a_reply_to_three_tasks(home, llm):
    configure(home, SCOUT)
    stubborn = [calling("remember", text="I rule."), HANDING_OVER, calling("roll_dice", dice="d6")]
    llm.script(Say("", calls=HANDING_OVER.calls * 4), *stubborn, "b", Refuse(401, "acct-77"))
    async with home.running() as engine:
        await say(engine, "Roll")

    assert all("no such tool" in each for each in llm.requests[3].results)
    assert llm.requests[3].body["tool_choice"] == "none"
    assert llm.requests[-1].results == [
        "It finished without a report.",
        "b",
        "Error: its model failed. The operator can see why",
        "Error: you may hand over 3 tasks for one reply",
    ]
    assert home.rows("SELECT * FROM memories") == []


async def test_it_stops_at_the_cap(home, llm):
    configure(home, f"spend.cap = 0.002\n{SCOUT}")
    llm.script(HANDING_OVER, calling("roll_dice", dice="d6"))
    async with home.running() as engine:
        await say(engine, "Roll")

    assert len(llm.requests) == 2
    assert held(home) == [("Roll", "at the spend cap")]


async def test_with_none_defined_no_tool_is_offered(engine, llm):
    await say(engine, "Hello")

    assert "delegate" not in llm.requests[0].tools


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("max_turns", "max_turn", "subagents.dice_master.max_turn: .*did you mean max_turns"),
        ("= 3", "= 0", "subagents.dice_master.max_turns: use a whole number from 1 to 20"),
        ("system_prompt", "#", "subagents.dice_master.system_prompt: is missing"),
        (".Dice-Master", "", r"under a heading \[subagents.NAME\]"),
        ("Dice-Master", '"dice master"', "subagents: name each with one short word"),
    ],
)
def test_a_mistake_in_its_table_is_named(bare_home, old, new, complaint):
    bare_home.write("character.toml", SCOUT.replace(old, new))

    with pytest.raises(FileError, match=complaint):
        read_settings(bare_home.folder)
