"""SIGKILL at a random moment of a job that changes the folder."""

import asyncio
import json
import shutil
import signal
import sqlite3
import time
from contextlib import closing

from familiar_engine.config.folders import DataFolder
from familiar_engine.running import open_familiar
from familiar_engine.store.migrations import APPLICATION_ID, MIGRATIONS
from tests.endurance.processes import output_of, run_through, started
from tests.endurance.world import check_sound
from tests.home import Home
from tests.memory.overheard import DM, TAVERN, YARD, hear

LINES = 1500
BOATS = 60
_COMMENTED = "# Written by hand.\nchattiness = 'round 0'  # Keep this.\n"


async def a_settings_edit(world, random, kills):
    world.home.write("character.toml", _COMMENTED)
    commands = [
        ["config", "set", "chattiness", "round {n}"],
        ["config", "set", "backdrop", "scene {n}", "--channel", world.inn.tavern.id],
    ]

    async def check(home):
        text = home.read("character.toml")
        assert all(kept in text for kept in ("# Written by hand.", "# Keep this.", "round "))

    return await _cut_short(world, random, kills, commands, check, forever=True)


async def an_import(world, random, kills):
    log = _write_log(world)

    async def check(home):
        assert _count(home) in (0, LINES), "An import was left half done"

    return await _cut_short(world, random, kills, [["import", log]], check)


async def a_memory_pass(world, random, kills):
    async with open_familiar(world.home.data, world.home.folder, "the set-up") as engine:
        for number in range(BOATS):
            await hear(engine, f"I own boat{number}", place=(TAVERN, YARD, DM)[number % 3])
        await engine.inbox.close()
    boats = sorted(f"Ingrid owns boat{number}." for number in range(BOATS))

    async def check(home):
        async with open_familiar(home.data, home.folder, "the check") as engine:
            await engine.mind.projectors.run_now("writer")
            await engine.mind.library.write()
        current = home.rows("SELECT text FROM memories WHERE retired_at IS NULL")
        assert sorted(text for (text,) in current) == boats, "A memory was lost or doubled"
        page = home.read("memory/people/console-ingrid.md")
        assert all(page.count(boat) == 1 for boat in boats), "A file and the history disagree"

    return await _cut_short(world, random, kills, [["memory", "write"]], check)


async def a_migration(world, random, kills):
    write_first_version(world.home.folder.history, 10 * LINES)

    async def check(home):
        assert home.rows("PRAGMA user_version") == [(len(MIGRATIONS),)]
        kept = home.rows("SELECT count(*) FROM turns WHERE text LIKE 'line %'")
        assert kept == [(10 * LINES,)], "A migration lost turns"

    return await _cut_short(world, random, kills, [["import", _write_log(world, 1)]], check)


async def a_restore(world, random, kills):
    home, backup = world.home, world.home.data.path.parent / "backup.zip"
    home.write("character.md", "Before.")
    await run_through(world, home, ["import", _write_log(world)], ["backup", backup])
    await run_through(world, home, ["forget", "Tomas", "--yes"])
    home.write("character.md", "After.")
    async with open_familiar(home.data, home.folder, "the set-up") as engine:
        await hear(engine, "Said after the backup")
        await engine.inbox.close()

    async def check(home):
        state = home.read("character.md"), _count(home)
        assert state in (("Before.", LINES // 2), ("After.", LINES // 2 + 1)), state
        files = filter(lambda path: path.is_file(), home.folder.path.rglob("*"))
        assert not [path for path in files if b"hidden cove" in path.read_bytes()]

    return await _cut_short(world, random, kills, [["restore", backup, "--yes"]], check)


def write_first_version(path, turns):
    """A history as the first migration leaves it."""
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(MIGRATIONS[0].read_text())
        db.executescript(f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = 1")
        db.execute(
            "INSERT INTO places VALUES ('wisp', 1, 'dm', 'a', NULL, '', NULL, '', NULL, NULL, NULL)"
        )
        db.executemany(
            "INSERT INTO turns VALUES (NULL, 'wisp', 1, '', 'console-' || lower(:name), 'console',"
            " lower(:name), :name, :name, :text, '2025-01-01T00:00:00.000+00:00', :n, 'full_rp',"
            " 'heard', '')",
            [{"name": "Ingrid", "text": f"line {n}", "n": n} for n in range(turns)],
        )


async def _cut_short(world, random, kills, commands, check, forever=False):
    """Each kill strikes a fresh copy. One that comes too late is not counted."""
    async with started(world, world.home):  # So that the first fork's wait is not timed.
        pass
    home, began = _copy_of(world.home), time.perf_counter()
    await run_through(world, home, *commands)
    whole_s = time.perf_counter() - began
    while kills:
        home = _copy_of(world.home)
        async with started(world, home, *commands, forever=forever) as process:
            await asyncio.sleep(random.uniform(0, whole_s * (3 if forever else 1)))
        assert process.exitcode in (0, -signal.SIGKILL), output_of(home).read_text()[-2000:]
        kills -= process.exitcode != 0
        whole_s *= 0.9 if process.exitcode == 0 else 1
        await check_sound(home)
        await check(home)
    return {}


def _copy_of(home):
    copy = home.data.path.with_name("copy")
    shutil.rmtree(copy, ignore_errors=True)
    return Home(DataFolder(shutil.copytree(home.data.path, copy)), None)


def _count(home):
    return home.rows("SELECT count(*) FROM turns")[0][0]


def _write_log(world, lines=LINES):
    path = world.home.data.path.with_name("log.jsonl")
    with path.open("w") as file:
        for n in range(lines):
            author, text = ("Tomas", "the hidden cove") if n % 2 else ("Ingrid", "the open road")
            line = {"id": n, "channel": 1, "author": author, "text": f"{text} {n}"}
            print(json.dumps(line | {"time": "2025-01-01T00:00:00Z"}), file=file)
    return path
