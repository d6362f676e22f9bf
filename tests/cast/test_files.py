"""Sheets as people keep them on disk, and the history of their changes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from familiar_engine.cast.bindings import Binding, Reach
from familiar_engine.cast.checking import problems_of
from familiar_engine.cast.standing import standing, with_standing
from familiar_engine.domain.chat import CONSOLE, Author, Caller, Place, PlaceKind
from familiar_engine.domain.errors import ChangedMeanwhileError, NotAllowedError
from familiar_engine.facts import compile_sheet
from familiar_engine.running import open_familiar
from tests.waiting import until

INGRID = Caller(Author("discord", "11", "ingrid"))
TOMAS = Caller(Author("discord", "12", "tomas"))


@pytest.fixture
async def opened(bare_home):
    async with open_familiar(bare_home.data, bare_home.folder, "a test") as engine:
        yield engine


async def latest(engine, back=0):
    return (await engine.cast.changes.revisions())[back]


async def test_hand_edits_count_at_once_and_can_be_undone(engine, home):
    cast = engine.cast
    assert (cast.familiar.name, cast.familiar.text) == ("Wisp", "")

    home.write("entities/12-old-mill.txt", "\ufeffcreaks\r\n$respnd\r\n")
    home.write("entities/12.toml", 'Bindings = "Channel: 0"\nmemories = "burned once"')
    await until(lambda: cast.bound_in(CONSOLE) and cast.by_id(12).memories)
    mill = cast.by_id(12)
    assert (mill.name, mill.memories, cast.is_trusted(mill)) == ("Old Mill", ["burned once"], True)
    await until(lambda: "Entity 12, line 2, column 1" in home.read("logs/familiar.log"))

    home.write("entities/12-old-mill.txt", "has fallen down\r\n")
    await until(lambda: "fallen" in cast.by_id(12).text)
    await cast.follow_files()
    await engine.cast_editing.undo(await latest(engine))
    assert home.read("entities/12-old-mill.txt") == "creaks\r\n$respnd\r\n"


async def test_files_that_cannot_be_used_are_named_and_lend_no_trust(opened, bare_home):
    for name in (
        "aria.txt",
        "3-a.txt",
        "3-b.txt",
        "0-x.txt",
        "4 Captain Vex.TXT",
        "5-c.txt~",
        "3-a.toml",
    ):
        bare_home.write(f"entities/{name}", "is here")
    bare_home.write("entities/4.toml", 'owner = "discord-1')
    await opened.cast.follow_files()

    assert [each.name for each in opened.cast.entities] == ["Wisp", "A", "Captain Vex"]
    named = sorted(problem.path.name for problem in opened.cast.problems)
    assert named == ["0-x.txt", "3-a.toml", "3-b.txt", "4.toml", "aria.txt"]
    assert not opened.cast.is_trusted(opened.cast.by_id(4))


@pytest.mark.parametrize("name", ["../../x", "goblin", "Ærø the 2nd!", "🔥", "a" * 80, "CON"])
async def test_any_name_survives_a_restart(opened, bare_home, name):
    await opened.cast_editing.create(name, "is odd")
    async with open_familiar(bare_home.data, bare_home.folder, None) as again:
        assert (again.cast.by_id(1).name, again.cast.by_id(1).text) == (name, "is odd\n")
    assert len(list(bare_home.folder.entities.glob("1-*.txt"))) == 1


async def test_bad_input_is_refused_and_nothing_is_overwritten(opened, bare_home):
    editing = opened.cast_editing
    for name, text in (("", ""), ("a: b", ""), ("wisp", ""), ("\x1b[2J", ""), ("A", "x" * 200_000)):
        with pytest.raises(NotAllowedError):
            await editing.create(name, text)
    aria = await editing.create("Aria", "is tall")
    path = bare_home.write(f"entities/{aria.id}-aria.txt", "is short\n")
    with pytest.raises(ChangedMeanwhileError):
        await editing.write(aria, "is wide")
    assert path.read_text() == "is short\n"


async def test_an_id_is_never_given_twice_and_a_deletion_can_be_undone(opened, bare_home):
    editing = opened.cast_editing
    aria = await editing.create("Aria", "is tall")
    await opened.cast_binding.bind(aria, Reach.CHANNEL, CONSOLE)
    await editing.write(aria, aria.text, name="Arianne")
    await editing.delete(aria)
    assert not list(bare_home.folder.entities.glob("1*"))
    async with open_familiar(bare_home.data, bare_home.folder, None) as again:
        assert await again.cast.new_id() == 2

    await editing.undo(await latest(opened))
    assert [each.name for each in opened.cast.bound_in(CONSOLE)] == ["Arianne"]
    await editing.undo(await latest(opened, back=3))  # The binding, and not the later name.
    assert (opened.cast.bound_in(CONSOLE), opened.cast.by_id(1).name) == ([], "Arianne")


async def test_trust_is_lost_to_any_other_hand_and_only_given_back_on_purpose(opened):
    cast, editing = opened.cast, opened.cast_editing
    aria = await editing.create("Aria", "$edit ingrid")
    await editing.write(aria, "$edit ingrid\n$model http://localhost:1:m", INGRID)
    await editing.write(cast.by_id(1), cast.by_id(1).text + "is tall")
    assert not cast.may_call(cast.by_id(1), "http://localhost:1:m")
    assert "allowed_models" in problems_of(cast, cast.by_id(1))[0].message

    with pytest.raises(NotAllowedError, match="changed again"):
        await editing.undo(await latest(opened, back=1))
    await editing.undo(await latest(opened))
    assert not cast.is_trusted(cast.by_id(1))
    await editing.undo(await latest(opened, back=2))
    assert (cast.by_id(1).text, cast.is_trusted(cast.by_id(1))) == ("$edit ingrid\n", True)

    await editing.transfer(aria, INGRID)
    assert not cast.is_trusted(cast.by_id(1))
    await editing.adopt(cast.by_id(1))
    assert cast.is_trusted(cast.by_id(1))


async def test_a_reference_opens_no_sheet_to_someone_who_may_not_view_it(opened):
    cast, editing = opened.cast, opened.cast_editing
    diary = await editing.add("Diary", "is secret", INGRID)
    shared = await editing.add("Inn", "$edit @everyone", INGRID)
    for reference in ("{{entity:1}}", "$if true: {{ ENTITY:1 }}", "{{entity:99}}"):
        with pytest.raises(NotAllowedError, match="refers to entity"):
            await editing.write(shared, shared.text + reference, TOMAS)

    await editing.write(diary, "$view tomas", INGRID)
    spy = await editing.add("Spy", "{{entity:1}}\n$edit tomas", TOMAS)
    assert cast.may_refer(spy, cast.by_id(1))
    await editing.write(cast.by_id(1), "is secret again", INGRID)
    assert not cast.may_refer(spy, cast.by_id(1))
    with pytest.raises(NotAllowedError, match="refers to entity"):
        await editing.transfer(spy, INGRID, TOMAS)


async def test_bindings_add_up_and_the_narrowest_persona_wins(opened, bare_home):
    thread = Place(3, PlaceKind.THREAD, "t", server_id=1, parent_id=2)
    lines = ["server 1", "channel 2", "channel 1", "discord-11", "discord-11 in channel 2"]
    for id, line in enumerate(lines, 1):
        bare_home.write(f"entities/{id}-e.txt", "")
        bare_home.write(f"entities/{id}.toml", f'bindings = ["{line}"]')
    await opened.cast.follow_files()

    assert [each.id for each in opened.cast.bound_in(thread)] == [2, 1]
    assert opened.cast.persona_of(INGRID.author, thread).id == 5
    assert opened.cast.persona_of(INGRID.author, CONSOLE).id == 4
    assert not opened.cast.persona_of(TOMAS.author, thread)


@given(st.sampled_from(Reach), st.integers(0, 2**63 - 1), st.sampled_from(["discord-1", "a-b-c"]))
def test_a_binding_reads_back(reach, id, player):
    binding = Binding(reach, 0 if reach is Reach.EVERYWHERE else id, player)
    assert Binding.parse(str(binding)) == binding


LINES = ["is tall", "", "$stream", "$stream full # live", "$if mentioned: $stream", "$# note"]


@given(st.lists(st.sampled_from(LINES), max_size=6), st.sampled_from(["", "lines", 'full "-"']))
def test_a_form_sets_its_directive_and_touches_nothing_else(lines, value):
    before = compile_sheet("".join(f"{line}\n" for line in lines))
    after = compile_sheet(with_standing(before, "stream", value))
    assert standing(after, "stream") == value
    assert [line.text for line in after.lines if not line.text.startswith("$stream")] == [
        line for line in lines if not line.startswith("$stream")
    ]
