import contextlib
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import given, settings
from hypothesis import strategies as st

from familiar_engine.config.toml import edit as toml_edit
from familiar_engine.config.toml.edit import AddRow, RemoveRows, Set, edit_toml
from familiar_engine.config.toml.read import parse_toml, read_toml
from familiar_engine.domain.errors import FileError

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)

LAYOUTS = [
    "",
    "# keep\n",
    """# keep: top
Mode = 'a'
when = 1979-05-27 07:32:00 # keep: date

# keep: llm
[LLM.Main-Prose] # keep: header
  model = '''
[not.a_table]
'''

# keep: first
[[Rows]]
id = 1
[Rows.extra]
x = 1
[other] # keep: other
# keep: second
[[Rows]]
id = 2
[ LLM ]
"mode" = [1, 2]
""",
    """llm . 'main_prose'.model = "#"
x = 1 # keep: x
rows = [ # keep: rows
  { id = 1 },
  # keep: second
  { ID = 2 }
]
[llm.side] # keep: side
""",
    'llm = { Main_Prose = { model = "}" }, side.mode = [] } # keep\nrows = [{id=1},{id=2},]\n',
    "[llm.side.deep.er]\n[llm]\nside.model = 1\nmain_prose = {} # keep\n",
]
TABLES = [(), ("llm",), ("llm", "main_prose"), ("llm", "side"), ("llm", "side", "deep"), ("a b",)]

texts = st.text() | st.text("\"'\\\r\n\t #\0\x1b\x7f\u2028a")
values = st.one_of(
    texts,
    st.integers(),
    st.floats(allow_nan=False),
    st.booleans(),
    st.lists(texts, max_size=3),
    st.lists(st.integers(1, 3), max_size=3),
)
keys = st.builds(
    lambda table, name: (*table, name), st.sampled_from(TABLES), st.sampled_from(["mode", "model"])
)


def without_row(row_id):
    return RemoveRows("rows", lambda row: row["id"] == row_id)


edits = st.one_of(
    st.builds(Set, keys, values),
    st.builds(Set, keys, st.none()),
    st.builds(AddRow, st.just("rows"), st.fixed_dictionaries({"id": st.just(3), "v": values})),
    st.builds(without_row, st.integers(1, 3)),
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("toml") / "scratch.toml"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "settings.toml"


def accept(data):
    pass


def edited(path, text, *edits):
    path.write_bytes(text.encode())
    edit_toml(path, lambda data: edits, accept)
    return path.read_bytes().decode()


def leaves(data, trail=()):
    if not isinstance(data, dict):
        return {trail: data}
    return {k: v for key, item in data.items() for k, v in leaves(item, (*trail, key)).items()}


@seeded
@given(st.sampled_from(LAYOUTS), st.sampled_from(["\n", "\r\n"]), st.lists(edits, max_size=6))
def test_any_edits_in_any_layout(scratch, layout, newline, edits):
    expected = {("rows",): []} | leaves(parse_toml(layout, scratch))
    for edit in edits:
        if isinstance(edit, AddRow):
            expected["rows",].append(edit.row)
        elif isinstance(edit, RemoveRows):
            expected["rows",] = [row for row in expected["rows",] if not edit.matches(row)]
        else:
            expected[edit.key] = edit.value

    text = edited(scratch, layout.replace("\n", newline), *edits)

    found = {("rows",): []} | leaves(read_toml(scratch))
    assert found == {key: value for key, value in expected.items() if value is not None}
    assert text.count("# keep") == layout.count("# keep")
    if layout:
        assert text.count(newline) == text.count("\n")


@seeded
@given(texts)
def test_any_text_round_trips(scratch, text):
    edited(scratch, "a = 1 # note\r\n", Set(("a",), text))
    assert read_toml(scratch) == {"a": text}


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        ("Mode  =  'a'  # why\n", Set(("mode",), "b"), 'Mode  =  "b"  # why\n'),
        ("a = 1\n", Set(("a",), True), "a = true\n"),
        ("a = 1\n", Set(("a",), 'x\n"y"!'), 'a = """\nx\n"y"!"""\n'),
        ("[a]\nx = 1\n\n# b\n[b]\n", Set(("a", "y"), 2), "[a]\nx = 1\ny = 2\n\n# b\n[b]\n"),
        ("# top\n\n# a\n[a]\n", Set(("x",), 1), "# top\n\nx = 1\n\n# a\n[a]\n"),
        ("x = 1\n", Set(("a", "b", "c"), 2), "x = 1\n\n[a.b]\nc = 2\n"),
        ("[A.b]\n", Set(("a", "c", "x"), 1), "[A.b]\n\n[A.c]\nx = 1\n"),
        ("A.b.c = 1\nx = 1\n", Set(("a", "d", "c"), 2), "A.b.c = 1\nA.d.c = 2\nx = 1\n"),
        ("a = { x = 1 }\n", Set(("a", "y"), 2), "a = { x = 1, y = 2 }\n"),
        ("a = { x = 1, y = 2 }\n", Set(("a", "x"), None), "a = {  y = 2 }\n"),
        ("a = { x = 1, y = 2 }\n", Set(("a", "y"), None), "a = { x = 1  }\n"),
        ("# a\na = 1 # gone\nb = 2\n", Set(("a",), None), "# a\nb = 2\n"),
        ("x = 1\n\n[a]\ny = 1\n\n[a.b]\n", Set(("a",), None), "x = 1\n"),
        ("a = [1, 2, 3]\n", Set(("a",), [1]), "a = [1]\n"),
        ("a = [1, 2]\n", Set(("a",), [3]), "a = [3]\n"),
        ("a = [\n 1, # x\n 2, # y\n]\n", Set(("a",), [2, 3]), "a = [\n 2, # y\n 3,\n]\n"),
        ("x = 1\n", AddRow("r", {"id": 1}), "x = 1\n\n[[r]]\nid = 1\n"),
        ("[[R]]\n# b\n[b]\n", AddRow("r", {"id": 1}), "[[R]]\n\n[[R]]\nid = 1\n\n# b\n[b]\n"),
        ("r = []\n", AddRow("r", {"id": 1}), "r = [{id = 1}]\n"),
        ("[[rows]]\nID = 1\n\n# 2\n[[rows]]\nid = 2\n", without_row(1), "# 2\n[[rows]]\nid = 2\n"),
        ("[[r]]\n[b]\nx = 1\n[[r]]\n", Set(("b", "x"), 2), "[[r]]\n[[r]]\n[b]\nx = 2\n"),
        ("[[r]]\n[b]\n[[r]]\n", Set(("b", "x"), None), "[[r]]\n[b]\n[[r]]\n"),
        ("[a.b]\nx = 1\n# c\n[a.c]\n", Set(("a", "b"), None), "# c\n[a.c]\n"),
        ("a = [1, 2, # both\n]\n", Set(("a",), [1]), "a = [1, # both\n]\n"),
        ("a = [ # none\n]\n", Set(("a",), [1]), "a = [ # none\n    1,\n]\n"),
        ("a = [\n 1\n # x\n]\n", Set(("a",), [1, 2]), "a = [\n 1,\n # x\n 2,\n]\n"),
    ],
)
def test_only_the_edit_shows(path, before, edit, after):
    def from_notepad(text):
        return "\ufeff" + text.replace("\n", "\r\n")

    assert edited(path, before, edit) == after
    assert edited(path, before[:-1], edit) == after[:-1]
    assert edited(path, from_notepad(before), edit) == from_notepad(after)


def test_mixed_line_endings_stay(path):
    assert edited(path, "a = 1\r\nb = 1\nc = 1\r\n", Set(("b",), 2)) == "a = 1\r\nb = 2\nc = 1\r\n"


def test_a_missing_file_is_empty_until_something_changes(tmp_path):
    path = tmp_path / "new" / "settings.toml"
    assert read_toml(path) == {}
    edit_toml(path, lambda data: [Set(("a", "b"), None), without_row(1)], accept)
    assert not path.exists()
    edit_toml(path, lambda data: [Set(("a", "b"), 1)], accept)
    assert path.read_text() == "[a]\nb = 1\n"


def test_an_equal_value_is_not_written(path, monkeypatch):
    monkeypatch.delattr(toml_edit, "write_atomically")
    edited(path, "a = 'x'\nb = [ 0x1 ]", Set(("a",), "x"), Set(("b",), [1]))


@pytest.mark.parametrize(
    ("text", "edit", "fix"),
    [
        ("a = oops\n", Set(("a",), 1), "quotes"),
        ("a = 1\n", Set(("a", "b"), 1), "must be a table"),
        ("[a]\n", AddRow("a", {}), "must be rows"),
        ("", AddRow("a", {"x": 1, "X": 2}), "safely"),
        ("", Set(("a",), "\ud83d"), "Unicode"),
        ("#" * 1_048_570, Set(("a",), "too long"), "1 MiB"),
    ],
    ids=range(6),
)
def test_an_impossible_edit_leaves_the_file(path, text, edit, fix):
    with pytest.raises(FileError, match=fix):
        edited(path, text, edit)
    assert path.read_text() == text


def test_the_check_sees_the_result_and_may_refuse(path):
    def refuse(data):
        raise ValueError(data)

    with pytest.raises(ValueError, match="'a_b': 1"):
        edit_toml(path, lambda data: [Set(("A-b",), 1)], refuse)
    assert not path.exists()


def test_an_edit_by_hand_meanwhile_is_kept(path):
    edit_toml(path, lambda data: [Set(("a",), 1)], lambda data: path.write_bytes(b"b = 2\n"))
    assert path.read_text() == "b = 2\na = 1\n"


def test_a_file_that_never_settles_is_an_error(path):
    numbers = iter(range(100))
    with pytest.raises(FileError, match="keeps being changed"):
        edit_toml(path, lambda _: [Set(("a",), 1)], lambda _: path.write_text(f"#{next(numbers)}"))


def test_the_wait_for_the_lock_ends(path, monkeypatch):
    monkeypatch.setattr(toml_edit, "LOCK_WAIT_S", 0.02)
    with FileLock(path.parent / ".edit.lock"), pytest.raises(FileError, match="being edited"):
        edited(path, "", Set(("a",), 1))


COUNT_UP = """
import pathlib, sys
from familiar_engine.config.toml.edit import Set, edit_toml
print(flush=True)
for _ in range(20):
    edit_toml(pathlib.Path(sys.argv[1]), lambda data: [Set(("n",), data.get("n", 0) + 1)], bool)
"""


def test_threads_and_processes_lose_nothing(path):
    def count_up(_):
        edit_toml(path, lambda data: [Set(("n",), data.get("n", 0) + 1)], accept)

    command = [sys.executable, "-c", COUNT_UP, path]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(count_up, range(30)))
    assert read_toml(path) == {"n": 50}


def test_keys_are_folded_at_every_depth(path):
    text = "\ufeff[A-b]\r\nC = [{ D-e = 'Kept-As-Is' }]\r\n"
    assert parse_toml(text, path) == {"a_b": {"c": [{"d_e": "Kept-As-Is"}]}}


@pytest.mark.parametrize(
    ("mistake", "fix"),
    [
        ("a = secret", "double quotes"),
        ("a = it's secret", "double quotes"),
        ("a = 12 secrets", "double quotes"),
        ("a = [secret]", "double quotes"),
        ('a = ["x", secret]', "double quotes"),
        ("a = “secret”", "curly"),
        ('a = "secret”', "quote is not closed"),
        ('a = "secret', "quote is not closed"),
        ("a = 'secret", "quote is not closed"),
        ("a = 'it's secret'", "quote is not closed"),
        ('a = """secret\nmore', "quote is not closed"),
        ('a = ["secret"', "bracket"),
        ("[a", "bracket"),
        (r'a = "C:\Users\secret"', "backslash"),
        (r'a = "C:\secret"', "backslash"),
        ("a = True # secret", "lower case"),
        ("a =", "put a value"),
        ("first = 'secret'", "twice"),
        ("[first]", "twice"),
        ("a: secret", "colon"),
        ('a = "secret\x01"', "^Illegal character$"),
        ("a = " + "[" * 100_000, "nested"),
        ("a" + ".a" * 100_000 + " = 1", "nested"),
    ],
    ids=lambda value: ascii(value[:20]),
)
@pytest.mark.parametrize("ending", ["", "\r\nlast = 1\r\n"])
def test_mistakes_are_explained(path, mistake, fix, ending):
    with pytest.raises(FileError) as caught:
        parse_toml(f"first = '[it is {'.' * 40}'\n{mistake}{ending}", path)
    assert caught.value.where == "line 2"
    assert re.search(fix, caught.value.fix)
    assert "secret" not in caught.value.fix


def test_a_mistake_in_a_long_list_is_placed(path):
    with pytest.raises(FileError, match="line 3: put text in"):
        parse_toml('a = [\n  "x",\n  y,\n]\n', path)


def test_keys_that_fold_alike_are_both_named(path):
    with pytest.raises(FileError, match="'Top-P' and 'top_p'"):
        parse_toml("[llm]\nTop-P = 1\ntop_p = 1\n", path)


@seeded
@given(st.text("a1=.,:[]{}\"'\\#\r\n “"))
def test_rubbish_is_only_ever_a_file_error(text):
    with contextlib.suppress(FileError):
        parse_toml(text, Path("rubbish.toml"))
