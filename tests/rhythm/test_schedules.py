"""The operator's schedules: as they are written, when they fire, and what scripts may do."""

import sys
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from familiar_engine.config.editing import change_row, change_settings
from familiar_engine.config.layers import read_settings
from familiar_engine.domain.errors import ChangedMeanwhileError, FamiliarError, FileError
from familiar_engine.rhythm.times import last_time, times_after
from tests.rhythm.days import configure, cues, settle, wait
from tests.standins.openai import KEY
from tests.waiting import until

ROW = '[[schedules]]\nid = "a"\nmessage = "Hi"\n'


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (ROW, "schedules 1: give either cron or fire_at"),
        (ROW + 'fireAt = "2027-01-01 10:00"', "1, fireat: is not a setting; did you mean fire_at?"),
        (ROW + 'cron = "61 * * * *"', "schedules 1, cron: has a bad minute"),
        (ROW + 'cron = "* * * * * *"', "cron: use five cron fields"),
        (ROW + 'cron = "0 0 31 2 *"', "cron: has a bad day-of-month"),
        (ROW + 'fire_at = "03/04/2027 10:00"', "fire_at: is ambiguous"),
        (ROW + "fire_at = 2027-03-04", "fire_at: use a date and a time"),
        (ROW + 'cron = "9:00"\nscript = "ls"', "give one of message, messages and script"),
        (ROW + 'cron = "9:00"\nthread = "Call"', "thread: call is the thread of what is said"),
        ((ROW + 'cron = "9:00"\n') * 2, "schedules: two have the id a"),
        ('[schedules]\nid = "a"', "head each one with [[schedules]]"),
        ('[[routes]]\n[[routes]]\nchanel = "x"', "routes 2, chanel: is not a setting; did you"),
        ('[[routes]]\nmode = "loud"', "routes 1, mode: use one of auto, mention, all"),
        ("[[routes]]\n" * 201, "routes: there may be 200 at most"),
        ("spend.cap = -1", "spend.cap: use a number from 0"),
    ],
)
def test_a_mistake_is_named(bare_home, text, complaint):
    bare_home.write("character.toml", text)
    with pytest.raises(FileError) as raised:
        read_settings(bare_home.folder)
    assert complaint in str(raised.value)


def test_rows_are_read_as_people_write_them(bare_home):
    loose = "\ufeff[[Schedules]]\r\nID = 7\r\nFire-At = 2027-03-04T18:30:00\r\nchannel = 12\r\n"
    bare_home.write("character.toml", loose + 'message = " Hi "\r\nwhile_sleeping = "Trigger-Wake"')
    [row] = read_settings(bare_home.folder)[0].schedules
    assert (row.id, row.fire_at, row.channel) == ("7", "2027-03-04 18:30", "12")
    assert (row.message, row.while_sleeping) == ("Hi", "trigger_wake")

    bare_home.write("character.toml", "[[schedule]]\nid = 'a'")
    assert "did you mean schedules?" in read_settings(bare_home.folder)[1][0].fix
    with pytest.raises(FamiliarError, match="Rhythm pane"):
        change_settings(bare_home.folder, {"schedules.cron": "9:00"})


@pytest.mark.parametrize(
    "text",
    [
        '# Mornings\n[[schedules]]\nid = "a"\nCron = "0 9 * * *"  # early\nmessage = "Hi"\n\n'
        '# Evenings\n[[schedules]]\nid = "b"\ncron = "0 21 * * *"\nmessage = "Bye"\n',
        '# Mornings\nschedules = [\n  { id = "a", Cron = "0 9 * * *", message = "Hi" },  # early\n'
        '  # Evenings\n  { id = "b", cron = "0 21 * * *", message = "Bye" },\n]\n',
    ],
)
def test_editing_a_row_keeps_its_place_and_comments(bare_home, text):
    def rows():
        return read_settings(bare_home.folder)[0].schedules

    folder, path = bare_home.folder, bare_home.write("character.toml", text)
    first, second = rows()
    change_row(folder, "schedules", first, {"cron": "8:15", "message": "", "messages": "x\ny"})
    assert [(row.cron, row.messages) for row in rows()] == [
        ("15 8 * * *", ["x", "y"]),
        (second.cron, []),
    ]
    edited = path.read_text()
    assert edited.index("# early") < edited.index("# Evenings") > edited.index("messages")

    with pytest.raises(ChangedMeanwhileError):
        change_row(folder, "schedules", first, {"enabled": False})
    with pytest.raises(FileError, match="two have the id b"):
        change_row(folder, "schedules", None, {"id": "b", "cron": "9:00", "message": "x"})
    assert path.read_text() == edited
    change_row(folder, "schedules", rows()[0], None)
    assert rows() == [second]


@given(
    zone=st.sampled_from(["Europe/Oslo", "America/New_York", "Australia/Lord_Howe"]).map(ZoneInfo),
    day=st.sampled_from([(3, 8), (3, 29), (4, 4), (10, 3), (10, 25), (11, 1)]),
    at=st.tuples(st.integers(0, 3), st.sampled_from([0, 15, 30, 45])),
    minutes=st.integers(0, 2 * 1440),
)
def test_a_daily_time_falls_once_a_day_whatever_the_clocks_do(zone, day, at, minutes):
    cron, start = f"{at[1]} {at[0]} * * *", datetime(2025, *day, tzinfo=UTC) - timedelta(days=2)
    times = list(takewhile(lambda t: t < start + timedelta(days=6), times_after(cron, zone, start)))
    dates = [each.astimezone(zone).toordinal() for each in times]
    assert dates == list(range(dates[0], dates[0] + len(dates)))

    now = start + timedelta(days=2, minutes=minutes)
    assert last_time(cron, zone, now) == max(each for each in times if each <= now)
    assert next(times_after(cron, zone, now)) == min(each for each in times if each > now)


async def test_a_schedule_speaks_in_its_channel_and_says_why_it_could_not(home, inn, llm):
    configure(
        home,
        f"""schedules = [
        {{ id = "pool", cron = "13:00", channel = "#Cellar", messages = ["one", "two"] }},
        {{ id = "new", cron = "13:00", channel = {inn.tavern.id}, message = "x", thread = "$new" }},
        {{ id = "lost", cron = "13:00", channel = "attic", message = "y" }},
        {{ id = "off", cron = "13:00", message = "z", enabled = false }},
        ]""",
    )
    async with home.running() as engine:
        await settle(engine)
        await wait(engine, hours=1)
        await wait(engine, days=1)
        timetable = engine.rhythm.timetable
        assert [timetable.outcome(timer) for timer in timetable.timers] == [
            *("fired", "fired"),
            "failed: no channel in an accepted server goes by attic",
            "",
        ]
    assert len(inn.cellar.sent) == len(inn.tavern.sent) == 2
    assert set(cues(home)) - {"one", "two"} == {"x"}
    assert all(request.text.count("Schedule: x") <= 1 for request in llm.requests)


async def test_a_script_gives_the_message_and_gets_no_secret(home, llm, monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", "a-secret-in-the-environment")
    scripts = {
        "tells": "import os; print(sorted(os.environ.items()))",
        "long": f"print('{KEY}', 'x' * 10**6)",
        "quiet": "",
        "fails": "raise SystemExit('no tide table')",
        "hangs": "import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(600)",
    }
    rows = ""
    for name, code in scripts.items():
        home.write(f"{name}.py", code)
        command = f'"{sys.executable}" -S {name}.py'
        rows += (
            f"[[schedules]]\nid = '{name}'\nfire_at = '2025-01-01 00:00'\nscript = '{command}'\n"
        )
    configure(home, rows)
    async with home.running() as engine:
        timetable = engine.rhythm.timetable

        def outcomes():
            return [timetable.outcome(timer) for timer in timetable.timers]

        await until(lambda: all(outcomes()) and sum("started" in o for o in outcomes()) == 1)
        pid = int(
            await until(lambda: home.folder.path.joinpath("pid").exists() and home.read("pid"))
        )
        await engine.inbox.wait_until_idle()
        await wait(engine, seconds=60)

        assert outcomes() == [
            *("fired", "fired", "its script had nothing to say"),
            "failed: the script ended with code 1. no tide table",
            "failed: the script was stopped after 60 s",
        ]
    await until(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie")
    told = " ".join(cues(home))
    assert "'PATH'" in told and "API_KEY" not in told and KEY not in told
