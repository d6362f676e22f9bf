"""Slash commands, and who may give them."""

import tomllib

import pytest

from familiar_engine.domain.calls import Prompt, PromptMessage
from tests import reference
from tests.standins.openai import Hang
from tests.waiting import until

STEWARD_COMMANDS = [
    "subscribe-text",
    "unsubscribe-text",
    "channel-full-rp",
    "channel-text-conversation-rp",
    "channel-imitate-voice",
    "channel-backdrop",
    "context",
]


def sidecar(home, channel):
    return tomllib.loads(home.read(f"channels/{channel.id}.toml"))


async def system_prompt(inn, llm, channel):
    await channel.say(inn.ingrid, "Wisp?")
    await channel.next_message()
    return llm.requests[-1].messages[0]["content"]


async def test_subscribing_and_unsubscribing(bot, home, inn):
    answer = await inn.cellar.command(inn.keeper, "subscribe-text")
    await inn.cellar.command(inn.keeper, "subscribe-text")
    assert answer.ephemeral
    assert tomllib.loads(home.read("subscriptions.toml"))["subscription"][1:] == [
        {"channel_id": inn.cellar.id, "kind": "text", "guild_id": inn.server.id}
    ]
    await inn.cellar.say(inn.ingrid, "Wisp?")
    await inn.cellar.next_message()

    await inn.cellar.command(inn.keeper, "unsubscribe-text")
    await inn.cellar.say(inn.ingrid, "Wisp, still there?")
    assert "not subscribed" in (await inn.cellar.command(inn.keeper, "unsubscribe-text")).content
    assert "Wisp, still there?" not in dict(home.turns())


async def test_a_server_stays_accepted_after_its_last_channel_goes(bot, inn):
    await inn.tavern.command(inn.keeper, "unsubscribe-text")

    assert "Listening" in (await inn.cellar.command(inn.keeper, "subscribe-text")).content


async def test_a_thread_says_where_to_unsubscribe(bot, inn):
    answer = await inn.tavern.add_thread("aside").command(inn.keeper, "unsubscribe-text")

    assert "heard through #tavern" in answer.content


@pytest.mark.parametrize(
    ("command", "mode", "instruction"),
    [
        ("channel-full-rp", "full_rp", "third person"),
        ("channel-text-conversation-rp", "text_conversation_rp", "casual chat"),
        ("channel-imitate-voice", "imitate_voice", "speaking aloud"),
    ],
)
async def test_a_mode_shapes_the_next_prompt(bot, home, inn, llm, command, mode, instruction):
    await inn.tavern.command(inn.keeper, command)

    assert sidecar(home, inn.tavern) == {"channel_name": "#tavern", "mode": mode}
    assert instruction in await system_prompt(inn, llm, inn.tavern)


async def test_sidecars_name_threads_and_posts(bot, home, inn):
    thread, post = inn.tavern.add_thread("brainstorm"), inn.quests.add_thread("Lost ferry")
    for channel in (thread, post):
        await channel.command(inn.keeper, "channel-full-rp")

    assert sidecar(home, thread)["channel_name"] == "#tavern -> brainstorm"
    assert sidecar(home, post)["channel_name"] == "forum:quests -> Lost ferry (forum post)"


async def test_the_backdrop_is_set_prefilled_kept_and_cleared(bot, home, inn, llm):
    backdrop = 'Be stern. Say "traveller".\nTwo sentences \\ no more.'
    form = (await inn.tavern.command(inn.keeper, "channel-backdrop")).modal
    assert not form.prefill
    await form.submit(backdrop)
    await inn.tavern.command(inn.keeper, "channel-full-rp")
    assert (await system_prompt(inn, llm, inn.tavern)).endswith(f"deny it.\n\n{backdrop}")

    form = (await inn.tavern.command(inn.keeper, "channel-backdrop")).modal
    assert form.prefill == backdrop
    await form.submit("")
    assert "backdrop" not in sidecar(home, inn.tavern)
    assert "third person" in await system_prompt(inn, llm, inn.tavern)


async def test_a_backdrop_too_long_for_the_form_is_not_cut(bot, home, inn):
    home.write(f"channels/{inn.tavern.id}.toml", f'backdrop = "{"x" * 4001}"')
    await until(lambda: bot.profile.sidecar(inn.tavern.id).backdrop)

    assert "in the panel" in (await inn.tavern.command(inn.keeper, "channel-backdrop")).content


async def test_context_is_the_file_on_disk_and_private_unless_asked(bot, home, inn):
    answer = await inn.tavern.command(inn.keeper, "context", post=True)
    assert (answer.content, answer.ephemeral) == ("No context cached for this channel yet.", True)

    await inn.tavern.say(inn.ingrid, "Wisp, héllo")
    await inn.tavern.next_message()
    on_disk = home.folder.last_context(inn.tavern.id).read_bytes()
    private = await inn.tavern.command(inn.keeper, "context")
    posted = await inn.tavern.command(inn.keeper, "context", post=True)
    assert (private.files, private.ephemeral) == ({"context.md": on_disk}, True)
    assert (posted.files, posted.ephemeral) == ({"context.md": on_disk}, False)


async def test_a_calls_context_is_not_posted_in_its_chat(bot, inn):
    said = (PromptMessage("user", "Ingrid: between us, the ferry leaks"),)
    await bot.last_context.record(Prompt(inn.hall.id, said, bot.clock.now(), is_spoken=True))
    answer = await inn.hall.command(inn.keeper, "context", post=True)

    assert (answer.ephemeral, list(answer.files)) == (True, ["context.md"])
    assert "said in a call" in answer.content


async def test_a_plain_member_may_do_none_of_it(bot, home, inn):
    before = home.read("subscriptions.toml")
    for command in STEWARD_COMMANDS:
        answer = await inn.tavern.command(inn.ingrid, command)
        assert (answer.content, answer.ephemeral) == (
            "That needs the Manage Channels permission.",
            True,
        )

    assert home.read("subscriptions.toml") == before
    assert not home.folder.channels.exists()


async def test_a_new_server_waits_for_an_operator(bot, home, inn, discord):
    lobby = discord.add_server("Elsewhere", owner=inn.tomas).add_channel("lobby")
    await discord.delivered()
    assert "once my operator accepts" in (await lobby.command(inn.tomas, "subscribe-text")).content
    assert "yet to accept" in (await lobby.command(inn.tomas, "channel-full-rp")).content
    await lobby.say(inn.tomas, "Wisp?")
    [knock] = bot.history.places.knocks
    assert (knock.asked_by, home.turns()) == ("Tomas (tomas)", [])

    await bot.channels.subscribe(knock.place)
    assert "full_rp" in (await lobby.command(inn.tomas, "channel-full-rp")).content


@pytest.mark.parametrize("who", ["owner", "team", "listed user", "listed role"])
async def test_operators_bring_it_into_a_new_server(home, inn, discord, who):
    server = discord.add_server("Elsewhere")
    lobby, role = server.add_channel("lobby"), server.add_role("Friends")
    server.add_member(inn.tomas, roles=[role])
    discord.team = [inn.ingrid, inn.tomas] if who == "team" else []
    listed = {
        "listed user": f"operators = ['{inn.tomas.id}']",
        "listed role": f"operator_roles = [{role.id}]",
    }
    home.write("character.toml", f"[discord]\n{listed.get(who, '')}")

    async with home.running():
        answer = await lobby.command(inn.owner if who == "owner" else inn.tomas, "subscribe-text")
    assert "Listening" in answer.content


async def test_a_guest_may_end_their_dm_but_not_steer_it(bot, home, inn, discord):
    dm = discord.dm(inn.tomas)
    await dm.command(inn.tomas, "subscribe-text")
    await bot.channels.subscribe(bot.history.places.knocks[0].place)
    assert "only an operator" in (await dm.command(inn.tomas, "context")).content

    await dm.command(inn.tomas, "unsubscribe-text")
    await dm.say(inn.tomas, "and stay out")
    await dm.command(inn.tomas, "context")
    assert (home.turns(), bot.history.places.knocks) == ([], [])


async def test_a_broken_sidecar_is_left_alone_and_its_path_stays_off_discord(bot, home, inn):
    path = home.write(f"channels/{inn.tavern.id}.toml", "mode = full_rp\n")
    answer = await inn.tavern.command(inn.keeper, "channel-imitate-voice")

    assert answer.content == "That did not work. My operator can see why in the panel."
    assert path.read_text() == "mode = full_rp\n"


async def test_commands_are_registered_only_when_they_change(home, inn, discord):
    for _ in range(2):
        async with home.running():
            pass

    assert discord.command_syncs == 1
    manual = "".join(page.read_text(encoding="utf-8") for page in reference.PAGE.parent.iterdir())
    assert {*STEWARD_COMMANDS} < {*discord.commands}
    assert [name for name in discord.commands if f"`/{name}" not in manual] == []


async def test_unsubscribing_ends_the_replies_under_way(bot, home, inn, llm):
    llm.script(Hang())
    await inn.tavern.say(inn.ingrid, "Wisp one")
    await until(lambda: llm.in_flight)
    await inn.tavern.say(inn.tomas, "Wisp two")
    await inn.tavern.command(inn.keeper, "unsubscribe-text")

    await until(lambda: home.turns() == [("Wisp one", "heard"), ("Wisp two", "heard")])
    assert (len(llm.requests), inn.tavern.sent) == (1, [])


async def test_a_thread_that_waited_is_let_in_with_its_channel(bot, inn, discord):
    lobby = discord.add_server("Elsewhere", owner=inn.tomas).add_channel("lobby")
    thread = lobby.add_thread("aside")
    await discord.delivered()
    await thread.command(inn.tomas, "subscribe-text")
    await lobby.command(inn.owner, "subscribe-text")

    await thread.say(inn.tomas, "Wisp?")
    assert (await thread.next_message()).content == "The lamp is lit."


async def test_a_form_does_not_overwrite_a_newer_backdrop(bot, home, inn):
    form = (await inn.tavern.command(inn.keeper, "channel-backdrop")).modal
    home.write(f"channels/{inn.tavern.id}.toml", 'backdrop = "By hand."')
    answer = await form.submit("From the form.")

    assert answer.files == {"your-backdrop.txt": b"From the form."}
    assert sidecar(home, inn.tavern) == {"backdrop": "By hand."}
