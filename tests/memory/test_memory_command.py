"""`familiar memory`"""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from familiar_engine.domain.errors import FamiliarError
from familiar_tui.cli.work.memory import rebuild_projection, write_memories
from familiar_tui.cli.work.memory_list import list_memories
from familiar_tui.moments import parse_moment
from tests.memory.overheard import answer, hear, note, write

OSLO = ZoneInfo("Europe/Oslo")
THURSDAY = datetime(2025, 6, 5, 0, 30, tzinfo=OSLO)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("2025-06-03", "2025-06-03 23:59"),
        (" 2025-06-03T18:00 ", "2025-06-03 18:00"),
        ("2025-06-03T18:00Z", "2025-06-03 20:00"),
        ("3.6.2025", "2025-06-03 23:59"),
        ("June 3, 2025 6pm", "2025-06-03 18:00"),
        ("3 June 18:00", "2025-06-03 18:00"),
        ("24 dec", "2024-12-24 23:59"),
        ("Last  Tuesday", "2025-06-03 23:59"),
        ("last thursday at 9am", "2025-05-29 09:00"),
        ("yesterday", "2025-06-04 23:59"),
        ("00:10", "2025-06-05 00:10"),
        ("2 hours ago", "2025-06-04 22:30"),
    ],
)
def test_a_moment_is_read_as_people_type_it(typed, meant):
    assert f"{parse_moment(typed, THURSDAY, OSLO).astimezone(OSLO):%Y-%m-%d %H:%M}" == meant


@pytest.mark.parametrize("typed", ["03/06/2025", "soonish", "", "2025-13-40", "monday 25:00"])
def test_a_doubtful_moment_is_refused(typed):
    with pytest.raises(FamiliarError, match="last Tuesday"):
        parse_moment(typed, THURSDAY, OSLO)


async def test_it_lists_what_was_believed_beside_a_running_familiar(home, engine, llm, clock):
    await hear(engine, "I live in Oslo")
    await write(engine, llm, note("Ingrid lives in Oslo."), session="Talk of home.")
    clock.advance(2 * 86400)
    await hear(engine, "I live in Bergen")
    await write(engine, llm, note("Ingrid lives in Bergen.", replaces=[1]))

    then = await home.shell("memory", "list", "--about", "INGRID", "--as-of", "2 June 2025")

    assert then.out == (
        "Ingrid (people/console-ingrid)\n"
        "  2025-06-01  Ingrid lives in Oslo.  [#tavern; superseded 2025-06-03]\n"
    )
    with pytest.raises(FamiliarError, match="in use by a test"):
        await write_memories(home.data, home.folder)


async def test_it_writes_and_asks_before_a_rebuild(home, llm, capsys):
    async with home.running() as engine:
        await hear(engine, "I keep bees")
    llm.side = lambda _: answer(note("Ingrid keeps bees."))

    await write_memories(home.data, home.folder)
    with pytest.raises(FamiliarError, match="--yes"):
        await rebuild_projection(home.data, home.folder, "writer", imported=False, ask=True)
    assert len(llm.side_requests) == 1
    assert "Ingrid keeps bees." in home.read("memory/people/console-ingrid.md")
    llm.side = lambda _: answer(note("Ingrid is a beekeeper."))
    for name in ("writer", "summaries", "index", "files"):
        await rebuild_projection(home.data, home.folder, name, imported=False, ask=False)
    await list_memories(home.data, home.folder, None, None)

    out, err = capsys.readouterr()
    assert "about 1 call to mistral-small" in err
    assert out.splitlines() == [
        "Wrote 1 memory.",
        "Wrote 1 memory.",
        "No new summaries.",
        "Rebuilt the index.",
        "Wrote the memory files.",
        "Ingrid (people/console-ingrid)",
        "  2025-06-01  Ingrid is a beekeeper.  [#tavern]",
    ]
