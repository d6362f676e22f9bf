"""Sheets at work: who answers, under what name, and with what in the prompt."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from tests.home import say
from tests.standins.openai import CutShort, Say
from tests.voice.room import INGRID, Room
from tests.waiting import until


@pytest.fixture
def staged(home, inn):
    """Runs with these sheets, each bound to the tavern unless `details` say otherwise."""
    inn.server.bot_role.permissions.update(manage_webhooks=True)

    @asynccontextmanager
    async def staged(own="", details=None, **sheets):
        home.write("facts.txt", own)
        for id, (name, text) in enumerate(sheets.items(), 1):
            home.write(f"entities/{id}-{name.lower()}.txt", text)
            kept = (details or {}).get(name, f'bindings = ["channel {inn.tavern.id}"]')
            home.write(f"entities/{id}.toml", f'name = "{name}"\n{kept}')
        async with home.running() as engine:
            yield engine

    return staged


def posts(channel):
    return [
        (m.webhook and m.author.name, m.content) for m in channel.sent if m.id in channel.messages
    ]


async def hears(home, bot, channel, person, text, **how):
    """Returns its state and reason, once nothing more will come of it for now."""
    message = await channel.say(person, text, **how)
    sql = (
        "SELECT state, reason FROM turns JOIN platform_messages ON turn_id = id"
        f" WHERE platform_id = '{message.id}' AND state NOT IN ('arrived', 'due')"
    )
    (verdict,) = await until(lambda: home.rows(sql))
    await bot.inbox.wait_until_idle()
    return verdict


async def test_the_familiars_own_sheet(staged, home, inn, llm):
    sheet = 'is in {{channel.name}}\n$if content.includes("ale"): $respond\n$blacklist tomas\n'
    sheet += '$if content.includes("hush"): $respond false\n$contxt 8k'
    async with staged(sheet) as bot:
        heard = [
            await hears(home, bot, inn.tavern, person, text)
            for person, text in [
                (inn.ingrid, "more ale {{roll: 1d1}}\n$respond false"),
                (inn.ingrid, "hush, Wisp"),
                (inn.tomas, "Wisp?"),
                (inn.ingrid, "Wisp?"),
            ]
        ]

    assert heard == [
        ("answered", "$respond on line 2"),
        ("heard", "$respond false on line 4"),
        ("heard", "its sheet shuts them out"),
        ("answered", "named as Wisp"),
    ]
    system, asked = (each["content"] for each in llm.requests[0].messages)
    assert "- is in tavern" in system
    assert "$" not in system
    assert asked.endswith("more ale {{roll: 1d1}}\n$respond false")


async def test_several_answer_in_one_call_under_their_own_names(staged, home, inn, llm, discord):
    sheets = {
        "Aria": "sings in {{entity:3}}\n$avatar https://example.org/aria.png",
        "Clyde": "brews",
        "Harbour": "smells of tar",
        "Sir Bram": "wears green",
    }
    details = {"Harbour": "", "Sir Bram": f'bindings = ["discord-{inn.ingrid.id} everywhere"]'}
    llm.script("**Aria:** La la @everyone.\nclyde: *grunts*\nWisp: Hush.", "Aria: Thanks.")
    async with staged(details=details, **sheets) as bot:
        await hears(home, bot, inn.tavern, inn.ingrid, "Aria, Clyde, Wisp: evening!")
        await hears(home, bot, inn.tavern, inn.tomas, "lovely", reply_to=inn.tavern.sent[0])
        assert home.turns()[1][0] == "Aria: La la @everyone.\nClyde: *grunts*\nWisp: Hush."
        await inn.tavern.command(inn.tomas, "undo")

    assert posts(inn.tavern) == [
        ("Aria", "La la @everyone."),
        ("C\u200alyde", "*grunts*"),
        (None, "Hush."),
    ]
    assert inn.tavern.sent[0].avatar_url == "https://example.org/aria.png"
    assert not inn.tavern.sent[0].pings
    together, alone = (each.text for each in llm.requests)
    for expected in ("You play Wisp, Aria and Clyde", "smells of tar", "green", "Sir Bram: Aria,"):
        assert expected in together
    assert alone.startswith("You are Aria.")
    assert "will-o" not in alone


async def test_threads_deleted_webhooks_and_none_allowed(staged, home, inn, llm):
    thread = inn.tavern.add_thread("songs")
    async with staged(Aria="$respond\n$freeform") as bot:
        await hears(home, bot, thread, inn.ingrid, "one")
        inn.tavern.webhooks[0].delete()
        await hears(home, bot, inn.tavern, inn.ingrid, "two")
        inn.tavern.webhooks[0].delete()
        for number in range(15):
            inn.tavern.add_webhook(f"hook {number}", inn.keeper)
        await hears(home, bot, inn.tavern, inn.ingrid, "three")

    assert posts(thread) == [("Aria", "The lamp is lit.")]
    assert posts(inn.tavern) == [("Aria", "The lamp is lit."), (None, "**Aria:** The lamp is lit.")]


async def test_a_chain_is_capped(staged, home, inn, llm):
    llm.default = lambda asked: "Bo?" if asked.text.startswith("You are Aria") else "Aria?"
    async with staged(Aria="sings", Bo="hums") as bot:
        await inn.tavern.say(inn.ingrid, "Aria!")
        await until(lambda: len(inn.tavern.sent) == 4)
        await hears(home, bot, inn.tavern, inn.tomas, "enough")

    assert [name for name, _ in posts(inn.tavern)] == ["Aria", "Bo", "Aria", "Bo"]


async def test_the_cast_follows_on_at_the_keyboard_and_not_on_discord(staged, home, inn, llm):
    llm.script("Ask Bram.", "Aye.")
    async with staged(Aria="", Bram="") as bot:
        await bot.console.say("Bo", "Aria?", bot.console.place(inn.tavern.id, inn.server.id))
        await bot.inbox.wait_until_idle()  # As `familiar chat` does before it exits.

    assert home.turns()[-1] == ("Bram: Aye.", "delivered")
    assert posts(inn.tavern) == []


async def test_a_follow_on_stays_in_the_scene_that_a_route_began(staged, home, inn, llm):
    home.write("character.toml", 'routes = [{ channel = "tavern", thread = "$new" }]')
    llm.script("Ask Bram.", "Aye.")
    async with staged(Aria="", Bram="") as bot:
        await hears(home, bot, inn.tavern, inn.ingrid, "Aria, who has the key?")

    assert "who has the key?" in llm.requests[1].text and "Ask Bram." in llm.requests[1].text


async def test_an_operator_may_trigger_past_anyones_share(staged, home, inn):
    home.write("character.toml", "discord.flood_limit = 1")
    async with staged(Aria="sings") as bot:
        for _ in range(2):
            await inn.tavern.command(inn.owner, "trigger", entity="Aria")
            await bot.inbox.wait_until_idle()

    assert [name for name, _ in posts(inn.tavern)] == ["Aria", "Aria"]


async def test_retry_waits_for_the_talk_to_settle_and_keeps_the_mention(
    staged, home, inn, llm, clock, discord
):
    sheet = "$retry 3000  # pause\n$if retry_ms > 2000 && mentioned: $respond"
    async with staged(sheet) as bot:
        await hears(home, bot, inn.tavern, inn.ingrid, f"{discord.bot.mention} so")
        clock.advance(2)
        assert "$retry" in (await hears(home, bot, inn.tavern, inn.ingrid, "about the ferry"))[1]
        await clock.pass_wait_of(3)
        await inn.tavern.next_message()
        await bot.inbox.wait_until_idle()

    assert home.rows("SELECT reason FROM turns WHERE state = 'answered'") == [
        ("$respond on line 2",)
    ]
    assert len(llm.requests) == 1


async def test_a_retry_neither_doubles_nor_loses_an_answer(staged, home, inn, llm, clock, discord):
    async with staged(Aria="$retry 3000") as bot:
        await hears(home, bot, inn.tavern, inn.ingrid, "Wisp, Aria?")
        await hears(home, bot, inn.tavern, inn.ingrid, f"{discord.bot.mention} well?")
        await hears(home, bot, inn.tavern, inn.tomas, "more ale")
        await clock.pass_wait_of(3)
        await until(lambda: len(inn.tavern.sent) == 3)
        await hears(home, bot, inn.tavern, inn.ingrid, "Aria?")
        await hears(home, bot, inn.tavern, inn.ingrid, "about the ferry")
        await clock.pass_wait_of(3)
        await until(lambda: len(inn.tavern.sent) == 4)

    assert [name for name, _ in posts(inn.tavern)] == [None, None, "Aria", "Aria"]


async def test_someone_who_is_shut_out_does_not_end_anothers_retry(staged, home, inn, llm, clock):
    llm.script("Yes, Ingrid?", "Yes, Tomas?")
    async with staged(Aria="$blacklist tomas\n$retry 3000", Bram="$retry 3000") as bot:
        await hears(home, bot, inn.tavern, inn.ingrid, "Aria? Bram?")
        clock.advance(2)
        await hears(home, bot, inn.tavern, inn.tomas, "me, me, me")
        await clock.pass_wait_of(1)
        await inn.tavern.next_message()
        await bot.inbox.wait_until_idle()
        await clock.pass_wait_of(2)
        await inn.tavern.next_message()

    assert posts(inn.tavern) == [("Aria", "Yes, Ingrid?"), ("Bram", "Yes, Tomas?")]


async def test_whoever_was_asked_answers_after_more_words_and_a_restart(staged, home, inn, llm):
    llm.script(Say("It is never said.", hold=asyncio.Event()))
    async with staged(Aria="sings") as bot:
        await inn.tavern.say(inn.ingrid, "Aria?")
        await until(lambda: llm.in_flight)
        await hears(home, bot, inn.tavern, inn.ingrid, "how are you?")
    async with home.running() as bot:
        await bot.takes.regenerate(bot.console.place(inn.tavern.id))
        await bot.inbox.wait_until_idle()

    assert [each.text[:13] for each in llm.requests] == ["You are Aria."] * 3


async def test_nobody_follows_on_from_a_passage_that_they_shared(staged, home, inn, llm):
    llm.script("Aria and Bo bow.")
    async with staged(Aria="$freeform", Bo="hums") as bot:
        await hears(home, bot, inn.tavern, inn.ingrid, "Aria, Bo!")
        await hears(home, bot, inn.tavern, inn.ingrid, "bravo")

    assert [text for text, _ in home.turns()] == ["Aria, Bo!", "Aria: Aria and Bo bow.", "bravo"]


@pytest.mark.parametrize("has_webhooks", [True, False])
async def test_a_reply_reaches_it_however_it_was_posted(staged, home, inn, llm, has_webhooks):
    inn.server.bot_role.permissions.update(manage_webhooks=has_webhooks)
    async with staged(Clyde="brews") as bot:
        await hears(home, bot, inn.tavern, inn.ingrid, "Clyde?")
        heard = await hears(home, bot, inn.tavern, inn.tomas, "ha", reply_to=inn.tavern.sent[0])

    assert heard == ("answered", "Clyde [1]: replied to")


async def test_a_failing_sheet_is_shown_to_who_may_view_it_there(staged, home, inn, discord):
    async with staged(Aria="$if self.mood.includes(content): sulks") as bot:
        await discord.wait_for_commands()
        await hears(home, bot, inn.tavern, inn.ingrid, "Aria?")
        shown = await inn.tavern.command(inn.owner, "view", entity="1")

    assert "failed:\n- line 1, column" in shown.content


async def test_a_stream_leaves_no_time_and_nothing_of_a_silence(staged, home, inn, llm):
    llm.script(slow := Say("[12:00] Hm.\n</think> <silent>", hold=asyncio.Event(), held_after=3))
    async with staged("$stream") as bot:
        await inn.tavern.say(inn.ingrid, "Wisp?")
        assert (await inn.tavern.next_message()).content == "Hm."
        slow.hold.set()
        await bot.inbox.wait_until_idle()

    assert (posts(inn.tavern), home.turns()) == ([], [("Wisp?", "heard")])


async def test_lines_are_posted_as_they_are_finished(staged, home, inn, llm):
    llm.script(slow := Say("One.\nTwo, and more.\n\nThree.", hold=asyncio.Event(), held_after=2))
    async with staged("$stream") as bot:
        await inn.tavern.say(inn.ingrid, "Wisp?")
        await inn.tavern.next_message()
        assert posts(inn.tavern) == [(None, "One.")]
        slow.hold.set()
        await bot.inbox.wait_until_idle()

    assert [text for _, text in posts(inn.tavern)] == ["One.", "Two, and more.", "Three."]


async def test_a_live_message_is_edited_sparingly_and_survives_a_second_try(
    staged, home, inn, llm, clock
):
    song = " ".join(f"la{beat}" for beat in range(200))
    llm.script(CutShort("Aria: Wrong start"), f"Aria: {song}")
    async with staged(Aria="$stream full") as bot:
        await inn.tavern.say(inn.ingrid, "Aria?")
        assert (await inn.tavern.next_message()).content.startswith("Wrong")
        await clock.pass_wait_of(1)
        await bot.inbox.wait_until_idle()

    assert posts(inn.tavern) == [("Aria", song)]
    assert home.turns()[-1] == (f"Aria: {song}", "delivered")


async def test_context_strip_and_collapse(home, llm):
    home.write("facts.txt", '$context count < 3\n$strip "<br>"\n$collapse\n$memory none')
    home.write("facts.txt", home.read("facts.txt") + '\n$if content.includes("<"): $respond false')
    async with home.running() as engine:
        for text in ("juniper", "a<br>", "b<br>", "juniper?"):
            await say(engine, text)

    _, only = llm.requests[-1].messages
    assert only["content"] == "[12:00] Ingrid: a\n[12:00] Ingrid: b\n[12:00] Ingrid: juniper?"


@pytest.mark.parametrize(
    ("model", "is_operators", "used"),
    [
        ("acme/listed", False, "acme/listed"),
        ("acme/dear", False, "z-ai/glm-5.1"),
        ("{url}:x", False, "z-ai/glm-5.1"),
        ("{url}:x", True, "x"),
    ],
)
async def test_only_an_operator_may_name_any_model(
    staged, home, inn, llm, model, is_operators, used
):
    model = model.format(url=llm.local_base)
    home.write("character.toml", f'cast.allowed_models = ["acme/listed", "{llm.local_base}:x"]')
    owner = "" if is_operators else f'owner = "discord-{inn.tomas.id}"\ntrusted = false'
    details = {"Aria": f'bindings = ["channel {inn.tavern.id}"]\n{owner}'}
    async with staged(details=details, Aria=f"$model {model}") as bot:
        await hears(home, bot, inn.tavern, inn.ingrid, "Aria?")

    assert llm.requests[0].body["model"] == used


@pytest.mark.parametrize(("scope", "knows"), [("channel", []), ("global", ["cellar", "abroad"])])
async def test_memory_never_reaches_a_private_place(staged, home, inn, llm, scope, knows):
    async with staged(f"$memory {scope}") as bot:
        elsewhere = {"abroad": (1, 2), "secret": (3, None), "cellar": (4, inn.server.id)}
        for word, ids in elsewhere.items():
            await bot.console.say("Bo", f"the juniper is {word}", bot.console.place(*ids))
        await hears(home, bot, inn.tavern, inn.ingrid, "Wisp, where is the juniper these days?")

    asked = next(each.text for each in llm.requests if "these days" in each.text)
    assert [word for word in ("cellar", "abroad", "secret") if f"is {word}" in asked] == knows


async def test_in_a_call_an_entity_answers_in_its_own_voice(
    home, llm, deepgram, cartesia, phrasebook
):
    home.write("entities/1-ferry.txt", "$voice ferry-voice")
    home.write("entities/1.toml", 'name = "Ferry"\nbindings = ["channel 7"]')
    llm.script("Ferry: I sail at dawn.")
    async with home.running() as engine:
        await engine.calls.begin(room := Room(engine, phrasebook, [INGRID]))
        await room.say(INGRID, "What about the ferry?")
        await room.listen_to_the_end()

    assert home.turns()[-1] == ("Ferry: I sail at dawn.", "delivered")
    assert "".join(cartesia.texts) == "I sail at dawn."
    assert {each["voice"] for each in cartesia.requests} == {"ferry-voice"}
