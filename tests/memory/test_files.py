import re
import textwrap
from contextlib import asynccontextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from familiar_engine.domain.chat import SPOKEN, Place, PlaceKind, Room
from familiar_engine.domain.events import FilesChanged, MemoriesChanged
from familiar_engine.domain.memory import Hand, Memory
from familiar_engine.domain.readers import OPEN
from familiar_engine.memory.files import disk, markup, shelf
from familiar_engine.running import open_familiar
from tests.waiting import until

TAVERN, DM = Room(123), Room(456)
FILE = "memory/topics/music.md"
CELLO = "Ingrid plays the cello on Sundays."
SECRET = "Tomas sold the zanzibar harp to pay a debt, and told nobody at all about it."
NOTES = "# Music\n\nThe inn has  a piano.\n"


class Desk:
    """The operator's editor, beside a familiar that looks at its files only when told to."""

    def __init__(self, home):
        self.home = home
        self.path = home.folder.path / FILE

    @asynccontextmanager
    async def opened(self, holder="a test"):
        async with open_familiar(
            self.home.data, self.home.folder, holder, self.home.clock
        ) as engine:
            await self.use(engine)
            yield self

    async def use(self, engine):
        self.engine, self.library = engine, engine.mind.library
        places = engine.history.places
        await places.remember(Place(123, PlaceKind.CHANNEL, "tavern", 1, readers=OPEN))
        await places.remember(Place(456, PlaceKind.DM, "Tomas <!-- 1 -->"))

    async def learn(self, text, *rooms, subject="topics/music", replacing=(), write=True):
        now = self.home.clock.now()
        memory = Memory(
            subject=subject,
            text=text,
            rooms=frozenset(rooms),
            written_by=Hand.WRITER,
            valid_from=now,
            recorded_at=now,
        )
        memory = await self.engine.history.memories.add(memory, replacing)
        if write:
            await self.library.write()
        return memory

    async def learn_both(self):
        return await self.learn(CELLO, TAVERN), await self.learn(SECRET, DM)

    async def erase(self, memory):
        connection = self.engine.history.connection

        def delete():
            with connection.db.atomic():
                connection.db.execute("DELETE FROM memories WHERE id = ?", [memory.id])

        await connection.run(delete)
        await self.library.write()

    async def save(self, text, name=FILE):
        self.home.write(name, text)
        await self.library.write()

    async def believed(self):
        memories = await self.engine.history.memories.believed(self.home.clock.now())
        return {each.text: set(each.rooms) for each in memories}

    @property
    def text(self):
        return self.home.read(FILE)

    @property
    def offered(self):
        return [each.text for each in self.library.passages]

    def holds(self, word):
        files = filter(lambda path: path.is_file(), self.home.folder.memory.rglob("*"))
        return any(word.encode() in path.read_bytes().replace(b"\0", b"") for path in files)


@pytest.fixture(autouse=True)
def editors_save_at_once(monkeypatch):
    monkeypatch.setattr(shelf, "_SAVING_S", 0)


@pytest.fixture
async def desk(bare_home):
    async with Desk(bare_home).opened() as desk:
        yield desk


def without(text, *parts):
    return "".join(line for line in text.splitlines(True) if not any(p in line for p in parts))


def unmarked(text):
    return re.sub(r" ?<!-- \d+ -->", "", text)


async def test_memories_stand_under_their_audience_and_are_no_passages(desk):
    await desk.learn_both()
    await desk.learn("They sang.", TAVERN, Room(123, SPOKEN))
    assert without(desk.text, "Learned to").replace("\n\n", "\n").split("\n") == [
        "# Music",
        "",
        "## Learned in #tavern <!-- rooms 123 -->",
        f"- {CELLO} <!-- 1 -->",
        r"## Learned in @Tomas <\!-- 1 --\> <!-- rooms 456 -->",
        f"- {SECRET} <!-- 2 -->",
        "## Learned in #tavern, a call in #tavern <!-- rooms 123 123/call -->",
        "- They sang. <!-- 3 -->",
        "",
    ]
    assert (desk.offered, desk.library.problems) == ([], [])


async def test_edits_made_while_it_runs_win_and_reload_no_settings(bare_home):
    desk, heard = Desk(bare_home), []
    bare_home.write(FILE, NOTES)
    async with bare_home.running() as engine:
        engine.events.listen(heard.append)
        await desk.use(engine)
        await until(lambda: FilesChanged() in heard)
        heard.clear()
        await desk.learn(CELLO, TAVERN, write=False)
        engine.events.publish(MemoriesChanged())
        await until(lambda: CELLO in desk.text)
        bare_home.write(FILE, desk.text.replace("cello", "viola") + "- She hums.\n")
        await until(lambda: "She hums. <!--" in desk.text)
        assert await desk.believed() == {
            CELLO.replace("cello", "viola"): {TAVERN},
            "She hums.": {TAVERN},
        }
        assert FilesChanged() not in heard
    assert bare_home.rows("SELECT written_by, replaced_by IS NULL FROM memories") == [
        ("writer", 0),
        ("operator", 1),
        ("operator", 1),
    ]


async def test_edits_made_while_it_is_stopped_win_but_not_over_what_was_never_written(bare_home):
    desk = Desk(bare_home)
    async with desk.opened():
        await desk.learn_both()
        await desk.learn("The ferry is late.", TAVERN, subject="topics/ferry")
        await desk.learn("The ferry sank.", TAVERN, subject="topics/ferry", write=False)
        await desk.learn("Nobody dances.", TAVERN, write=False)
    bare_home.write(FILE, edited := without(desk.text, "cello"))
    (bare_home.folder.memory / "topics/ferry.md").unlink()
    async with desk.opened(holder=None):
        assert (len(await desk.believed()), desk.text) == (5, edited)
    async with desk.opened():
        assert set(await desk.believed()) == {SECRET, "The ferry sank.", "Nobody dances."}
        assert "Nobody dances." in desk.text


async def test_a_stale_buffer_neither_retires_nor_revives(desk):
    cello, secret = await desk.learn_both()
    dance = await desk.learn("Nobody dances.", TAVERN)
    buffer = desk.text
    await desk.learn("The piano is out of tune.", TAVERN)
    await desk.engine.mind.retire(dance)
    await desk.erase(secret)
    for instrument in ("viola", "lute"):
        await desk.save(buffer.replace("cello", instrument).replace("dances", "jigs"))
        assert set(await desk.believed()) == {
            CELLO.replace("cello", instrument),
            "The piano is out of tune.",
        }
    assert not any(map(desk.holds, ("zanzibar", "jigs", "Tomas")))
    await desk.save(without(buffer, cello.text))
    assert set(await desk.believed()) == {"The piano is out of tune."}


async def test_a_new_line_saved_again_and_again_is_one_memory(desk):
    await desk.learn(CELLO, TAVERN)
    buffer = desk.text
    for line in ("She hums when it rains.", "She hums when it rains.", "She hums when it snows."):
        await desk.save(f"{buffer}- {line}\n")
        assert set(await desk.believed()) == {CELLO, line}


@pytest.mark.parametrize("moment", ["_write_draft", "replace"])
async def test_a_write_never_overwrites_an_edit_that_raced_it(desk, monkeypatch, moment):
    await desk.learn(CELLO, TAVERN)
    edits = [desk.text.replace("cello", "viola")]
    owner = disk.Path if moment == "replace" else disk.Disk
    step = getattr(owner, moment)

    def edit_first(*arguments):
        if edits:
            desk.home.write(FILE, edits.pop())
        return step(*arguments)

    monkeypatch.setattr(owner, moment, edit_first)
    await desk.learn(SECRET, DM)
    assert set(await desk.believed()) == {CELLO.replace("cello", "viola"), SECRET}
    assert "viola" in desk.text and "zanzibar" in desk.text


async def test_a_file_caught_half_saved_retires_nothing(desk, monkeypatch):
    await desk.learn_both()
    whole = desk.text
    monkeypatch.setattr(shelf.time, "sleep", lambda _: desk.home.write(FILE, whole))
    await desk.save("")
    assert set(await desk.believed()) == {CELLO, SECRET}


@pytest.mark.parametrize("notes", [NOTES, "\ufeff" + NOTES.replace("\n", "\r\n"), "p <!-- 1 -->\n"])
async def test_the_operators_text_is_kept_byte_for_byte(desk, notes):
    await desk.save(notes)
    offered = desk.offered
    for memory in await desk.learn_both():
        assert desk.text.startswith(notes)
        assert (desk.offered, desk.library.problems) == (offered, [])
        await desk.engine.mind.retire(memory)
        await desk.library.write()
    assert desk.text == notes


async def test_notes_may_follow_learned_lines_and_say_the_same(desk):
    await desk.save(f"{CELLO}\n")
    cello = await desk.learn(CELLO, TAVERN)
    await desk.save(desk.text + "\n## Mine\nNo bagpipes.")
    await desk.learn(SECRET, DM, replacing=[cello.id])
    assert desk.text.endswith("\n\n## Mine\nNo bagpipes.")
    assert (desk.offered, desk.library.problems) == ([CELLO, "Mine\nNo bagpipes."], [])


def rewrapped(text, width):
    paragraphs = (textwrap.fill(each, width, break_on_hyphens=False) for each in text.split("\n\n"))
    return "\n\n".join(paragraphs) + "\n"


MANGLINGS = {
    "heading deleted": lambda text: without(text, "rooms 456"),
    "headings and stamp deleted": lambda text: without(text, "Learned"),
    "heading's mark deleted": lambda text: text.replace("<!-- rooms 456 -->", ""),
    "heading's mark broken": lambda text: text.replace("456 -->", "456 ->"),
    "heading's room changed": lambda text: text.replace("rooms 456", "rooms 123"),
    "heading renamed": lambda text: re.sub("## Learned in @.*", "## Gossip", text),
    "heading unmade": lambda text: text.replace("## Learned", "Learned"),
    "heading and number deleted": lambda text: unmarked(without(text, "rooms 456")),
    "every comment stripped": lambda text: re.sub("<!--.*?-->", "", text),
    "every mark deleted": lambda text: unmarked(without(text, "Learned")),
    "that, and edited": lambda text: unmarked(without(text, "Learned")).replace("debt", "bet"),
    "number broken": lambda text: text.replace("<!-- 2 -->", "<!-- 2 ->"),
    "line made a heading": lambda text: text.replace("- Tomas", "## Tomas"),
    "heading put into a line": lambda text: text.replace("harp ", "harp\n## Mine\n"),
    "wrapped very narrow": lambda text: rewrapped(text, 24),
    "one paragraph": lambda text: " ".join(text.split()),
}


@pytest.mark.parametrize("mangle", MANGLINGS.values(), ids=MANGLINGS)
async def test_mangled_text_goes_nowhere_is_reported_and_is_still_erased(bare_home, mangle):
    desk = Desk(bare_home)
    async with desk.opened():
        await desk.save(NOTES)
        _, secret = await desk.learn_both()
    bare_home.write(FILE, mangled := mangle(desk.text))
    for _ in range(2):
        async with desk.opened():
            assert await desk.believed() == {CELLO: {TAVERN}, SECRET: {DM}}
            assert not re.search("zanzibar|nobody|cello", str(desk.offered))
            assert [each.path for each in desk.library.problems] == [desk.path]
            assert desk.text == mangled
    async with desk.opened():
        await desk.erase(secret)
        assert not desk.holds("zanzibar")


async def test_a_problem_says_how_to_mend_it(desk):
    await desk.save(NOTES)
    await desk.learn_both()
    await desk.save(without(desk.text, "rooms 456"))
    assert desk.offered == ["Music\nThe inn has  a piano."]
    heading = desk.library.problems[0].fix.split("`")[1]
    await desk.save(desk.text.replace("- Tomas", f"{heading}\n- Tomas"))
    assert desk.library.problems == []


@pytest.mark.parametrize(
    "tidy",
    [
        lambda text: rewrapped(text, 64),
        lambda text: "\ufeff" + text.replace("\n", "  \r\n"),
        lambda text: text.replace("\n- ", "\n  * "),
        unmarked,
    ],
)
async def test_an_editors_tidying_changes_no_memory(desk, tidy):
    await desk.learn_both()
    await desk.learn("A - B # C <!-- 1 -->\n## D \\* *E* " * 5, TAVERN)
    await desk.save(tidy(desk.text))
    assert (desk.offered, desk.library.problems) == ([], [])
    assert desk.home.rows("SELECT count(*), count(retired_at) FROM memories") == [(3, 0)]


@pytest.mark.parametrize("name", ["lore/music.md", "topics/music copy.md", "topics/music.MD"])
async def test_a_copy_is_not_the_operators_text_and_is_erased_too(desk, name):
    _, secret = await desk.learn_both()
    await desk.save(desk.text, f"memory/{name}")
    assert desk.offered == []
    assert "delete" in desk.library.problems[0].fix
    await desk.erase(secret)
    assert not desk.holds("zanzibar") and not desk.holds("Tomas")


async def test_a_renamed_topic_takes_its_memories_and_their_audiences_along(desk):
    await desk.learn_both()
    desk.path.rename(desk.path.with_name("songs.md"))
    await desk.library.write()
    assert await desk.believed() == {CELLO: {TAVERN}, SECRET: {DM}}
    assert desk.home.rows("SELECT DISTINCT subject FROM memories WHERE retired_at IS NULL") == [
        ("topics/songs",)
    ]
    assert (desk.offered, desk.library.problems, desk.path.exists()) == ([], [], False)


async def test_a_learned_title_is_not_offered(desk):
    await desk.learn(SECRET, DM)
    await desk.save(desk.text.replace("# Music\n", "# Music\nMine.\n"))
    assert desk.offered == ["Mine."]
    await desk.save(desk.text.replace("# Music\n", "Music\n\n"))
    assert desk.offered == ["Mine."]


async def test_files_from_another_history_are_left_alone(bare_home):
    desk = Desk(bare_home)
    async with desk.opened():
        await desk.learn_both()
    bare_home.folder.history.unlink()
    before = desk.text
    async with desk.opened():
        await desk.erase(await desk.learn("Something else.", TAVERN))
        assert (desk.text, desk.offered) == (before, [])
        assert "another history.db" in desk.library.problems[0].fix


async def test_with_files_off_nothing_is_shown_and_nothing_is_lost(desk):
    await desk.learn_both()
    await desk.engine.change_settings({"providers.memory.projectors": ["writer"]})
    await desk.learn("Nobody dances.", TAVERN)
    assert not desk.path.exists()
    await desk.engine.change_settings({"providers.memory.projectors": ["files"]})
    await desk.library.write()
    assert all(text in desk.text for text in (CELLO, SECRET, "Nobody dances."))


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
async def test_a_file_in_another_encoding_is_reported_and_still_erased(desk, encoding):
    _, secret = await desk.learn_both()
    desk.path.write_bytes(f"Café\n{desk.text}".encode(encoding))
    await desk.erase(secret)
    assert "UTF-8" in desk.library.problems[0].fix
    assert "Café" in desk.path.read_text(encoding) and not desk.holds("zanzibar")
    assert set(await desk.believed()) == {CELLO}


async def test_forgetting_a_person_deletes_their_file_with_the_notes_in_it(desk):
    await desk.save("# Tomas\nOwes me.\n", "memory/people/discord-2.md")
    await desk.erase(await desk.learn(SECRET, DM, subject="people/discord-2"))
    assert desk.library.has_file("discord-2")
    await desk.library.remove_person("discord-2")
    await desk.library.remove_person("../self/name")
    assert desk.home.folder.name_file.exists()
    assert (desk.offered, desk.holds("omas")) == ([], False)
    assert desk.home.rows("SELECT * FROM memory_files") == []


async def test_nothing_is_written_or_read_outside_memory(desk, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "diary.md").write_text("Private.")
    await desk.learn(CELLO, TAVERN)
    desk.path.parent.rename(tmp_path / "topics")
    desk.path.parent.symlink_to(outside)
    for subject in ("topics/harp", "topics/../../character", "self/name", f"{outside}/x"):
        await desk.learn(SECRET, DM, subject=subject)
    assert [path.name for path in outside.iterdir()] == ["diary.md"]
    assert not any(b"zanzibar" in path.read_bytes() for path in tmp_path.rglob("*.md"))
    assert (desk.offered, len(desk.library.problems)) == ([], 4)
    assert CELLO in await desk.believed()


async def test_lore_is_cut_into_passages_under_their_headings(desk):
    sentences = [f"Eel number {n} is long." for n in range(200)]
    await desk.save(f"# Marsh\nWet.\n## Eels\n{' '.join(sentences)}", "memory/lore/a/marsh.md")
    first, *rest = passages = desk.library.passages
    assert (first.subject, first.text) == ("lore/a/marsh", "Marsh\nWet.")
    assert all(each.text.startswith("Marsh › Eels\nEel") and len(each.text) < 1300 for each in rest)
    assert re.findall(r"Eel number \d+ is long\.", str(rest)) == sentences
    await desk.learn(CELLO, TAVERN)
    assert desk.library.passages is passages


async def test_limits_are_reported_and_retire_nothing(desk, monkeypatch):
    await desk.learn(CELLO, TAVERN)
    await desk.save("x" * 2**20 + desk.text)
    assert "1 MiB" in desk.library.problems[0].fix
    monkeypatch.setattr(disk, "MAX_FILES", 1)
    await desk.save("Wet.", "memory/people/a.md")
    assert "over the limit of 1 files" in desk.library.problems[0].fix
    assert set(await desk.believed()) == {CELLO}


AWKWARD = st.lists(
    st.sampled_from([*"-*+#\\<>! \n\ra\0é", "<!--", "-->", "12", " rooms ", "Learned in #"])
).map("".join)


@given(AWKWARD)
def test_blocks_join_back_into_the_same_text(text):
    assert "".join(block.raw for block in markup.parse(text)) == text


@given(AWKWARD, st.integers(4, 40))
def test_any_memory_reads_back_from_its_line_however_it_is_wrapped(text, width):
    line = f"- x {markup.escape(text)} <!-- 7 -->"
    wrapped = textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False)
    (block,) = markup.parse(wrapped)
    assert (block.kind, block.number) == (markup.Kind.TEXT, 7)
    assert block.text == markup.flat(f"x {text}")
