"""A plain discord.py client meets Discord's limits when it talks to the stand-in."""

import asyncio
import io
from contextlib import asynccontextmanager
from types import SimpleNamespace

import aiohttp
import discord as dpy
import pytest
from discord import app_commands

from tests.standins.discord import DiscordStandIn, NotPossibleError, StillWaitingError


class Bot(dpy.Client):
    def __init__(self, **intents):
        wanted = {"guilds": True, "messages": True, "message_content": True} | intents
        super().__init__(intents=dpy.Intents(**wanted), guild_ready_timeout=0.01)
        self.tree = app_commands.CommandTree(self)
        self.heard = asyncio.Queue()

    async def on_message(self, message):
        self.heard.put_nowait(message)

    async def next_heard(self):
        return await asyncio.wait_for(self.heard.get(), 10)

    async def register(self, callback):
        self.tree.command(name="try")(callback)
        await self.tree.sync()


@asynccontextmanager
async def running(discord, **intents):
    async with asyncio.TaskGroup() as tasks, Bot(**intents) as bot:
        await bot.login(discord.token)
        tasks.create_task(bot.connect())
        await discord.wait_until_ready()
        await bot.wait_until_ready()
        yield bot


async def refusal_of(request):
    with pytest.raises(dpy.HTTPException) as refused:
        await request
    return refused.value.status, refused.value.code


def form(*, title="Backdrop", prefill="Rain.", on_submit=None):
    modal = dpy.ui.Modal(title=title)
    modal.add_item(dpy.ui.Label(text="Text", component=dpy.ui.TextInput(default=prefill)))
    modal.on_submit = on_submit
    return modal


@pytest.fixture
async def discord():
    async with DiscordStandIn(rate_window_s=0.01) as discord:
        yield discord


@pytest.fixture
def world(discord):
    inn = discord.add_server("The Inn")
    ingrid = discord.add_user("ingrid", display_name="Ingrid")
    return SimpleNamespace(inn=inn, ingrid=ingrid, tavern=inn.add_channel("tavern"))


@pytest.fixture
async def bot(discord, world):
    async with Bot() as bot:
        await bot.login(discord.token)
        connection = asyncio.create_task(bot.connect())
        await discord.wait_until_ready()
        yield bot
    await connection


async def test_leaves_nothing_behind_and_repeats_its_ids():
    tasks, base = asyncio.all_tasks(), dpy.http.Route.BASE
    async with DiscordStandIn() as first, running(first):
        first_id = first.add_server("The Inn").id
    assert (asyncio.all_tasks(), dpy.http.Route.BASE) == (tasks, base)
    async with DiscordStandIn() as second:
        assert second.add_server("The Inn").id == first_id


async def test_wrong_token_is_refused_at_login_and_at_the_gateway(discord):
    async with Bot() as bot:
        with pytest.raises(dpy.LoginFailure):
            await bot.login("wrong")
    async with Bot() as bot:
        await bot.login(discord.token)
        discord.token = "reset"
        with pytest.raises(dpy.ConnectionClosed, match="4004"):
            await bot.connect()


async def test_message_content_needs_the_portal_switch(discord):
    discord.message_content_enabled = False
    async with Bot() as bot:
        with pytest.raises(dpy.PrivilegedIntentsRequired):
            await bot.start(discord.token)


async def test_without_the_intent_only_mentions_and_dms_have_content(discord, world):
    call = f"{discord.bot.mention} hello"
    async with running(discord, message_content=False) as bot:
        await world.tavern.say(world.ingrid, "gossip")
        await world.tavern.say(world.ingrid, call)
        await discord.dm(world.ingrid).say(world.ingrid, "psst")
        heard = [(await bot.next_heard()).content for _ in range(3)]
    assert heard == ["", call, "psst"]


async def test_events_need_their_intent_and_a_visible_channel(discord, world):
    async with running(discord, dm_messages=False) as bot:
        await discord.dm(world.ingrid).say(world.ingrid, "psst")
        await world.inn.add_channel("cellar", visible=False).say(world.ingrid, "hush")
        secret = world.tavern.add_thread("plot", private=True, bot_invited=False)
        await secret.say(world.ingrid, "hush")
        post = world.inn.add_forum("quests").add_thread("Lost ferry")
        await post.say(world.ingrid, "Look", attachments=[("map.png", b"ink")])
        heard = await bot.next_heard()
        assert (heard.channel.parent.name, heard.author.display_name) == ("quests", "Ingrid")
        assert await heard.attachments[0].read() == b"ink"


async def test_message_limits(bot, world):
    tavern = bot.get_channel(world.tavern.id)
    assert await refusal_of(tavern.send("x" * 2001)) == (400, 50035)
    assert await refusal_of(tavern.send(" ")) == (400, 50006)
    world.tavern.refuse_after(1)
    await tavern.send("x" * 2000, file=dpy.File(io.BytesIO(b"ale"), "menu.txt"))
    assert await refusal_of(tavern.send("more")) == (403, 50013)
    assert (await world.tavern.next_message()).files == {"menu.txt": b"ale"}
    assert (await bot.next_heard()).author == bot.user
    await world.tavern.delete()
    assert await refusal_of(tavern.send("hello?")) == (404, 10003)


async def test_overwrites_bind_the_bot(discord, bot, world):
    notices = world.inn.add_channel("notices", writable=False)
    cellar = world.inn.add_channel("cellar", visible=False)
    await discord.delivered()
    me = bot.get_guild(world.inn.id).me
    assert not bot.get_channel(notices.id).permissions_for(me).send_messages
    assert await refusal_of(bot.get_channel(notices.id).send("hello")) == (403, 50013)
    assert await refusal_of(bot.fetch_channel(cellar.id)) == (403, 50001)


async def test_pings_follow_allowed_mentions(bot, world):
    role = world.inn.bot_role
    await world.tavern.say(world.ingrid, "hello")
    heard = await bot.next_heard()
    await heard.reply(f"@here {role.mention}")
    await heard.reply(f"@here {role.mention}", allowed_mentions=dpy.AllowedMentions.none())
    loud, quiet = world.tavern.sent
    assert loud.pings == {"everyone", f"role:{role.id}", f"user:{world.ingrid.id}"}
    assert (quiet.pings, quiet.reply_to) == (set(), heard.id)


async def test_sixth_message_in_a_window_is_rate_limited(discord, world):
    discord.rate_window_s = 60
    url = f"{discord.url}/api/v10/channels/{world.tavern.id}/messages"
    seen = []
    async with aiohttp.ClientSession(headers={"Authorization": f"Bot {discord.token}"}) as http:
        for _ in range(6):
            async with http.post(url, json={"content": "hello"}) as response:
                seen.append((response.status, response.headers["X-RateLimit-Remaining"]))
    assert seen == [(200, "4"), (200, "3"), (200, "2"), (200, "1"), (200, "0"), (429, "0")]


async def test_resuming_replays_what_was_missed(discord, bot, world):
    await discord.drop_connections()
    await world.tavern.say(world.ingrid, "Still there?")
    assert (await bot.next_heard()).content == "Still there?"
    assert (discord.identifies, discord.resumes) == (1, 1)


async def test_a_response_after_three_seconds_is_refused(discord, bot, world):
    refusal = asyncio.Future()

    async def dawdle(interaction):
        discord.advance_clock(3.1)
        refusal.set_result(await refusal_of(interaction.response.send_message("Done")))

    await bot.register(dawdle)
    with pytest.raises(StillWaitingError, match="over 3 s"):
        await world.tavern.command(world.ingrid, "try")
    assert await refusal == (404, 10062)


@pytest.mark.parametrize("privately", [True, False])
async def test_first_followup_keeps_the_audience_of_the_defer(discord, bot, world, privately):
    async def think(interaction):
        await interaction.response.defer(ephemeral=privately)
        discord.advance_clock(60)
        await interaction.followup.send("@everyone one", ephemeral=not privately)
        await interaction.followup.send("two", ephemeral=not privately)

    await bot.register(think)
    answer = await world.tavern.command(world.ingrid, "try")
    assert (answer.content, answer.ephemeral, answer.pings) == ("@everyone one", privately, set())
    assert (await answer.next_followup()).ephemeral is not privately


async def test_commands_carry_options_and_permissions(discord, bot, world):
    async def report(interaction, who: dpy.User):
        allowed = interaction.permissions.manage_channels
        await interaction.response.send_message(f"{who.name} {allowed}")

    await bot.register(report)
    ingrid = world.ingrid
    world.inn.add_member(ingrid, roles=[world.inn.add_role("Keepers", manage_channels=True)])
    assert (await world.tavern.command(ingrid, "try", who=ingrid)).content == "ingrid True"
    assert (await discord.dm(ingrid).command(ingrid, "try", who=ingrid)).content == "ingrid False"
    with pytest.raises(NotPossibleError, match="whom"):
        await world.tavern.command(ingrid, "try", whom=ingrid)
    with pytest.raises(NotPossibleError, match="never registered"):
        await world.tavern.command(ingrid, "fly")


async def test_modal_limits(bot, world):
    refusals = []

    async def save(interaction):
        refusals.append(await refusal_of(interaction.response.send_modal(form())))
        await interaction.response.send_message(modal.children[0].component.value)

    async def edit(interaction):
        for oversized in (form(title="x" * 46), form(prefill="x" * 4001)):
            refusals.append(await refusal_of(interaction.response.send_modal(oversized)))
        await interaction.response.send_modal(modal)

    modal = form(on_submit=save)
    await bot.register(edit)
    answer = await world.tavern.command(world.ingrid, "try")
    assert (answer.modal.title, answer.modal.prefill) == ("Backdrop", "Rain.")
    assert (await answer.modal.submit("Snow.")).content == "Snow."
    assert refusals == [(400, 50035)] * 3


async def test_a_bot_reacts_and_changes_only_its_own_messages(bot, world):
    ale, channel = world.inn.add_emoji("ale"), bot.get_channel(world.tavern.id)
    said = await world.tavern.say(world.ingrid, "Cheers")
    theirs = channel.get_partial_message(said.id)
    for emoji in ("👍🏽", "❤️", str(ale)):
        await theirs.add_reaction(emoji)
    assert said.reactions == ["👍🏽", "❤️", ale.reaction]
    assert await refusal_of(theirs.add_reaction("👍👍")) == (400, 10014)
    assert await refusal_of(theirs.edit(content="Boo")) == (403, 50005)
    assert await refusal_of(theirs.delete()) == (403, 50013)

    own = await (await channel.send("Hullo")).edit(content="Hello")
    await own.delete()
    assert [(each.content, each.deleted) for each in world.tavern.sent] == [("Hello", True)]


async def test_a_webhook_needs_permission_and_a_name_that_discord_allows(discord, bot, world):
    channel, thread = bot.get_channel(world.tavern.id), world.tavern.add_thread("cellar")
    assert await refusal_of(channel.webhooks()) == (403, 50013)
    await world.inn.edit_role(world.inn.bot_role, manage_webhooks=True)
    hook, *_ = [await channel.create_webhook(name="Cast") for _ in range(15)]
    assert await refusal_of(channel.create_webhook(name="Cast")) == (400, 30007)
    assert await refusal_of(hook.send("Hi", username="Discordia")) == (400, 50035)

    sent = await hook.send("Hi", username="Bram", thread=dpy.Object(thread.id), wait=True)
    echo = await bot.next_heard()
    assert (echo.author.name, echo.webhook_id) == ("Bram", hook.id)
    assert echo.application_id == discord.application_id
    await (await sent.edit(content="Ho")).delete()
    assert [(each.content, each.deleted) for each in thread.sent] == [("Ho", True)]
