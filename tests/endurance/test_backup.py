"""`familiar backup` and `familiar restore`, and the copy that a migration makes."""

import asyncio
import os
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from familiar_engine.domain.chat import Author
from familiar_engine.running import open_familiar
from familiar_engine.store import migrations
from familiar_tui.cli import main
from tests.memory.overheard import DM, TAVERN, hear, note, write
from tests.standins.openai import KEY


@pytest.fixture
def familiar(home):
    async def run(*arguments):
        arguments = ["--data", str(home.data.path), *map(str, arguments)]
        with patch("signal.signal"):  # Only the main thread may.
            return await asyncio.to_thread(CliRunner().invoke, main, arguments)

    return run


@pytest.fixture
async def backup(home, familiar, tmp_path):
    async with open_familiar(home.data, home.folder, "a test", home.clock) as engine:
        await hear(engine, "I keep bees")
        await engine.inbox.close()
    home.write("character.md", "Before.").chmod(0o700)
    path = Path((await familiar("backup", tmp_path)).stdout.strip())
    home.write("character.md", "After.")
    return path


def holding(home, text):
    files = filter(Path.is_file, home.folder.path.rglob("*"))
    return [path.name for path in files if text.encode() in path.read_bytes()]


async def test_a_restore_brings_back_all_but_what_was_taken_back(home, llm, familiar, tmp_path):
    path, tomas = tmp_path / "wisp.zip", Author("discord", "2", "tomas")
    home.write("memory/lore/inn.md", f"The inn is old. {KEY}")
    home.write("memory/lore/books/inn/.original.json", '{"creator": "Odile"}')
    async with home.running() as engine:
        await hear(engine, "I keep bees")
        await hear(engine, "I hid the sapphire", "Tomas")
        await write(engine, llm, note("Ingrid keeps bees."), note("He hid it.", "Tomas", turns=[2]))
        await engine.mind.library.write()
        for text in ("my pin is zebra", "I live at Elmhurst"):
            await hear(engine, text, place=TAVERN if "pin" in text else DM)
        assert (await familiar("backup", path)).exit_code == 0
        assert "in use by a test" in (await familiar("restore", path, "-y")).stderr

        await engine.mind.erasure.forget("console-tomas")
        await engine.mind.erasure.delete_place(DM.id)
        await engine.mind.erasure.edit_message(TAVERN.id, "my pin is zebra", "my pin is private")
        await engine.calls.set_heard(tomas, False)
        await hear(engine, "said after the backup")
    home.write("memory/lore/later.md", "Written after the backup.")
    home.write(".git/config", "the operator's own")

    for repeated in ("Erasures repeated: 2. Edits repeated: 1.",) * 2:
        assert repeated in (await familiar("restore", path, "--yes")).stdout
        assert [text for text, _ in home.turns()] == ["I keep bees", "my pin is private"]
    assert "Ingrid keeps bees." in home.read("memory/people/console-ingrid.md")
    assert home.read("memory/lore/inn.md") == "The inn is old. [secret]"
    assert holding(home, "Odile") == [".original.json"]
    assert home.rows("SELECT speaker FROM unheard") == [("discord-2",)]
    assert not [*holding(home, "sapphire"), *holding(home, "He hid"), *holding(home, "after the")]
    assert holding(home, "operator's own") == ["config"]


async def test_a_backup_may_be_named_by_a_relative_path(home, familiar, backup, monkeypatch):
    monkeypatch.chdir(backup.parent)

    for command in (["backup", "b.zip"], ["restore", "b.zip", "--yes"]):
        assert (await familiar(*command)).exit_code == 0
    assert [text for text, _ in home.turns()] == ["I keep bees"]


async def test_on_a_new_machine_it_says_that_erasures_are_unknown(home, familiar, backup):
    result = await familiar("restore", backup, "--familiar", "willow")

    assert "no record of erasures" in result.stderr
    home.folder = home.data.open("willow")
    assert home.read("character.md") == "Before."
    modes = [path.stat().st_mode & 0o777 for path in (home.folder.character, home.folder.history)]
    assert modes == [0o700, 0o600] or os.name != "posix"
    assert home.rows("SELECT familiar_id, text FROM turns") == [("willow", "I keep bees")]


def _with_entry(path, name, content):
    with zipfile.ZipFile(path) as archive:
        entries = {each: archive.read(each) for each in archive.namelist()} | {name: content}
    with zipfile.ZipFile(path, "w") as archive:
        for each, content in entries.items():
            archive.writestr(each, content)


async def test_a_bad_backup_changes_nothing(home, familiar, backup):
    whole = backup.read_bytes()
    middle = len(whole) // 2
    for spoil, words in [
        (lambda: backup.write_bytes(whole[:middle]), "cut short"),
        (lambda: backup.write_bytes(whole[:middle] + bytes(9) + whole[middle + 9 :]), "damaged"),
        (lambda: zipfile.ZipFile(backup, "w").close(), "not made by"),
        (lambda: _with_entry(backup, "history.db", "rubbish " * 50), "not a database"),
        (lambda: backup.unlink(), "cannot be read"),
    ]:
        backup.write_bytes(whole)
        spoil()
        result = await familiar("restore", backup, "--yes")

        assert (result.exit_code, home.read("character.md")) == (1, "After.")
        assert words in result.stderr
    assert not list(home.folder.path.glob(".restor*"))


async def test_no_name_in_a_backup_leads_outside_the_folder(home, familiar, backup, tmp_path):
    _with_entry(backup, "../../../../escaped.md", "x")
    await familiar("restore", backup, "--yes")

    assert list(tmp_path.rglob("escaped.md")) == [home.folder.path / "escaped.md"]


async def test_nothing_is_replaced_unasked(home, familiar, backup):
    assert "Add --yes" in (await familiar("restore", backup)).stderr
    assert "--force" in (await familiar("backup", backup)).stderr
    assert "elsewhere" in (await familiar("backup", home.folder.path)).stderr


@pytest.mark.parametrize("moves", [1, 2, 4])
async def test_the_next_start_finishes_a_restore_that_was_stopped(home, familiar, backup, moves):
    rename, made = Path.rename, []

    def rename_a_few(source, target):
        made.append(target)
        if len(made) > moves:
            raise PermissionError(13, "Permission denied")
        return rename(source, target)

    with patch.object(Path, "rename", rename_a_few):
        assert "next start will finish" in (await familiar("restore", backup, "-y")).stderr
    async with open_familiar(home.data, home.folder, "a test"):
        assert (home.read("character.md"), len(home.turns())) == ("Before.", 1)


async def test_a_migration_keeps_a_copy_until_something_is_erased(
    home, backup, tmp_path, monkeypatch
):
    (mood := tmp_path / "mood.sql").write_text("ALTER TABLE turns ADD mood TEXT;")
    monkeypatch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, mood])
    async with home.running() as engine:
        (copy,) = migrations.copies_of(home.folder.history)
        with closing(sqlite3.connect(copy)) as db:
            assert db.execute("PRAGMA user_version").fetchone() == (len(migrations.MIGRATIONS) - 1,)
            assert db.execute("SELECT text FROM turns").fetchall() == [("I keep bees",)]
        await engine.mind.erasure.forget("console-ingrid")

    assert not holding(home, "bees")


async def test_a_draft_left_by_a_kill_is_swept_away(home):
    home.write(".holder", "the panel (process 1)")
    home.write("memory/people/.k2j4h5g6.tmp", "Ingrid keeps bees.")
    async with open_familiar(home.data, home.folder, "a test"):
        assert not holding(home, "bees")
