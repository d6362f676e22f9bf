"""What counts as a card, and how anything else is refused."""

import json
import tracemalloc
import zipfile
import zlib
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from familiar_engine.cards.account import Account
from familiar_engine.cards.parcel import open_parcel
from familiar_engine.cards.unpacking import book_files, book_from, persona_files
from familiar_engine.domain.errors import FileError
from familiar_engine.transfer.kinds import Kind, kind_in
from tests.cards.samples import card, charx, chunk, picture, png, snapshot, text_chunk, zipped

PRETTY = json.dumps(card(), indent=2, ensure_ascii=False)
CONTAINERS = {
    "tEXt": png(text_chunk(card())),
    "zTXt": png(text_chunk(card(), kind=b"zTXt"), before_pixels=True),
    "iTXt": png(text_chunk(card(), b"Chara", b"iTXt")),
    "ccv3 wins": png(text_chunk(card()), text_chunk(card(2, name="Old"), b"chara")),
    "json": json.dumps(card(2)).encode(),
    "from Notepad": b"\xef\xbb\xbf" + PRETTY.replace("\n", "\r\n").encode(),
    "from PowerShell": PRETTY.encode("utf-16"),
    "V1": json.dumps(card()["data"]).encode(),
    "charx": charx(),
    "charx behind a picture": picture(format="JPEG") + charx(),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_card_is_known_by_its_content(saved, name):
    path = saved(CONTAINERS[name], "misnamed.jsonl")
    parcel = open_parcel(path)

    assert kind_in(path) is Kind.CARD
    assert (parcel.name, parcel.card["personality"]) == ("Mårten", "gruff")
    assert len(parcel.book["entries"]) == 2


def test_a_chat_log_is_not_taken_for_a_card(saved):
    line = {"id": 1, "channel": 2, "author": "A", "text": 'see "first_mes": here', "time": 0}

    assert kind_in(saved(line, "log.json")) is Kind.CHAT_LOG


def test_older_names_and_sloppy_fields_are_repaired_and_reported(saved):
    old = {"char_name": " Pim\n", "char_persona": ["Small.", "Loud."], "alternate_greetings": "Hi"}
    parcel = open_parcel(saved(old | {"creation_date": 1_700_000_000_000, "senario": "Fog."}))

    assert (parcel.name, parcel.card["description"]) == ("Pim", "Small.\nLoud.")
    assert parcel.card["alternate_greetings"] == ["Hi"]
    assert parcel.card["creation_date"] == 1_700_000_000
    assert "read char_persona as description" in str(parcel.account)
    assert "did you mean scenario?" in str(parcel.account)


def lying_zip():
    """Its list of members says that card.json is small."""
    data = bytearray(zipped({"card.json": b" " * 40_000_000}))
    size_at = data.rindex(b"PK\1\2") + 24
    data[size_at : size_at + 4] = (100).to_bytes(4, "little")
    return bytes(data)


def swelling_zip():
    data = bytearray(charx(padding=b""))
    size_at = data.rindex(b"PK\1\2") + 24
    data[size_at : size_at + 4] = b"\xfe\xff\xff\xff"
    return bytes(data)


REFUSED = {
    "no character card in it": [picture, lambda: picture(format="JPEG")],
    "cut off": [
        lambda: CONTAINERS["tEXt"][:-200],
        lambda: CONTAINERS["zTXt"][:-14],
        lambda: charx()[:-60],
        lambda: PRETTY.encode()[:300],
        lying_zip,
    ],
    "outside itself": [
        lambda: charx(**{"../../escape.txt": "x"}),
        lambda: charx(**{"C:\\escape.txt": "x"}),
        lambda: zipped({"card.json": card(assets=[{"uri": "embeded:///etc/hosts"}])}),
    ],
    "would expand": [swelling_zip],
    "over the limit": [
        lambda: zipped({"card.json": b" " * 40_000_000}),
        lambda: png(chunk(b"zTXt", b"chara\0\0" + zlib.compress(b"A" * 60_000_000, 1))),
        lambda: card(description="x" * 1_100_000),
    ],
    "unusual compression": [lambda: zipped({"card.json": card()}, zipfile.ZIP_BZIP2)],
    "nested more than": [
        lambda: b'{"description":' + b"[" * 100_000,
        lambda: b'{"description":' + b"[" * 70 + b"]" * 70 + b"}",
    ],
    "JSON values": [lambda: b'{"description":[' + b"{}," * 1_100_000 + b"0]}"],
    "no card.json": [lambda: zipped({"notes.txt": "x"})],
    "neither a card's": [lambda: {"name": "a package", "version": "1.0"}],
    "line 3": [lambda: PRETTY.replace('"spec_version"', "spec_version").encode()],
    "is empty": [bytes],
    "leave only the JSON": [lambda: b"```json\n{}\n```", lambda: b"\xef\xbb\xbf// Mine\n{}"],
}


@pytest.mark.parametrize(("cause", "make"), [(c, m) for c, all in REFUSED.items() for m in all])
def test_a_bad_file_is_refused_with_its_cause_and_leaves_nothing(
    familiar, bare_home, saved, cause, make
):
    path, before = saved(make()), snapshot(bare_home.data.path)
    tracemalloc.start()
    results = familiar("new", "tom", "--card", path), familiar("import", path, "--familiar", "wisp")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    for result in results:
        assert result.exit_code == 1
        assert cause in result.stderr
    assert peak < 200_000_000
    assert snapshot(bare_home.data.path) == before
    assert sorted(each.name for each in bare_home.data.familiars.iterdir()) == ["_default", "wisp"]


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text("a@/ 1\n²", max_size=4)
JUNK = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.just("depth"), SCALARS)
ENTRY_KEYS = ["keys", "key", "content", "position", "order", "extensions", "role", "enabled"]
ENTRY_KEYS += ["comment", "group", "probability", "keysecondary", "scanDepth", "priority"]
CARD_KEYS = [*card()["data"], "nickname", "assets", "creation_date"]


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.dictionaries(st.sampled_from(CARD_KEYS), JUNK, max_size=3),
    st.dictionaries(st.sampled_from(ENTRY_KEYS), JUNK, max_size=4),
)
def test_a_field_of_any_type_is_repaired_or_refused(saved, fields, entry):
    with suppress(FileError):
        parcel = open_parcel(saved(card(**{"character_book": {"entries": [entry]}} | fields)))
        assert persona_files(parcel.card, Account())["name.md"].strip()
        if parcel.book:
            book = book_from(parcel.book, Account(), from_card=True)
            assert len(book_files(book, parcel.book)) == len(book.entries) + 2


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["tEXt", "zTXt", "iTXt", "charx"]), st.floats(0, 0.999), st.integers(1, 255))
def test_a_damaged_byte_never_crashes_the_reader(saved, name, where, flip):
    data = bytearray(CONTAINERS[name])
    data[int(where * len(data))] ^= flip
    with suppress(FileError):
        assert open_parcel(saved(bytes(data))).name
