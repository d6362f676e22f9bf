"""What is typed into the panel reaches the file, or is not dropped unasked."""

import tomllib

from tests.voice.room import INGRID, Room


async def test_adding_editing_and_deleting_a_subagent(home):
    home.write("character.toml", before := '# mine\naliases = ["lamp"]\n')
    async with home.panel(size=(80, 24)) as operator:
        await operator.press("escape", "comma", "end", "enter", "n")
        await operator.enter("two words")
        await operator.sees("one word")
        await operator.press("ctrl+u")
        await operator.enter("Archivist")
        await operator.sees("Subagent: archivist")
        await operator.enter("Digs.")
        await operator.sees("system_prompt: is missing")
        await operator.press("tab")
        await operator.paste("Search.\nReport.")
        await operator.press("ctrl+s")
        await operator.sees("Press n to add", "Digs.")

        await operator.press("enter")
        await operator.enter("Digs deep.")
        await operator.sees("Press n to add", "Digs deep.")
        assert tomllib.loads(home.read("character.toml"))["subagents"] == {
            "archivist": {"description": "Digs deep.", "system_prompt": "Search.\nReport."}
        }

        await operator.press("x", "y")
        await operator.no_longer_sees("archivist")
    assert home.read("character.toml").strip() == before.strip()


async def test_quitting_and_switching_ask_about_an_unsaved_sheet(home):
    home.data.create("marlowe")
    async with home.panel(size=(80, 24)) as operator:
        await operator.press("escape")
        await operator.sees("? help")
        await operator.press("7", "e")
        await operator.paste("hums")
        await operator.press("ctrl+q")
        await operator.sees("Quit?", "Unsaved edits to Wisp")
        await operator.press("n", "ctrl+o", "home", "enter")
        await operator.sees("Switch to marlowe?", "Unsaved edits to Wisp")
        await operator.press("y")
        await operator.sees("Marlowe ▾")


async def test_a_broken_sheet_is_named_and_switching_asks_in_a_call(
    home, deepgram, cartesia, phrasebook
):
    home.data.create("marlowe")
    async with home.panel(size=(80, 24)) as operator:
        await operator.press("escape", "7", "e")
        await operator.paste("$if tme.is_night: glows")
        await operator.press("ctrl+s", "escape", "1")
        await operator.sees("Mend Wisp's sheet in Cast (7): line 1")

        await operator.engine.calls.begin(Room(operator.engine, phrasebook, [INGRID]))
        await operator.press("ctrl+o", "home", "enter")
        await operator.sees("Switch to marlowe?", "ends the call in ♪ Hall")
        await operator.press("n")
        assert operator.engine.calls.call
