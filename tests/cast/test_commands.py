"""The cast's slash commands, through real discord.py."""

import pytest

from familiar_engine.domain.chat import Place, PlaceKind
from tests.standins.discord.interactions import suggestions
from tests.standins.openai import KEY


@pytest.fixture
async def cast(bot, discord):
    await discord.wait_for_commands()
    return bot.cast


async def edit(channel, user, entity, *texts, **options):
    form = await channel.command(user, "edit", entity=entity, **options)
    assert form.modal, form.content
    return await form.modal.submit(*texts)


async def test_a_manager_creates_edits_binds_triggers_and_deletes(cast, inn, home, llm):
    here, keeper = inn.tavern, inn.keeper
    assert "Manage Channels" in (await here.command(inn.ingrid, "create", name="Aria")).content
    assert "Created Aria, id 1" in (await here.command(keeper, "create", name="Aria")).content

    saved = await edit(here, keeper, "aria", "Aria Vane", "has silver hair\n$if mentiond: $respond")
    assert "line 2, column 5" in saved.content
    await edit(here, keeper, "1", "Aria Vane", "has silver hair\n$if mentioned: $stream full")
    await edit(here, keeper, "1", "sailed north\n\nowes Tomas", type="memories")
    saved = await edit(here, keeper, "1", "openai:gpt-4o", "8k", "lines", type="config")
    assert "allowed_models" in saved.content
    refused = await edit(here, keeper, "1", "loads", "none", type="advanced")
    assert "Not saved" in refused.content
    assert "loads" in refused.content
    await edit(here, keeper, "1", "", "8k", "lines", type="config")
    assert home.read("entities/1-aria-vane.txt") == (
        "has silver hair\n$stream lines\n$if mentioned: $stream full\n$context 8k\n"
    )

    assert "bound here" not in (await here.command(keeper, "bind", entity="1")).content
    shown = await here.command(keeper, "view", entity="Aria Vane [1]")
    assert shown.ephemeral
    assert not shown.pings
    assert all(part in shown.content for part in ("silver hair", "- owes Tomas", f"<#{here.id}>"))

    llm.script("Well met.")
    assert "Cued" in (await here.command(inn.ingrid, "trigger", entity="1", verb="greets")).content
    await here.discord.until(lambda: any("Well met" in x.content for x in here.messages.values()))
    assert "silver hair" in llm.requests[-1].text

    assert "Only its owner" in (await here.command(inn.ingrid, "delete", entity="1")).content
    await (await here.command(keeper, "delete", entity="1")).press("Cancel")
    assert cast.by_id(1)
    outcome = await (await here.command(keeper, "delete", entity="1")).press("Delete")
    await here.discord.until(lambda: "Deleted" in outcome.content)
    assert not cast.by_id(1)


async def test_lists_decide_who_sees_edits_and_uses_it(cast, inn, discord):
    here, keeper = inn.tavern, inn.keeper
    poser = discord.add_user("someone", display_name="ingrid")
    await here.command(keeper, "create", name="Aria")
    assert await suggestions(here, inn.ingrid, "view", entity="") == {}
    assert "no such entity" in (await here.command(inn.ingrid, "view", entity="1")).content

    await edit(here, keeper, "1", "ingrid", "@everyone", "", "tomas", type="permissions")
    assert await suggestions(here, inn.ingrid, "edit", entity="AR") == {"Aria [1]": "1"}
    assert "may not edit" in (await here.command(poser, "edit", entity="1")).content
    assert "not bound here" in (await here.command(poser, "trigger", entity="1")).content
    assert "Manage Channels" in (await here.command(inn.ingrid, "bind", entity="1")).content
    await here.command(keeper, "bind", entity="1", scope="server")
    assert "may not use" in (await here.command(inn.tomas, "trigger", entity="1")).content
    assert "may not view" in (await here.command(inn.tomas, "view", entity="1")).content
    assert "through the server" in (await here.command(keeper, "unbind", entity="1")).content
    assert "no such" in (await discord.dm(poser).command(poser, "view", entity="1")).content

    stale = (await here.command(inn.ingrid, "edit", entity="1")).modal
    await edit(here, keeper, "1", "", type="permissions")
    late = await stale.submit("Aria", "my long evening's work")
    assert "may not edit" in late.content
    assert "evening's work" in late.content

    given = await (await here.command(keeper, "transfer", entity="1", user=inn.tomas)).press(
        "Transfer"
    )
    await discord.until(lambda: "now belongs" in given.content)
    assert "may not edit" in (await here.command(keeper, "edit", entity="1")).content
    await here.command(keeper, "unbind", entity="1", scope="server")
    assert not cast.by_id(1).bindings


async def test_managing_one_channel_is_no_say_over_the_server(cast, inn):
    await inn.tavern.set_permissions(inn.ingrid, manage_channels=True)
    await inn.tavern.command(inn.ingrid, "create", name="Aria")
    refused = await inn.tavern.command(inn.ingrid, "bind", entity="1", scope="server")
    assert "Manage Channels" in refused.content
    assert "takes part" in (await inn.tavern.command(inn.ingrid, "bind", entity="1")).content


async def test_any_member_has_a_persona_and_takes_it_along_when_forgotten(cast, inn, home):
    here, ingrid = inn.tavern, inn.ingrid
    await here.command(ingrid, "create", name="Zephyrine", persona=True)
    await edit(here, ingrid, "1", "Zephyrine", "is a quillwright\n$view tomas")
    await here.command(inn.tomas, "bind", entity="1", persona=True)
    await here.command(inn.tomas, "create", name="Brand", persona=True)
    tomas, place = cast.by_id(2).owner.author, Place(here.id, PlaceKind.CHANNEL, "", inn.server.id)
    assert cast.persona_of(tomas, place).name == "Zephyrine"
    await edit(here, ingrid, "1", "", "", type="permissions")
    assert cast.persona_of(tomas, place).name == "Brand"
    await here.command(inn.tomas, "unbind", entity="brand", persona=True)
    assert not cast.persona_of(tomas, place)

    erased = await (await here.command(ingrid, "forget-me")).press("Forget me")
    await here.discord.until(lambda: "Erasing" not in erased.content)
    assert [each.name for each in cast.entities] == ["Wisp", "Brand"]
    kept = b"".join(x.read_bytes() for x in home.folder.path.rglob("*") if x.is_file())
    assert b"quillwright" not in kept
    assert b"Zephyrine" not in kept


async def test_long_sheets_many_entities_and_keys_stay_within_bounds(cast, inn, home):
    here, operator = inn.tavern, inn.owner
    for id in range(1, 31):
        home.write(f"entities/{id}-guard.txt", f"knows {KEY}")
    text = "".join(f"fact number {n} is a fact\n\n" for n in range(400)).rstrip() + "\n"
    home.write("facts.txt", text)
    await cast.follow_files()

    assert len(await suggestions(here, operator, "view", entity="gu")) == 25
    assert "Give its id" in (await here.command(operator, "view", entity="guard")).content
    assert KEY not in (await here.command(operator, "view", entity="1")).content
    assert not (await here.command(operator, "edit", entity="1")).modal
    assert (await here.command(operator, "view", entity="wisp")).files[
        "entity.txt"
    ] == text.encode()

    form = (await here.command(operator, "edit", entity="wisp")).modal
    await form.submit(f"glows\n{form.prefill}")
    assert home.read("facts.txt") == f"glows\n{text}"
    assert cast.is_trusted(cast.familiar)
    home.write("facts.txt", text * 2)
    await cast.follow_files()
    assert "use the panel" in (await here.command(operator, "edit", entity="wisp")).content


async def test_no_rename_poses_as_the_familiar_or_a_neighbour(cast, inn):
    for name in ("Aria", "Spy"):
        await inn.tavern.command(inn.keeper, "create", name=name)
        await inn.tavern.command(inn.keeper, "bind", entity=name)

    assert "Another" in (await edit(inn.tavern, inn.keeper, "Spy", "aria", "")).content
    assert "own name" in (await edit(inn.tavern, inn.keeper, "Spy", "\uff37isp", "")).content
