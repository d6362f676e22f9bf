"""From the shell: what reaches the disk, and what comes back out."""

import json
import os
import shutil
import tomllib
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from familiar_engine.cards.parcel import open_parcel
from familiar_engine.config.lock import hold
from familiar_engine.memory.lore.shelf import LoreShelf
from tests.cards.samples import card, charx, entry, png, snapshot, text_chunk

WORLD_INFO = {
    "entries": {
        "0": {"uid": 0, "key": ["sluice"], "content": "The sluice sticks in frost.", "order": 5},
        "1": {"uid": 1, "key": ["toll"], "content": "The toll is two eels.", "position": 4},
    }
}


@pytest.fixture
def marten(familiar, saved, bare_home):
    familiar("new", "marten", "--card", saved(png(text_chunk(card())), "first.png"))
    return bare_home.data.open("marten")


def lore_of(folder):
    shelf = LoreShelf(folder.lorebooks)
    books = {book.folder: [each.text for each in book.entries] for book in shelf.read()}
    assert not shelf.problems
    return books


def test_a_card_unpacks_into_files_and_says_so(familiar, saved, bare_home):
    original = png(text_chunk(card(nickname="Mart")))
    result = familiar("new", "marten", "--card", saved(original))
    files = snapshot(Path(result.stdout.strip()))

    assert files["memory/self/name.md"].decode() == "Mårten\n"
    assert files["memory/self/alternate_greetings/02.md"] == b"Mind the step, {{user}}.\n"
    assert files["character.md"] == b""
    assert files["card/original.png"] == original
    assert files["memory/lore/books/eel-weir/0001-sluice.md"].endswith(b"sticks in frost.\n")
    settings = tomllib.loads(files["character.toml"].decode())
    assert (settings["profile"]["avatar"], settings["aliases"]) == ("avatar.png", ["Mart"])
    assert b"ccv3" not in files["avatar.png"]
    assert "the lorebook Eel Weir, 2 entries" in result.stderr
    assert not [name for name in files if name.startswith(("replaced", ".importing"))]


@pytest.mark.parametrize(("name", "id"), [("../../x", "x"), ("सीता", "सीता"), ("☺", "familiar")])
def test_with_no_familiar_named_a_card_makes_its_own(familiar, saved, bare_home, name, id):
    wisp = snapshot(bare_home.folder.path)
    familiar("import", saved(card(name=name)))

    assert bare_home.data.open(id).read_name() == name
    assert snapshot(bare_home.folder.path) == wisp


def test_a_newer_card_replaces_persona_and_lore_and_keeps_the_rest(familiar, saved, marten):
    own = {"character.md": "He limps.", "memory/people/ingrid.md": "Owes an eel."}
    for name, text in own.items():
        (marten.path / name).parent.mkdir(exist_ok=True)
        (marten.path / name).write_text(text)
    book = {"name": "The Weir", "entries": [entry(["toll"], "The toll is three eels.")]}
    newer = card(personality="kindly", scenario="", alternate_greetings=[], character_book=book)
    result = familiar("import", saved(newer))

    assert "personality.md:\n- gruff\n+ kindly" in result.stdout
    assert "- Sluice\n~ toll" in result.stdout
    assert lore_of(marten) == {"the-weir": ["The toll is three eels."]}
    files = snapshot(marten.path)
    assert not [each for each in files if each.startswith(("memory/self/sc", "memory/self/alt"))]
    assert all(files[name].decode() == text for name, text in own.items())
    assert files["replaced/1/memory/self/personality.md"] == b"gruff\n"


def test_at_a_terminal_it_asks_first(familiar, saved, marten, monkeypatch):
    before = snapshot(marten.path)
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda _: True)
    result = familiar("import", saved(card(personality="kindly")))

    assert (result.exit_code, "+ kindly" in result.stdout) == (1, True)
    assert snapshot(marten.path) == before
    assert familiar("import", saved(card(personality="kindly")), "--yes").exit_code == 0


def test_another_characters_persona_is_set_aside(familiar, saved, bare_home):
    result = familiar("import", saved(card()), "--familiar", "wisp")

    assert "- You are dry, nosy and secretly soft-hearted." in result.stdout
    assert bare_home.read("character.md") == ""
    assert "retired will-o'-the-wisp" in bare_home.read("replaced/1/character.md")
    assert not (bare_home.folder.self_notes / "quirks.md").exists()


def test_the_same_card_again_leaves_edits_alone_unless_forced(familiar, saved, marten):
    marten.card_field("personality").write_text("mellowed")
    path = saved(png(text_chunk(card())))

    assert "nothing new" in familiar("import", path).stdout
    assert marten.card_field("personality").read_text() == "mellowed"
    familiar("import", path, "--force")
    assert marten.card_field("personality").read_text() == "gruff\n"


def test_one_book_is_never_there_twice(familiar, saved, marten):
    def bring(book, name):
        return familiar("import", saved(book, name), "--familiar", "marten").stdout

    assert "nothing new" in bring(WORLD_INFO, "Renamed.json")
    other = {"entries": [entry(["heron"], "One heron."), entry(["otter"], "One otter.")]}
    assert "Beasts, 2 entries" in bring(other, "Beasts.json")
    assert "nothing new" in bring({"spec": "lorebook_v3", "data": other}, "Beasts (1).json")
    other["entries"][1]["content"] = "Two otters."
    assert "~ otter" in bring(other, "Beasts.json")
    bring({"entries": [entry(["wasp"], "Many wasps.")]}, "Beasts.json")

    assert lore_of(marten) == {
        "eel-weir": ["The sluice sticks in frost.", "The toll is two eels."],
        "beasts": ["One heron.", "Two otters."],
        "beasts-2": ["Many wasps."],
    }


def test_a_failure_at_any_step_leaves_everything_as_it_was(familiar, saved, marten, monkeypatch):
    before, move = snapshot(marten.path), shutil.move
    path = saved(png(text_chunk(card(personality="kindly", character_book=None)), colour="red"))
    for failing in range(1, 100, 4):
        moves = iter(range(1, 1000))

        def full_disk(source, target, moves=moves, failing=failing):
            if next(moves) == failing:
                raise OSError(28, "No space left on device")
            return move(source, target)

        monkeypatch.setattr(shutil, "move", full_disk)
        if (result := familiar("import", path)).exit_code == 0:
            break
        assert "No space left" in result.stderr
        assert snapshot(marten.path) == before
        assert not (marten.path / "replaced").exists()

    assert failing > 20
    assert lore_of(marten) == {}


def test_a_running_familiar_is_left_alone(familiar, saved, marten):
    with hold(marten, "the panel"):
        result = familiar("import", saved(card(personality="kindly")))

    assert "in use by the panel" in result.stderr
    assert marten.card_field("personality").read_text() == "gruff\n"


@pytest.mark.parametrize("suffix", ["png", "json", "CHARX"])
def test_an_export_has_the_edits_and_unknown_fields_and_nothing_private(
    familiar, saved, bare_home, tmp_path, suffix
):
    secret = "sk-or-v1-0123456789abcdef"
    bare_home.add_secrets(OPENROUTER_API_KEY=secret)
    familiar("import", saved(card(x_rating={"stars": [5]}) | {"site": "somewhere"}))
    folder = bare_home.data.open("mårten")
    folder.card_field("scenario").write_text(f"A dry night. {secret}")
    (folder.memory / "topics").mkdir()
    (folder.memory / "topics/eels.md").write_text("Ingrid fears them.")
    toll = next(folder.lorebooks.glob("*/0002-*.md"))
    toll.write_text(toll.read_text().replace('["toll"]', '["fee"]\nexclude_keys = "free"'))
    familiar("export", out := tmp_path / f"out.{suffix}", "--familiar", "mårten")
    parcel = open_parcel(out)

    assert (parcel.version, parcel.outer) == ("V3", {"site": "somewhere"})
    expected = card(x_rating={"stars": [5]}, scenario="A dry night. [secret]")["data"]
    assert parcel.card.items() >= {k: v for k, v in expected.items() if "book" not in k}.items()
    assert "Ingrid" not in json.dumps([parcel.card, parcel.book])
    assert parcel.book["entries"][1]["extensions"]["colour"] == "green"

    familiar("new", "twin", "--card", out)
    twin = bare_home.data.open("twin")
    rules = [
        [each.rules.model_dump() for each in LoreShelf(one.lorebooks).read()[0].entries]
        for one in (folder, twin)
    ]
    assert rules[0] == rules[1]
    assert rules[1][1]["exclude_keys"] == ["free"]


def test_assets_and_the_picture_survive_as_far_as_each_format_allows(familiar, saved, tmp_path):
    familiar("new", "m", "--card", saved(charx()))
    familiar("export", tmp_path / "out.charx", "--familiar", "m")
    result = familiar("export", tmp_path / "out.png", "--familiar", "m")

    with zipfile.ZipFile(tmp_path / "out.charx") as archive:
        listed = json.loads(archive.read("card.json"))["data"]["assets"]
        assert {each["uri"][10:] for each in listed} == set(archive.namelist()) - {"card.json"}
        assert len(listed) == 2
    with Image.open(tmp_path / "out.png") as image:
        assert (image.size, set(image.text)) == ((8, 12), {"chara", "ccv3"})
    assert "only a .charx carries" in result.stdout


def test_a_familiar_written_by_hand_exports_too(familiar, bare_home, tmp_path):
    bare_home.write("memory/lore/books/marsh/eels.md", '+++\nkeys = "eel"\n+++\nThey gossip.')
    familiar("export", tmp_path / "wisp.png")
    parcel = open_parcel(tmp_path / "wisp.png")

    assert bare_home.read("memory/self/quirks.md").strip() in parcel.card["description"]
    assert [each["keys"] for each in parcel.book["entries"]] == [["eel"]]
    assert "exists already" in familiar("export", tmp_path / "wisp.png").stderr


@pytest.mark.parametrize(
    ("file", "name", "entries", "greetings"),
    [
        ("seraphina_v2.png", "Seraphina", 4, 0),
        ("chiharu_pygmalion.json", "Chiharu Yamada", 0, 0),
        ("lorebook_v3.charx", "Lorebook Test Character", 2, 2),
        ("dual_chunk_v3.png", "Test Character", 0, 2),
        ("bob_v2.json", "Bob", 2, 2),
    ],
)
def test_public_cards_go_in_and_out(familiar, bare_home, tmp_path, file, name, entries, greetings):
    if not (samples := os.environ.get("FAMILIAR_TEST_CARDS")):
        pytest.skip("FAMILIAR_TEST_CARDS names no folder of other projects' sample cards")
    familiar("new", "one", "--card", Path(samples, file))
    familiar("export", tmp_path / "out.png", "--familiar", "one")
    familiar("new", "two", "--card", tmp_path / "out.png")
    one, two = map(bare_home.data.open, ("one", "two"))

    assert one.read_name() == name
    assert sum(map(len, lore_of(one).values())) == entries
    assert len(list(one.self_notes.glob("alternate_greetings/*"))) == greetings
    assert snapshot(one.memory) == snapshot(two.memory)
