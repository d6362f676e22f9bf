"""Watching and steering a running familiar, with Discord and an editor doing so too."""

import asyncio
import re
import tomllib

import pytest

from familiar_tui.widgets.transcript import Transcript
from tests.home import say
from tests.standins.openai import Refuse, Say
from tests.waiting import until

HOSTILE = "[/bold][@click=app.quit]x[/] \x1b]0;owned\x07\x1b[2J\x9b31m @everyone \\"
DEFUSED = "[/bold][@click=app.quit]x[/]"


@pytest.fixture
def panel(home, inn):
    return home.panel(size=(120, 36))


async def test_live_streams_a_reply_and_explains_each_message(panel, inn, llm):
    async with panel as operator:
        await operator.press("escape", "down")
        llm.script(slow := Say("Closed until the storm passes.", hold=asyncio.Event()))
        await inn.tavern.say(inn.ingrid, "anyone seen the ferry?")
        await inn.tavern.say(inn.tomas, "Wisp, is the road open?")
        await operator.sees("quiet: not addressed", "answering: named as Wisp", "Closed until▌")

        slow.hold.set()
        await operator.sees("answered: named as Wisp", "the storm passes.")
        await operator.no_longer_sees("▌")

        await operator.press("up")
        await inn.tavern.say(inn.tomas, "Wisp, and the ferry?")
        await inn.tavern.next_message()
        await inn.tavern.next_message()
        await operator.engine.inbox.wait_until_idle()
        await until(lambda: re.search(r"#tavern +2 │", operator.screen))


async def test_a_failure_shows_its_cause_and_can_be_retried(panel, inn, llm):
    async with panel as operator:
        llm.script(Refuse(402, "Insufficient credits"), "Paid up.")
        await inn.tavern.say(inn.ingrid, "Wisp?")
        await inn.tavern.next_message()
        await operator.press("escape", "down")
        await operator.sees("failed: glm-5.1: no credit is left", "r retry")

        await operator.press("r")
        assert (await inn.tavern.next_message()).content == "Paid up."
        await operator.no_longer_sees("no credit")


async def test_a_paste_of_several_lines_is_said_whole(panel, home):
    async with panel as operator:
        await operator.enter("one\ntwo")
        await operator.sees("The lamp is lit.")

    assert home.turns()[0][0] == "one two"


async def test_subscribing_by_picking_a_real_channel(panel, inn, discord):
    async with panel as operator:
        await operator.press("escape", "2")
        inn.server.add_channel("secret", visible=False)
        garden = inn.server.add_channel("garden")
        await operator.sees("#garden", "The Last Ferry")
        assert "#secret" not in operator.screen

        await operator.press("slash", *"gard", "enter")
        await operator.no_longer_sees("#cellar")
        await operator.press("s")
        await operator.sees("subscribed")
        await garden.say(inn.ingrid, "Wisp?")
        await garden.next_message()


async def test_accepting_and_declining_dms(panel, home, inn, discord):
    async with panel as operator:
        for person in (inn.ingrid, inn.tomas):
            await discord.dm(person).say(person, f"{person.name} here")
        await operator.sees("2 waiting")
        await operator.press("escape", "2", "home")
        await operator.sees("Ingrid (ingrid) asks")
        await operator.press("s")
        await discord.dm(inn.ingrid).next_message()

        await operator.sees("1 waiting")
        await operator.no_longer_sees("Ingrid (ingrid) asks")
        await operator.press("home")
        await operator.sees("Tomas (tomas) asks")
        await operator.press("x", "y")
        await operator.sees("declined")

    assert "tomas here" not in dict(home.turns())


async def test_withdrawing_from_a_server(panel, inn):
    async with panel as operator:
        await operator.press("escape", "2")
        await operator.sees("subscribed")
        await operator.press("down", "x", "y")
        await operator.no_longer_sees("subscribed")

        assert "yet to accept" in (await inn.tavern.command(inn.keeper, "context")).content


async def test_a_change_in_any_of_three_places_shows_in_the_other_two(panel, home, inn):
    name = f"channels/{inn.tavern.id}.toml"

    async def form():
        return (await inn.tavern.command(inn.keeper, "channel-backdrop")).modal

    async with panel as operator:
        await operator.press("escape", "2")
        await operator.sees("#tavern")
        await operator.press("down")
        await operator.sees("in force: _default/modes/text_conversation_rp.md")

        home.write(
            name, 'mode = "imitate_voice"  # game night\r\nbackdrop = "From the editor."\r\n'
        )
        await operator.sees("imitate_voice", "From the editor.", f"in force: {name}")
        assert (await form()).prefill == "From the editor."

        await (await form()).submit("From Discord.")
        await operator.sees("From Discord.")

        await operator.press("b")
        await operator.paste(" And the panel.")
        await operator.press("ctrl+s", "m", "up", "up", "enter")
        await operator.sees("full_rp", "From Discord. And the panel.")
        assert (await form()).prefill == "From Discord. And the panel."

    assert home.read(name).startswith('mode = "full_rp"  # game night\r\nbackdrop = "From Di')


async def test_a_broken_file_is_shown_and_what_was_typed_is_kept(panel, home):
    async with panel as operator:
        home.write("channels/0.toml", "mode = full_rp")
        await operator.sees("0.toml: line 1: put text in")
        await operator.press("escape", "b")
        await operator.paste("Hours of work.")
        await operator.press("ctrl+s", "escape")
        await operator.sees("Hours of work.", "esc again")
        assert home.read("channels/0.toml") == "mode = full_rp"

        home.write("channels/0.toml", "")
        await operator.press("ctrl+s")
        await operator.no_longer_sees("Backdrop of console")
        await operator.no_longer_sees("line 1")
    assert tomllib.loads(home.read("channels/0.toml"))["backdrop"] == "Hours of work."


async def test_editing_and_testing_a_slot(panel, home, llm):
    async with panel as operator:
        await operator.press("escape", "4")
        await operator.sees("interjection_decision")
        await operator.press("down", "e", "tab")
        await operator.enter("9")
        await operator.sees("use a number from 0 to 2")

        home.write(
            "character.toml", "# by hand, meanwhile\n[llm.post_process_style]\nmodel = 'a/b'\n"
        )
        await operator.press("ctrl+u")
        await operator.enter("1.25")
        await operator.sees("1.25", "a/b")
        await operator.press("t")
        await operator.sees("post_process_style answered in", "$0.0012")

    assert (llm.requests[0].body["model"], llm.requests[0].body["temperature"]) == ("a/b", 1.25)
    assert home.read("character.toml") == (
        "# by hand, meanwhile\n[llm.post_process_style]\nmodel = 'a/b'\ntemperature = 1.25\n"
    )


async def test_editing_the_persona_never_overwrites_a_hand_edit(panel, home):
    async with panel as operator:
        await operator.press("escape", "p")
        await operator.sees("This is character.md")
        await operator.paste("Also, you hum. ")
        before = home.read("character.md")
        home.write("character.md", "By hand.")
        await operator.press("ctrl+s")
        await operator.sees("changed elsewhere")

        home.write("character.md", before)
        await operator.press("ctrl+s")
        await until(lambda: operator.engine.files.persona.text.startswith("Also, you hum. You are"))


async def test_the_palette_runs_an_action_of_another_pane(panel):
    async with panel as operator:
        await operator.press("ctrl+p")
        await operator.paste("test the slot")
        await operator.sees("Models: Test the slot")
        await operator.no_longer_sees("Live: ")
        await operator.press("enter")
        await operator.sees("main_prose answered in")


async def test_the_mouse_works_too(panel):
    async with panel as operator:
        await operator.pilot.click("TabBar", offset=(12, 0))
        await operator.sees("#cellar", "m mode")
        await operator.pilot.click("KeyBar", offset=(4, 0))
        await operator.sees("Mode of console")
        await operator.pilot.click("#cancel")
        await operator.no_longer_sees("Mode of console")
        await operator.pilot.double_click("ChannelsPane Rows", offset=(6, 4))
        await until(lambda: len(operator.engine.profile.subscriptions.text_channels) == 2)


async def test_markup_and_terminal_codes_stay_text_everywhere(home, inn, discord, llm):
    home.write("memory/self/name.md", "[/bold]\x1b[2J")
    lair = discord.add_server(HOSTILE).add_channel(HOSTILE)
    home.subscribe(lair)
    troll = discord.add_user(HOSTILE, display_name=HOSTILE)
    llm.script(Refuse(400, HOSTILE), HOSTILE)

    async def look(*keys, expecting=DEFUSED):
        await operator.press(*keys)
        await operator.sees(expecting)
        assert not {"\x1b", "\x07", "\x9b"} & set(operator.screen)

    async with home.panel(size=(200, 40)) as operator:
        await (await lair.command(inn.owner, "channel-backdrop")).modal.submit(HOSTILE)
        await discord.dm(troll).say(troll, HOSTILE)
        await inn.server.add_channel("x").rename(HOSTILE)
        for _ in range(2):
            await lair.say(troll, f"wisp {HOSTILE}")
            assert (await lair.next_message()).pings == set()

        await look("escape", "down", "down", expecting=f"wisp {DEFUSED}")
        for keys in (["b"], ["escape", "m"], ["escape", "c", "end"], ["2"], ["home", "x"]):
            await look(*keys)
        await look("escape", "4", "tab", "down")
        await look("6", expecting="[/bold]")
        await look("9")
        await look("ctrl+t", expecting="[/bold]")
        await look("escape", "ctrl+o", expecting="[/bold]")


async def test_scrolling_back_reaches_the_start_and_stays_there(home):
    async with home.panel(size=(80, 24)) as operator:
        for number in range(30):
            await say(operator.engine, f"line {number}.")
        await operator.sees("line 29.")
        await operator.press(*["pageup"] * 8)
        await operator.sees("line 0.")

        await say(operator.engine, "line 30.")
        await until(lambda: operator.app.screen.query_one(Transcript).turns[-2].text == "line 30.")
        await operator.pilot.pause()
        assert "line 0." in operator.screen


async def test_linking_the_console_to_a_channel_and_unlinking_it(panel, home, inn):
    async with panel as operator:
        await operator.press("escape", "2")
        await operator.sees("#tavern")
        await operator.press("l", "down", "enter")
        await until(lambda: operator.engine.profile.sidecar(0).linked_channel == inn.tavern.id)
        await operator.no_longer_sees("Link console")
        await operator.press("l", "up", "enter")
        await until(lambda: "linked_channel" not in home.read("channels/0.toml"))
