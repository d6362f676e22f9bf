"""The Cast pane, by its keys."""

import asyncio
import re

from familiar_engine.cast.bindings import Reach
from familiar_engine.domain.chat import CONSOLE, Author, Caller
from tests.standins.openai import Say
from tests.waiting import until


async def test_writing_trying_binding_and_undoing(home):
    async with home.panel(size=(80, 24)) as operator:
        cast = operator.engine.cast
        await operator.press("escape", "7")
        await operator.sees("Press e and write", "Stays quiet: not addressed")

        await operator.press("n")
        await operator.enter("Aria [/b]")
        await operator.sees("Nowhere. Press b")
        await operator.paste('likes {{author}}\n$if content.includes("tea"): $respond\n$strem')
        await operator.sees("line 3, column 1", "not saved")

        await operator.press("escape", "up")
        await operator.sees("Press e and write", "●")
        await operator.press("down", "t")
        await operator.paste("any tea?")
        await operator.sees("Answers: $respond on line 2", "likes Someone", "mistyped")
        assert not home.read("entities/1-aria-b.txt")
        await operator.press("ctrl+s")
        await operator.no_longer_sees("not saved")
        assert "$strem" in home.read("entities/1-aria-b.txt")

        await operator.press("escape", "b", "enter")
        await until(lambda: cast.by_id(1).bindings)
        home.write("entities/1-aria-b.txt", "was edited \x1b[2Jby hand\n")
        await operator.sees("by hand")

        await operator.press("x", "y")
        await operator.no_longer_sees("by hand")
        await operator.press("h")
        await operator.sees("deleted", "in the file")
        await operator.press("u")
        await operator.sees("Undo this change?")
        await operator.press("y")
        await until(lambda: cast.by_id(1) and cast.by_id(1).bindings)


async def test_the_cast_and_its_makers_go_by_their_own_names(home, llm):
    async with home.panel(size=(100, 30)) as operator:
        engine = operator.engine
        never_spoke = Caller(Author("discord", "77", "keeper", "Keeper"), owns_application=True)
        tobias = await engine.cast_editing.add("Tobias", "rows the ferry", never_spoke)
        await engine.cast_binding.bind(tobias, Reach.CHANNEL, CONSOLE)

        llm.script(slow := Say("Mind the eels tonight.", hold=asyncio.Event()))
        await operator.enter("Tobias, are we off?")
        await until(lambda: re.search(r"Tobias +Mind the▌", operator.screen))
        slow.hold.set()
        await until(lambda: re.search(r"12:00 Tobias +Mind the eels tonight.", operator.screen))

        home.clock.advance(24 * 3600)
        await operator.enter("Good morning")
        await operator.sees("─ Sunday 01 June 2025 ─", "─ Monday 02 June 2025 ─")

        await operator.press("escape", "7", "h")
        await until(lambda: re.search(r"Tobias +Keeper +created", operator.screen))
