import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from familiar_engine.conversation.delivery.splitting import split_message

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)

CLUSTERS = ["👩‍👩‍👧", "👍🏽", "🇳🇿", "🇯🇵", "e\u0301", "1\ufe0f\u20e3", "❤️", "字", "ж"]
# None of these can pass for the name of a language, which a reopened block repeats.
SCRAPS = [*CLUSTERS, "wörd", " ", " " * 30, "\n", "\n\n", "\r\n", ". ", "。", "\\", "\u0301"]
FENCES = ["`", "```", "```py\n", "\n```\n"]


def texts(scraps):
    return st.lists(st.sampled_from(scraps), min_size=10, max_size=80).map("".join)


def split(text, limit):
    parts = split_message(text, limit)
    for part in parts:
        assert part.strip()
        assert len(part.encode("utf-16-le", "surrogatepass")) <= 2 * limit
    return parts


def ink(text):
    return "".join(text.split())


@seeded
@given(texts(SCRAPS) | st.text(st.characters(exclude_characters="`")), st.integers(2, 60))
def test_prose_loses_nothing(text, limit):
    assert ink("".join(split(text, limit))) == ink(text)


@seeded
@given(texts(SCRAPS + FENCES * 2), st.integers(2, 60))
def test_only_fences_are_ever_added(text, limit):
    assert re.sub("[`py]", "", ink("".join(split(text, limit)))) == re.sub("[`py]", "", ink(text))


@seeded
@given(st.lists(st.sampled_from(CLUSTERS), min_size=10, max_size=40), st.integers(8, 20))
def test_emoji_and_accents_stay_whole(clusters, limit):
    for part in split("".join(clusters), limit):
        while part:
            assert part.startswith(clusters[0])
            part = part.removeprefix(clusters.pop(0))


@seeded
@given(texts(["word ", "\n", "Stop. ", "```a. b```", "```py\nx\n\n  y\n```"]), st.integers(18, 60))
def test_a_block_that_fits_stays_whole(text, limit):
    blocks = re.compile("```.+?```", re.S)
    found = [block for part in split(text, limit) for block in blocks.findall(part)]
    assert found == blocks.findall(text)


@seeded
@given(
    st.lists(st.sampled_from(["a = 1", "    b = 2", "\tc", "  d(1, 2, 3)"]), min_size=20),
    texts(["so ", "\n"]),
    st.integers(24, 60),
)
def test_a_long_block_is_reopened_with_its_lines_intact(lines, prose, limit):
    parts = split(prose + "```py\n" + "\n".join(lines) + "\n```" + prose, limit)
    pieces = [piece for part in parts for piece in re.findall("```py\n(.+?)\n```", part, re.S)]
    assert "\n".join(pieces).split("\n") == lines


@pytest.mark.parametrize(
    ("text", "limit", "parts"),
    [
        (" \n", 5, []),
        (" fits ", 6, [" fits "]),
        ("😀😀😀", 4, ["😀😀", "😀"]),
        ("one two three\n\nfour\nfive six", 22, ["one two three", "four\nfive six"]),
        ("one two three\nfour. five six", 22, ["one two three", "four. five six"]),
        ('"One two three." Four five six', 22, ['"One two three."', "Four five six"]),
        ("「こんにちは。」元気ですか", 10, ["「こんにちは。」", "元気ですか"]),
        ("Hi.\n\none two three four five", 20, ["Hi.\n\none two three", "four five"]),
        ("one two three four five a", 24, ["one two three four", "five a"]),
        ("see https://a.example/b", 20, ["see", "https://a.example/b"]),
        ("a " + "b" * 16, 10, ["a bbbbbbbb", "bbbbbbbb"]),
        ("```never closed at all", 16, ["```never closed", "at all"]),
        ("```one two three four```", 18, ["```\none two\n```", "```\nthree four\n```"]),
        (
            "So: ```c\none();\ntwo();\nsix();\n``` Ok",
            26,
            ["So: ```c\none();\ntwo();\n```", "```c\nsix();\n``` Ok"],
        ),
    ],
)
def test_where_it_breaks(text, limit, parts):
    assert split(text, limit) == parts


@pytest.mark.parametrize("scrap", ["a", " ", "\n", "`", "\u0301", "🇳", "。", "```x", "\ud83d"])
@pytest.mark.parametrize("fence", ["", "```"])
def test_a_huge_hostile_text_makes_full_parts(scrap, fence):
    text = f"{fence}a{scrap * (100_000 // len(scrap))}a{fence}"
    assert len(split(text, 2000)) <= 110
