import sqlite3
from contextlib import closing

import pytest

from familiar_engine.domain.chat import SPOKEN, Author, Mode, Room
from familiar_engine.domain.errors import FileError
from familiar_engine.domain.memory import Hand
from familiar_engine.running import open_familiar
from familiar_engine.transfer.folder.whole import import_folder
from familiar_engine.transfer.homes import home_for
from tests.transfer.samples import (
    CELLAR,
    DM,
    INGRID,
    SERVER,
    SETTINGS,
    STAGE,
    TAVERN,
    TURNS,
    old_folder,
    write_files,
)


@pytest.fixture
def old(tmp_path):
    with closing(old_folder(tmp_path / "aria")):
        yield tmp_path / "aria"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


async def bring_folder(engine, path):
    report = await import_folder(engine.mind, path, lambda *_: None)
    await engine.files.reload([engine.files.folder.channels])
    return report


async def test_a_folder_becomes_a_new_familiar_and_is_left_untouched(bare_home, old):
    before = contents(old)
    bare_home.write("../_default/character.toml", 'memory.embedding_model = ""')
    outcome = await bare_home.shell("import", old)
    assert outcome.code == 0, outcome.err
    assert contents(old) == before
    for words in ("6 turns", "into aria", "llm.mood_eval", "subscription 2", "mix audiences: 3"):
        assert words in outcome.out

    folder = bare_home.data.open("aria")
    async with open_familiar(bare_home.data, folder, "a test") as aria:
        assert aria.files.problems == []
        assert (aria.name, aria.files.persona.text) == ("Aria", "A heron in a waistcoat.")
        assert aria.settings.llm.main_prose.temperature == 0.9
        assert aria.profile.mode(TAVERN) is Mode.FULL_RP
        assert aria.profile.backdrop(TAVERN).text == "Write like a ballad."
        assert aria.profile.subscriptions.text_channels == {TAVERN, STAGE}
        asked, reply = await aria.history.turns.latest(TAVERN, 9)
        assert (asked.author, reply.author) == (Author(*INGRID), None)
        tavern = aria.history.places.known[TAVERN]
        assert (tavern.label, tavern.server_id, tavern.readers) == ("#tavern", SERVER, None)
        (summary,) = await aria.history.summaries.to_show(aria.audiences.of(Room(TAVERN)), 5)
        assert (summary.text, summary.last_turn_id) == ("The ferry left.", reply.id)
        assert aria.mind.people.called("inga") == ["discord-1"]
    assert "temperature = 0.9  # livelier" in folder.settings.read_text()
    assert "# game night" in folder.subscriptions.read_text()
    assert (folder.path / "imported/character.toml").read_text() == SETTINGS


async def test_what_it_learned_keeps_to_those_who_could_read_every_room(idle, old, bare_home):
    await bring_folder(idle, old)
    memories = await idle.history.memories.believed(idle.clock.now())
    assert {(each.subject, each.text) for each in memories} == {
        ("people/discord-1", "She owes the miller forty crowns."),
        ("people/discord-1", "Likes: plums"),
        ("people/discord-1", "Likes: long walks"),
        ("topics/the-mill", "It burned down in May."),
        ("sessions/2025-03-04-evening", "We talked about debts."),
    }
    rooms = {Room(TAVERN), Room(DM), Room(STAGE), Room(STAGE, SPOKEN), Room(CELLAR, SPOKEN)}
    assert all((each.rooms, each.written_by) == (rooms, Hand.IMPORT) for each in memories)
    everywhere = " ".join(passage.text for passage in idle.mind.library.passages)
    assert "ferry sails" in everywhere
    assert not any(word in everywhere for word in ("miller", "plums", "burned", "debts"))
    assert "forty crowns" in bare_home.read("memory/people/discord-1.md").split("Learned in")[1]


async def test_the_operator_can_widen_a_memory_as_the_report_says(idle, old, bare_home):
    await bring_folder(idle, old)
    title, *rest = bare_home.read("memory/topics/the-mill.md").splitlines(keepends=True)
    bare_home.write(
        "memory/topics/the-mill.md", "".join([title, "It burned down in May.\n", *rest])
    )
    await idle.mind.library.load(read_only=False)
    assert idle.mind.library.problems == []
    assert any("burned down" in passage.text for passage in idle.mind.library.passages)


async def test_the_writer_goes_on_from_the_old_watermark(idle, old, bare_home):
    await bring_folder(idle, old)
    unread = bare_home.rows("SELECT text FROM unread_turns JOIN turns ON id = turn_id ORDER BY id")
    assert unread == [(text,) for *_, text, _ in TURNS[3:]]


async def test_someone_forgotten_stays_forgotten(idle, old, bare_home):
    await bring_folder(idle, old)
    await idle.mind.erasure.forget("discord-1")
    memories = bare_home.rows("SELECT * FROM memories")
    report = await bring_folder(idle, old)
    assert report.passed_over == {"erased before": len(TURNS)}
    assert bare_home.rows("SELECT * FROM memories") == memories
    for content in contents(bare_home.folder.path).values():
        assert b"Inga" not in content and b"forty crowns" not in content


async def test_the_operators_own_files_and_settings_stay(idle, old, bare_home):
    bare_home.write("character.toml", '# mine\ndisplay_tz = "Asia/Tokyo"\n')
    bare_home.write("subscriptions.toml", "[[subscription]]\nchannel_id = 99\n")
    bare_home.write("memory/people/discord-1.md", "# Ing\n\nMy sister.\n")
    report = await bring_folder(idle, old)
    assert (idle.name, idle.settings.display_tz) == ("Wisp", "Asia/Tokyo")
    assert idle.settings.aliases == ["Ari"]
    assert idle.profile.subscriptions.text_channels == {99, TAVERN, STAGE}
    assert "My sister." in bare_home.read("memory/people/discord-1.md")
    assert bare_home.read("imported/memory/self/name.md") == "Aria\n"
    assert "character.toml: display_tz: yours differs, and stays" in report.left_out

    again = await bring_folder(idle, old)
    assert not +again.added
    assert len(bare_home.turns()) == len(TURNS)


async def test_the_oldest_kind_of_history_in_a_renamed_folder(idle, tmp_path, bare_home):
    write_files(tmp_path / "copy", {"character.toml": '\ufeffdisplay_tz = "Asia/Tokyo"\r\n'})
    with closing(sqlite3.connect(tmp_path / "copy/history.db")) as db:
        db.executescript("""
            CREATE TABLE turns (id, familiar_id, channel_id, role, speaker, content, timestamp);
            INSERT INTO turns VALUES (1, 'aria', 5, 'user', 'Old Tom', 'hi', '2024-01-01 12:00:00'),
                (2, 'aria', 5, 'assistant', NULL, 'hello', '2024-01-01 11:59:00');
            CREATE TABLE summaries (familiar_id, last_summarised_id, summary_text);
            INSERT INTO summaries VALUES ('aria', 2, 'Everything, everywhere.');
        """)
    await bring_folder(idle, tmp_path / "copy")
    asked, reply = await idle.history.turns.latest(5, 9)
    assert asked.author == Author("legacy-discord", "Old Tom", "Old Tom", "Old Tom")
    assert (asked.at.hour, reply.text) == (12, "hello")
    assert bare_home.rows("SELECT * FROM summaries") == []


async def test_links_that_lead_outside_are_not_followed(idle, old, tmp_path, bare_home):
    write_files(tmp_path, {"elsewhere/diary.md": "not for the familiar"})
    (old / "memory/lore/diary.md").symlink_to(tmp_path / "elsewhere/diary.md")
    (old / "memory/lore/more").symlink_to(tmp_path / "elsewhere")
    (old / "memory/lore/round").symlink_to(old / "memory")
    report = await bring_folder(idle, old)
    assert sum("leads outside" in each for each in report.left_out) == 2
    assert not any(b"not for the" in each for each in contents(bare_home.folder.path).values())


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("history.db", "not a database" * 99, "history.db: cannot be read"),
        ("character.toml", "aliases = [", "character.toml: line 1"),
    ],
    ids=["history", "settings"],
)
async def test_a_broken_folder_leaves_no_familiar(bare_home, tmp_path, name, text, cause):
    write_files(tmp_path / "aria", {name: text})
    with (
        pytest.raises(FileError, match=cause),
        home_for(bare_home.data, tmp_path / "aria", None) as folder,
    ):
        async with open_familiar(bare_home.data, folder, "a test") as engine:
            await bring_folder(engine, tmp_path / "aria")
    assert [each.id for each in bare_home.data.installed()] == ["wisp"]


async def test_a_file_that_cannot_be_written_undoes_the_rest(idle, old, bare_home):
    settings = bare_home.read("character.toml")
    (bare_home.folder.path / "modes").symlink_to("nowhere/\N{SNOWMAN}" + "x" * 300)
    with pytest.raises(FileError, match="full_rp"):
        await bring_folder(idle, old)
    assert (bare_home.read("character.toml"), bare_home.turns()) == (settings, [])
    assert not bare_home.folder.subscriptions.exists()


def test_a_folder_is_not_imported_into_itself(bare_home):
    path = bare_home.folder.path
    with pytest.raises(FileError, match="into itself"), home_for(bare_home.data, path, None):
        pass
