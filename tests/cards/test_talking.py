"""A card at work: in the prompt, on Discord and in the picker."""

import asyncio

import pytest

from familiar_engine.cards.parcel import open_parcel
from familiar_engine.cards.plan import Plan
from familiar_engine.domain.chat import CONSOLE
from tests.cards.samples import card, entry, picture, png, text_chunk
from tests.home import say
from tests.waiting import until


@pytest.fixture
def become(home, saved):
    return lambda **changes: Plan(home.folder, open_parcel(saved(card(**changes)))).carry_out()


def prompt(llm):
    return [(each["role"], each["content"]) for each in llm.requests[-1].messages]


async def test_each_field_does_its_job(home, llm, become):
    def placed(position, **more):
        extensions = {"position": position, **more}
        return entry(["toll"], f"Lore {position} for {{{{user}}}}.", extensions=extensions)

    entries = [*map(placed, (0, 1, 2, 5, 6)), placed(4, depth=2, role=2)]
    become(nickname="Mart", character_book={"entries": entries}, scenario="Wet.{{// not this}}")
    async with home.running() as engine:
        await say(engine, "Evening.", "Ingrid")
        await say(engine, "What is the toll, {{char}}?", "Tomas")
        layers = (await engine.last_context.prompt(CONSOLE.id)).layers

    (_, system), _, deep, _, notes, depth_note, asked, last = prompt(llm)
    in_order = [
        "Lore 0 for Tomas.",
        "Play Mart straight. You are Mårten.",
        "Mart keeps the lock at Eel Weir. He distrusts Tomas.",
        "personality: gruff",
        "scenario: Wet.\n",
        "Lore 1",
        "Lore 5",
        "Tomas: Open up.\nMart: No.",
        "Tomas: Please?",
        "Lore 6",
    ]
    assert sorted(in_order, key=system.index) == in_order
    assert system.count("You are Mårten.") == 1
    assert (deep, depth_note) == (("assistant", "Lore 4 for Tomas."), ("user", "It is raining."))
    assert "Lore 2" in notes[1]
    assert asked[1].endswith("What is the toll, {{char}}?")
    assert last == ("system", "Stay gruff.")
    everything = str(prompt(llm))
    for never in ("cold model", "Odile", "waterways", "State your", "You again", "<START>"):
        assert never not in everything
    assert everything.count("Lore 1") == 1
    assert "“toll” → toll" in [item.origin for layer in layers for item in layer.items]


async def test_lore_waits_for_its_key_and_follows_edits(home, llm, become):
    become()
    async with home.running() as engine:
        await say(engine, "Does anything stick in frost?")
        assert "sluice" not in str(prompt(llm))

        home.write(
            "memory/lore/books/eel-weir/new.md", '+++\nkeys = ["frost"]\n+++\nOil the sluice.'
        )

        async def is_read():
            return len((await engine.files.lore()).entries) == 3

        await until(is_read)
        await say(engine, "In frost, I said.")

    assert "The sluice sticks in frost.\n\nOil the sluice." in prompt(llm)[0][1]


async def test_the_cast_shares_its_lore_and_nothing_else(home, inn, llm, become):
    become()
    home.write("entities/1-heron.txt", "is a heron")
    home.write("entities/1.toml", f'bindings = ["channel {inn.tavern.id}"]')
    async with home.running():
        await inn.tavern.say(inn.ingrid, "Heron, what is the toll?")
        await inn.tavern.next_message()

    assert "is a heron" in prompt(llm)[0][1]
    assert "The toll is two eels." in prompt(llm)[0][1]
    assert not [each for each in ("gruff", "Open up", "raining") if each in str(prompt(llm))]


async def test_greet(home, inn, llm, become):
    become(group_only_greetings=["All of you? @everyone"])
    async with home.running():
        assert "Manage Channels" in (await inn.tavern.command(inn.ingrid, "greet")).content
        assert "not listening" in (await inn.cellar.command(inn.keeper, "greet")).content
        assert "up to number 4" in (await inn.tavern.command(inn.keeper, "greet", number=5)).content

        await inn.tavern.command(inn.keeper, "greet", number=3, person=inn.ingrid)
        assert (await inn.tavern.next_message()).content == "Mind the step, Ingrid."

        chooser = await inn.tavern.command(inn.keeper, "greet")
        assert chooser.ephemeral
        assert chooser.content.endswith("1 of 4**\nState your business, Keeper.")
        await chooser.press("Previous")
        await chooser.press("Post this one")
        posted = await inn.tavern.next_message()
        assert (posted.content.startswith("All of you?"), posted.pings) == (True, set())
        assert not llm.requests

        await inn.tavern.say(inn.ingrid, "Mårten, let us through.")
        await inn.tavern.next_message()

    assert ("assistant", "Mind the step, Ingrid.") in prompt(llm)


async def test_the_picker_previews_imports_and_updates(home, saved, monkeypatch):
    saved(picture(), "holiday.png")
    monkeypatch.chdir(saved(png(text_chunk(card(creator="[b]Odile"))), "marten.png").parent)
    async with home.panel(None, (80, 24)) as operator:
        await operator.press("c")
        await operator.sees("holiday.png", "This is a picture with no")
        await operator.press("down")
        await operator.sees("by [b]Odile", "3 greetings", "2 lore entries", "▀▀▀")
        await operator.press("enter")
        await operator.sees("Imported Mårten, a V3 card, into mårten.")
        await operator.press("enter")
        await operator.sees_panel()
        await operator.press("escape", "p")
        await operator.sees("This is description.md", "keeps the lock")
        await operator.press("escape", "o", "down", "down", "enter")
        await operator.no_longer_sees("Post a greeting")
        await operator.sees("Mind the step, Operator.")

        newer = await asyncio.to_thread(saved, card(personality="kindly"), "newer one.json")
        await operator.press("ctrl+o", "c")
        await operator.sees("Preview")
        await operator.enter(f"'{newer}'")
        await operator.sees("Replace this in mårten?", "+ kindly")
        await operator.press("enter")
        await operator.sees("What it replaced is in")
        await operator.press("enter")
        await operator.sees("1 Live")
        await until(lambda: "kindly" in operator.engine.files.persona.text)
