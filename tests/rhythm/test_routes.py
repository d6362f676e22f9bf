"""Where routes have it listen, and what they make of messages."""

import asyncio

import pytest

from familiar_engine.domain.chat import SPOKEN, Room
from tests.memory.recalling import everything_on_disk
from tests.rhythm.days import configure, held, post, settle, wait
from tests.standins.openai import Say
from tests.waiting import until


async def test_routes_open_channels_and_dms_but_no_new_server(home, inn, discord, llm):
    configure(
        home,
        """routes = [
        { channel = "cel*", mode = "all", instructions = "Whisper down here." },
        { is_dm = true, sender = "Ingrid" },
        ]""",
    )
    elsewhere = discord.add_server("The Last Ferry").add_channel("cellar")
    private = inn.cellar.add_thread("cellar plots", private=True)
    yard = inn.server.add_channel("yard")
    async with home.running() as engine:
        for channel in (elsewhere, private, yard):
            await channel.say(inn.ingrid, "Wisp, unheard-marker")
        await yard.say(inn.tomas, f"{discord.bot.mention} unheard-marker")
        await post(engine, inn.cellar, inn.tomas, "anyone here?")
        await post(engine, discord.dm(inn.ingrid), inn.ingrid, "hello")
        await post(engine, discord.dm(inn.tomas), inn.tomas, "me too")

        assert ["Whisper down here." in each.text for each in llm.requests] == [True, False]
        assert {each.place.name for each in engine.history.places.knocks} == {"yard", "tomas"}
        await engine.rhythm.change_row("routes", None, {"is_dm": True, "sender": inn.tomas.id})
        await discord.dm(inn.tomas).next_message()

        await engine.channels.unsubscribe(engine.history.places.known[inn.cellar.id])
        await inn.cellar.say(inn.tomas, "unheard-marker")
        await post(engine, inn.tavern, inn.tomas, "so")
    assert b"unheard-marker" not in everything_on_disk(home)


async def test_a_route_for_one_sender_opens_nobody_elses_files(home, inn, discord):
    configure(home, 'routes = [{ channel = "cellar", sender = "ingrid" }]')
    async with home.running():
        await inn.cellar.say(inn.tomas, "mine", attachments=["tomas.txt"])
        await inn.cellar.say(inn.ingrid, "and mine", attachments=["ingrid.txt"])
        await until(home.turns)

    assert discord.downloads == ["ingrid.txt"]


async def test_threads_keep_apart_and_never_widen_an_audience(home, inn, llm):
    home.subscribe(inn.cellar)
    configure(home, "[[routes]]\nchannel = 'tavern'\nthread = 'with-${sender}'\nmode = 'mention'")
    llm.side = lambda _: '{"session": null, "memories": []}'
    async with home.running() as engine:
        await post(engine, inn.cellar, inn.keeper, "Wisp, the password hint is on the barrel")
        await post(engine, inn.tavern, inn.ingrid, "my password is marigold")
        await engine.mind.projectors.run_now("writer")
        assert any("marigold" in each.text for each in llm.side_requests)
        await engine.mind.recall.catch_up()
        for channel, person in [(inn.tavern, inn.tomas), (inn.cellar, inn.ingrid)]:
            await post(engine, channel, person, "Wisp, what is the password?")
        await post(engine, inn.tavern, inn.ingrid, "Wisp, what is the password?")

        assert ["marigold" in each.text for each in llm.requests] == [False, False, False, True]
        assert "barrel" in llm.requests[-1].text
        channel = engine.audiences.of(Room(inn.tavern.id)).sources
        for (thread,) in home.rows("SELECT DISTINCT thread FROM turns WHERE thread != ''"):
            room = Room(inn.tavern.id, thread)
            assert engine.audiences.of(room).sources <= channel | {room}
    reasons = dict(home.rows("SELECT text, reason FROM turns"))
    assert reasons["my password is marigold"] == "its route answers only when it is addressed"


async def test_a_batch_ends_at_quiet_a_trigger_or_its_longest_wait(home, llm):
    batch = "batch_debounce_s = 5\nbatch_max_wait_s = 12\nbatch_triggers = ['URGENT']"
    configure(home, f"[[routes]]\n{batch}")
    async with home.running() as engine:

        async def answers_after(text, seconds):
            await engine.console.say("Ingrid", text)
            await wait(engine, seconds=seconds)
            return len(llm.requests)

        assert [await answers_after("a", 4), await answers_after("b", 5)] == [0, 1]
        assert [await answers_after(text, 4) for text in "cde"] == [1, 1, 2]
        assert [await answers_after("f", 1), await answers_after("urgent!", 0)] == [2, 3]
        assert llm.requests[-1].text.index(": f") < llm.requests[-1].text.index("urgent!")

        await engine.console.say("Ingrid", "g")
        await engine.clock.pass_wait_of(5)
        await until(lambda: len(llm.requests) == 4)


async def test_what_passes_a_rate_limit_waits_for_one_answer(home, llm):
    configure(home, "[[routes]]\nrate_limit_max = 2\nrate_limit_window_minutes = 10")
    async with home.running() as engine:
        for text in "abcd":
            await engine.console.say("Ingrid", text)
            await settle(engine)
        await wait(engine, minutes=9)
        assert held(home) == [(text, "at its route's rate limit") for text in "cd"]
        await wait(engine, minutes=1)
    assert (len(llm.requests), held(home)) == (3, [])


async def test_a_route_may_go_by_how_many_are_there(home, inn, discord, llm):
    counts = (2, len(inn.server.members) + 1, len(inn.server.members))
    rows = (f"[[routes]]\nparticipants = {n}\ninstructions = 'We are {n}.'\n" for n in counts)
    configure(home, "".join(rows))
    async with home.running() as engine:
        await post(engine, discord.dm(inn.owner), inn.owner, "hello")
        await post(engine, inn.tavern, inn.keeper, "Wisp?")
    assert "We are 2." in llm.requests[0].text
    assert f"We are {counts[2]}." in llm.requests[1].text


async def test_what_is_held_across_a_restart_keeps_its_route(home, inn, discord, llm):
    echo = discord.add_user("echo", bot=True)
    inn.server.add_member(echo)
    home.subscribe(inn.cellar)
    configure(
        home,
        f"""discord.allowed_bots = [{echo.id}]
        sleep.wake_triggers.mentions = false
        routes = [
        {{ sender_kind = "bot", instructions = "Beep back." }},
        {{ participants = {len(inn.server.members)}, instructions = "We are all here." }},
        ]""",
    )
    async with home.running() as engine:
        await engine.rhythm.sleep.set_by_hand(True)
        await post(engine, inn.tavern, inn.keeper, "Wisp, the ale?")
        await post(engine, inn.cellar, echo, "Wisp, the oil?")
    assert [reason for _, reason in held(home)] == ["asleep", "asleep"]

    async with home.running() as engine:
        await engine.rhythm.sleep.set_by_hand(False)
        await settle(engine)
    for asked, told in [("Keeper: Wisp, the ale?", "We are all here."), ("oil?", "Beep back.")]:
        (request,) = (each for each in llm.requests if each.messages[-1]["content"].endswith(asked))
        assert told in request.text


async def test_a_channel_shut_out_of_its_route_gets_nothing_said_there(home, inn, llm):
    configure(home, "[[routes]]\nchannel = 'cellar'")
    home.write("memory/self/first_mes.md", "Mind the step.")
    async with home.running() as engine:
        await inn.cellar.command(inn.keeper, "unsubscribe-text")
        answers = [
            await inn.cellar.command(inn.ingrid, "trigger", entity="Wisp"),
            await inn.cellar.command(inn.keeper, "greet"),
            await inn.cellar.command(inn.keeper, "channel-full-rp"),
        ]
        await engine.inbox.wait_until_idle()
    assert ["I am not listening" in each.content for each in answers] == [True] * 3
    assert (home.turns(), llm.requests) == ([], [])


async def test_a_thread_of_a_private_place_may_use_what_that_place_may(engine):
    place, thread = Room(0), Room(0, "mornings")
    assert engine.audiences.of(thread).sources == {place, thread}
    assert engine.audiences.of(place).sources == {place}
    assert engine.audiences.of(Room(0, SPOKEN)).sources == {Room(0, SPOKEN)}


@pytest.mark.parametrize(
    ("interrupt", "second", "replies"),
    [("true", "Tomas", ["To both."]), ("false", "Ingrid", ["To the first one.", "To both."])],
)
async def test_a_route_says_whether_a_reply_is_restarted(home, llm, interrupt, second, replies):
    configure(home, f"[[routes]]\ninterrupt = {interrupt}")
    llm.script(slow := Say("To the first one.", hold=asyncio.Event()), "To both.")
    async with home.running() as engine:
        await engine.console.say("Ingrid", "one")
        await until(lambda: llm.in_flight)
        await engine.console.say(second, "two")
        await until(lambda: len(llm.requests) == 2 or interrupt == "false")
        slow.hold.set()
        await settle(engine)
    assert [text for text, state in home.turns() if state == "delivered"] == replies
