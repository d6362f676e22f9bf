"""What players do in an evening, and what they see come of it."""

import pytest

from tests.cast.test_turns import hears, posts
from tests.standins.openai import Hang, Refuse, calling
from tests.waiting import until


@pytest.fixture
async def night(home, inn):
    """Aria and Bram are in the tavern, and Ingrid plays Vex."""
    inn.server.bot_role.permissions.update(manage_webhooks=True)
    home.write("memory/self/first_mes.md", "Welcome, {{user}}.")
    for id, name in enumerate(("aria", "bram"), 1):
        home.write(f"entities/{id}-{name}.txt", "sings")
        home.write(f"entities/{id}.toml", f'bindings = ["channel {inn.tavern.id}"]')
    async with home.running() as engine:
        await inn.tavern.command(inn.ingrid, "create", name="Vex", persona=True)
        yield engine


async def test_each_character_hears_the_others_as_others(night, home, inn, llm):
    await inn.tavern.command(inn.keeper, "greet", person=inn.ingrid)
    llm.script("Evening.", "Wisp: Hm.\nAria: La.", "Yes?")
    for text in ("Aria?", "Wisp, Aria?", "Wisp?"):
        await hears(home, night, inn.tavern, inn.ingrid, text)

    aria, both, wisp = ([(m["role"], m["content"]) for m in x.messages[1:]] for x in llm.requests)
    assert aria == [("user", "[12:00] Wisp: Welcome, Vex.\n[12:00] Vex: Aria?")]
    assert both[0] == ("assistant", "Wisp: Welcome, Vex.")
    assert wisp[0] == ("assistant", "Welcome, Vex.")
    assert wisp[2] == ("user", "[12:00] Aria: Evening.")


async def test_second_takes_of_a_follow_on_and_of_a_failure(night, home, inn, llm):
    llm.script("Ask Bram.", "Not I.", Refuse(402), "At last.")
    await inn.tavern.say(inn.ingrid, "Aria?")
    await until(lambda: ("Bram: Not I.", "delivered") in home.turns())
    assert "Only someone" in (await inn.tavern.command(inn.tomas, "undo")).content
    assert (await inn.tavern.command(inn.ingrid, "undo")).content == "Taken back."

    await hears(home, night, inn.tavern, inn.tomas, "Wisp?")
    await inn.tavern.command(inn.tomas, "regenerate")
    await until(lambda: posts(inn.tavern)[-1] == (None, "At last."))
    assert posts(inn.tavern)[0] == ("Aria", "Ask Bram.")


async def test_a_follow_on_goes_with_what_it_follows(night, home, inn, llm):
    llm.script("Ask Bram.", Hang())
    await inn.tavern.say(inn.ingrid, "Aria?")
    await until(lambda: len(llm.requests) == 2)
    await inn.tavern.command(inn.ingrid, "undo")
    await night.inbox.wait_until_idle()

    assert (posts(inn.tavern), len(llm.requests)) == ([], 2)


async def test_only_the_player_corrects_what_is_known_of_them(night, home, inn, llm):
    async def remembered(person, text, replaces=""):
        llm.script(calling("remember", text=text, about="vex", replaces=replaces), "Noted.")
        await hears(home, night, inn.tavern, person, "Wisp, listen")
        return await known()

    async def known():
        shown = (await inn.tavern.command(inn.ingrid, "memory")).content
        return [each for each in ("eels", "cats", "crabs") if each in shown]

    assert await remembered(inn.ingrid, "Vex fears eels.") == ["eels"]
    old = "(2025-06-01) About Ingrid: In role-play: Vex fears eels"
    assert await remembered(inn.tomas, "Vex fears cats.", old) == ["eels", "cats"]
    assert await remembered(inn.ingrid, "Vex fears crabs.", old) == ["cats", "crabs"]
    await inn.tavern.command(inn.ingrid, "undo")
    assert await known() == ["eels", "cats"]


async def test_names_stay_apart_and_a_refusal_says_what_to_do(night, home, inn):
    async def answer(person, command, /, **options):
        return (await inn.tavern.command(person, command, **options)).content

    assert "Vex, id 3" in await answer(inn.ingrid, "create", name="vex", persona=True)
    for name in ("Vex", "ARIA"):
        assert "goes by that name" in await answer(inn.tomas, "create", name=name, persona=True)
    assert len(night.cast.entities) == 4
    await hears(home, night, inn.tavern, inn.ingrid, "Evening.")
    form = (await inn.tavern.command(inn.ingrid, "edit", entity="Vex")).modal
    assert "Another Aria" in (await form.submit("Aria", "")).content

    assert "add persona:True" in await answer(inn.tomas, "create", name="Dog")
    for command in ("bind", "unbind"):
        assert "add persona:True" in await answer(inn.ingrid, command, entity="Vex")
    await answer(inn.owner, "create", name="Aria")
    assert "id 1" in await answer(inn.owner, "view", entity="aria")
