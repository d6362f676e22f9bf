"""The Cast pane, by its keys."""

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
        await until(lambda: cast.by_id(1))
        assert cast.by_id(1).bindings
