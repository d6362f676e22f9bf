"""The Rhythm pane, worked by keys."""

from tests.rhythm.busy_week import SETTINGS, live_through
from tests.rhythm.days import configure, held, post
from tests.waiting import until


async def test_the_operator_steers_the_rhythm(home, inn, llm):
    configure(home, SETTINGS)
    async with home.panel(size=(80, 24)) as operator:
        engine = operator.engine
        await live_through(engine, inn, llm)
        await operator.press("escape", "8")
        await operator.sees("tomorrow 08:30", "Friday 19:00", "awake until today 23:00", "$1.31")
        await operator.sees("$0.69 of $2", "Ask Ingrid about")

        await operator.press("space")
        await until(lambda: not engine.settings.schedules[0].enabled)
        assert "[[schedules]]  # for the early risers" in home.read("character.toml")

        await operator.press("n")
        await operator.enter("[b]tea")
        await operator.sees("Not saved: give either cron or fire_at")
        await operator.press("tab", "tab")
        await operator.paste("16:00")
        await operator.press("tab", "tab", "tab")
        await operator.enter("Call for tea")
        await operator.sees("[b]tea", "today 16:00")

        await operator.press("s")
        await operator.sees("asleep until tomorrow 08:00")
        await post(engine, inn.tavern, inn.tomas, "Wisp, are you there?")
        await operator.press("right")
        await operator.sees("Held 1", "Tomas: Wisp, are you")
        await operator.press("r")
        await until(lambda: not held(home) and len(inn.tavern.sent) == 2)

        second = '# the rest\n[[routes]]\nsender = "tomas"\n'
        home.write("character.toml", home.read("character.toml") + f"\n{second}")
        await operator.press("right")
        await operator.sees("2  from tomas")
        await operator.press("J", "J")
        await operator.sees("1  from tomas", "2  #cellar")
        assert f'{second}\n[[routes]]\nchannel = "#cellar"' in home.read("character.toml")
        await operator.press("x", "y")
        await operator.no_longer_sees("#cellar")
        await operator.press("x", "y")
        await operator.sees("No routes")
        await operator.press("right", "u")
        await operator.sees("Undo this change?", "It set the alarm 1")
        await operator.press("y")
        await operator.sees("(undone) set the alarm 1")
        assert engine.rhythm.timetable.own == []

        await operator.press("c")
        await operator.enter("0.5")
        await operator.sees("The spend cap is reached")
