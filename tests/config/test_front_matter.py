"""The quick reader of a lore entry's settings must agree with the real one."""

from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st

from familiar_engine.config.front_matter import flat_toml, read_flat_toml
from familiar_engine.config.toml.read import parse_toml

TEXT = st.text('a, "\\/\n\t\x7f\xa0#]é🐟', max_size=5)
VALUES = TEXT | st.lists(TEXT, max_size=2) | st.booleans() | st.integers() | st.floats() | st.none()
LINES = st.builds(lambda key, value: flat_toml({key: value}), st.sampled_from("abcA"), VALUES)


@settings(max_examples=200)
@given(st.lists(LINES, max_size=3).map("".join))
@example('a = "\\/"\n')
@example("a = 01\n")
@example('a = "x", "b": 1\n')
def test_whatever_is_read_quickly_is_read_as_toml_reads_it(text):
    if (quick := read_flat_toml(text)) is not None:
        assert repr(quick) == repr(parse_toml(text, Path()))


def test_a_usual_entry_is_read_quickly():
    rules = {"keys": ["eel", "/\\bpike/i"], "title": 'The "weir"', "order": 7, "constant": True}

    assert read_flat_toml(f"\n{flat_toml(rules)}") == rules
