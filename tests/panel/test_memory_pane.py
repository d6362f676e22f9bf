"""The Memory and Context panes, by their keys."""

from textual import events

from tests.memory.overheard import answer, note
from tests.panel.memories import TAVERN, fill_memory
from tests.standins.openai import Refuse
from tests.waiting import until

CURRENT = "SELECT text FROM memories WHERE retired_at IS NULL"


async def open_pane(operator, title):
    await operator.press("escape")
    await operator.app.screen.run_action(f"show({title!r})")


async def test_browsing_correcting_retiring_and_forgetting(home):
    async with home.panel(size=(120, 36)) as operator:
        await open_pane(operator, "memory")
        await operator.sees("Nothing has been learned yet")
        await fill_memory(operator.engine, home)
        await operator.sees("Ingrid: sold the cello!", "Ingrid plays the cello. until 31 May")

        await operator.press("e", "end")
        await operator.paste(" [b]Badly[/].")
        await operator.press("ctrl+s")
        await operator.sees("viola now. [b]Badly[/].", "by you", "viola now. until 01 Jun")
        await until(lambda: "Badly" in home.read("memory/people/discord-11.md"))

        await operator.press("down", "x")
        await operator.sees("Retire this memory?")
        await operator.press("y")
        await operator.no_longer_sees("sworn off")
        assert ("Ingrid has sworn off eel pie.",) not in home.rows(CURRENT)

        for key, character in [("slash", "/"), *zip("ring", "ring", strict=True)]:
            operator.app.post_message(events.Key(key, character))  # In one burst, as over SSH.
        await operator.press("enter")
        await operator.sees("Found", "Tomas has bought a ring.")
        await operator.press("f")
        await operator.sees("Forget Tomas?")
        await operator.press("y")
        await operator.sees("Erased 3 messages, 0 replies, 3 memories", "Nothing is recalled")
        assert len(home.rows(CURRENT)) == 5


async def test_looking_from_a_channel_and_a_date_and_running_the_writer(home, llm):
    async with home.panel(size=(120, 36)) as operator:
        home.write("character.toml", 'providers.memory.projectors = ["files"]')
        await until(lambda: "writer" not in operator.engine.settings.providers.memory.projectors)
        await fill_memory(operator.engine, home)
        await open_pane(operator, "memory")
        await operator.sees("bought a ring")

        await operator.press("a", "end", "up", "enter")
        await operator.sees("#tavern ▾", "ferry leaves at noon")
        await operator.no_longer_sees("bought a ring")

        await operator.press("d")
        await operator.enter("last Tuesday")
        await operator.sees("27 May 2025 ▾", "Ingrid plays the cello.")
        await operator.no_longer_sees("plays the viola")
        await operator.press("d", "ctrl+u", "enter")

        llm.side = lambda _: answer(note("Ingrid has sore fingers."))
        await operator.press("w")
        await operator.sees("Ingrid has sore fingers.", "Wrote ")

        file = "memory/topics/the-ferry.md"
        home.write(file, home.read(file).replace("<!-- rooms", "<!- room"))
        await operator.sees("1 memory file to mend", "To mend")
        await operator.press("shift+tab", "shift+tab", "down")
        await operator.sees("the-ferry.md, line 5", "a mark is damaged")


async def test_the_context_pane_shows_origins_cuts_and_skipped_passes(home, llm):
    settings = "[modes.text_conversation_rp]\nmemory_tokens = 50\nthink_first = true"
    home.write("character.toml", settings)
    llm.side = lambda _: Refuse(500)
    async with home.panel(size=(120, 36)) as operator:
        engine = operator.engine
        await fill_memory(engine, home)
        await engine.console.say("Ann", "Is Ingrid on the ferry?", TAVERN)
        await engine.inbox.wait_until_idle()

        await open_pane(operator, "context")
        await operator.sees("No prompt is on record", "#tavern")
        await operator.press("shift+tab", "down", "down", "tab")
        await operator.sees("never cut", "memory 10, learned in #tavern", "left out: over the")
        await operator.press("end")
        await operator.sees("skipped: ")

        await operator.press("v")
        await operator.sees("[0] system", "user (its notes)")
