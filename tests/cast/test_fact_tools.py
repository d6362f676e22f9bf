"""What a model may do to a sheet, and who comes to know of it."""

from familiar_engine.cast.bindings import Reach
from familiar_engine.domain.chat import CONSOLE, Author, Caller, Room
from tests.home import say
from tests.standins.openai import Say, calling
from tests.waiting import until

SHEET = "has silver hair\nmood: calm\n$locked is loyal\n$locked rank: 3\n$if true: glows\n"


def at_once(*calls):
    return Say("", calls=tuple(each.calls[0] for each in calls))


def known(engine, place_id=CONSOLE.id, entity_id=0):
    audience = engine.audiences.of(Room(place_id))
    return engine.cast.amendments.sheet_for(engine.cast.by_id(entity_id), audience).text


async def test_plain_facts_change_and_nothing_else_does(engine, home, llm):
    await say(engine, "hello")
    assert "add_fact" not in llm.requests[-1].tools
    await engine.cast_editing.write(engine.cast.familiar, SHEET)

    forbidden = ("$respond false", "a\n$model x/y", "{{entity:1}}", "rank: 9", "a\u2028$locked")
    llm.script(
        at_once(
            *(calling("add_fact", entity="Wisp", fact=fact) for fact in forbidden),
            calling("remove_fact", entity="Wisp", fact="is loyal"),
            calling("remove_fact", entity="Wisp", fact="glows"),
            calling("add_fact", entity="Nobody", fact="is here"),
        ),
        at_once(
            calling("add_fact", entity="wisp", fact="has a scar"),
            calling("update_fact", entity="Wisp", old_fact="Mood: calm.", new_fact="mood: grim"),
            calling("remove_fact", entity="Wisp", fact="has silver hair"),
        ),
        "So it goes.",
    )
    await say(engine, "change")
    assert [each[:4] for each in llm.requests[-1].results] == ["Erro"] * 8 + ["Done"] * 3
    await say(engine, "and now?")
    prompt = llm.requests[-1].text
    assert all(fact in prompt for fact in ("has a scar", "mood: grim", "is loyal"))
    assert "silver" not in prompt
    assert home.read("facts.txt") == SHEET

    await engine.cast_editing.write(engine.cast.familiar, "$locked mood: calm\n$locked")
    assert known(engine) == "$locked mood: calm\n$locked\nhas a scar\n"
    await say(engine, "and now?")
    assert "add_fact" not in llm.requests[-1].tools


async def test_a_change_goes_with_its_reply_or_is_undone_by_itself(engine, llm):
    await engine.cast_editing.write(engine.cast.familiar, "is calm")
    for old, new in (("is calm", "is cross"), ("is cross", "is livid")):
        llm.script(calling("update_fact", entity="Wisp", old_fact=old, new_fact=new), "Hm.")
        await say(engine, "boo")
    await engine.takes.undo(CONSOLE)
    assert known(engine) == "is cross\n"

    for expected in ("is calm\n", "is cross\n"):
        await engine.cast_editing.undo(engine.cast.amendments.of(0)[0])
        assert known(engine) == expected


async def test_an_entity_that_is_only_named_needs_the_right_to_edit_it(engine, llm):
    ingrid, tomas = (Caller(Author("discord", name, name)) for name in ("ingrid", "tomas"))
    editing = engine.cast_editing
    await editing.add("Mill", "$view @everyone\ncreaks", ingrid)
    await editing.add("Lamp", "is lit", tomas)
    aria = await editing.add("Aria", "$respond\nis in {{entity:1}} with {{entity:2}}", tomas)
    await engine.cast_binding.bind(aria, Reach.CHANNEL, CONSOLE)

    burning = (calling("add_fact", entity=name, fact="burns") for name in ("Mill", "Lamp"))
    llm.script(at_once(*burning), "Oh.")
    await say(engine, "Aria, burn it all")
    assert [each[:4] for each in llm.requests[-1].results] == ["Erro", "Done"]


async def test_a_private_fact_stays_private_and_goes_with_its_message(home, inn, discord, llm):
    async def tell(channel, *steps):
        llm.script(*steps, "Noted.")
        message = await channel.say(inn.keeper, "Wisp, listen")
        await channel.next_message()
        await engine.inbox.wait_until_idle()
        return message

    async def viewed(channel):
        return (await channel.command(inn.owner, "view", entity="Wisp")).content

    home.subscribe(inn.cellar)
    home.write("facts.txt", "hides nothing\n")
    async with home.running() as engine:
        await discord.wait_for_commands()
        await inn.cellar.keep_to(inn.keeper, inn.owner)
        hiding = {"entity": "Wisp", "old_fact": "hides nothing", "new_fact": "hides zq1"}
        secret = await tell(inn.cellar, calling("update_fact", **hiding))
        moving = {"entity": "Wisp", "old_fact": "hides zq1", "new_fact": "hides zq1 upstairs"}
        await tell(inn.cellar, calling("update_fact", **moving))
        await tell(inn.tavern, calling("add_fact", entity="Wisp", fact="hums"))

        assert "zq1" not in llm.requests[-1].text
        assert "hides nothing\nhums" in await viewed(inn.tavern)
        assert "hides zq1 upstairs\nhums" in await viewed(inn.cellar)
        await tell(inn.tavern, calling("remove_fact", entity="Wisp", fact="hides zq1 upstairs"))
        assert "no such fact" in llm.requests[-1].results[0]

        form = (await inn.tavern.command(inn.owner, "edit", entity="0", type="changes")).modal
        assert form.prefill == "1. added “hums”"
        await form.submit("")
        await secret.delete()
        await until(lambda: known(engine, inn.cellar.id) == "hides nothing\n")
    assert home.rows("SELECT after, is_undone FROM amendments") == [("hums", 1)]
