"""Which entries fire. Books are given as SillyTavern writes them, and go through the files."""

import re
from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from familiar_engine.cards.account import Account
from familiar_engine.cards.book import as_v3_book
from familiar_engine.cards.unpacking import book_files, book_from
from familiar_engine.memory.lore.books import Rules
from familiar_engine.memory.lore.firing import Lore, Scan
from familiar_engine.memory.lore.keys import KeyIndex, Matcher, Text
from familiar_engine.memory.lore.shelf import LoreShelf


@pytest.fixture
def shelve(tmp_path):
    def run(*entries, **book):
        entries = [{"content": f"Entry {n}.", **each} for n, each in enumerate(entries)]
        original = as_v3_book({"entries": entries, **book}, "Book", Account())
        for name, text in book_files(
            book_from(original, Account(), from_card=False), original
        ).items():
            (tmp_path / name).write_bytes(text.encode())
        return Lore(LoreShelf(tmp_path).read())

    return run


def scan(lore, *lines, budget=1000, unanswered=1, random=None):
    def expand(text):
        return re.sub(r"\{\{hidden_key:.*?\}\}", "", text.replace("{{char}}", "Wisp"))

    return [each.item for each in Scan(lore, lines, unanswered, budget, expand, random).run()]


def sent(lore, *lines, **options):
    return [item.text for item in scan(lore, *lines, **options) if item.is_sent]


def with_secondary(logic):
    return {"key": ["eel"], "keysecondary": ["red", "old"], "selectiveLogic": logic}


@pytest.mark.parametrize(
    ("entry", "fires", "does_not"),
    [
        ({"key": ["eel"]}, ["An EEL!", "eel's", "_eel_"], ["steel", "eels"]),
        ({"key": ["eel"], "matchWholeWords": False}, ["steely"], ["ee l"]),
        ({"key": ["Eel"], "caseSensitive": True}, ["Eel"], ["eel"]),
        ({"key": "pike, safe haven"}, ["pike", "Safe  havens"], ["safe", "unsafe haven"]),
        ({"key": ["竜", "東京タワー"]}, ["あの竜だ", "東京タワーへ"], ["東京"]),
        ({"key": ["Åsa", "o'er"]}, ["A\u030asa", "o’er", "これはåsaです"], ["Åsar"]),
        ({"key": ["C++", "?!"]}, ["in c++.", "what?!"], ["abc++"]),
        ({"key": ["/\\b(elf|elves)\\b/i"]}, ["Elves", "あelfだ"], ["shelf"]),
        ({"key": ["/(?<x>\\d)\\k<x>, ?k/"]}, ["44, k"], ["45, k", "44, K"]),
        ({"key": ["/(/", "/(a{999}){999}/"]}, [], ["(", "/(/", "aaa"]),
        ({"key": ["a.c"], "use_regex": True}, ["a.c"], ["abc"]),
        ({"key": ["{{char}}"]}, ["wisp?"], ["char"]),
        ({"constant": True}, ["anything"], []),
        ({"key": ["eel"], "disable": True, "constant": True}, [], ["eel"]),
        ({"key": ["eel"], "selective": True, "keysecondary": []}, ["eel"], []),
        ({"key": ["eel"], "selective": False, "keysecondary": ["red"]}, ["eel"], []),
        (with_secondary(0), ["red eel"], ["eel", "red"]),
        (with_secondary(1), ["eel", "red eel"], ["old red eel"]),
        (with_secondary(2), ["eel"], ["old eel"]),
        (with_secondary("3"), ["old red eel"], ["old eel"]),
        ({"key": ["eel"], "probability": 0, "useProbability": False}, ["eel"], []),
        ({"key": ["eel"], "probability": None, "order": "high"}, ["eel"], []),
        ({"content": "@@risu_only 4\n@@@activate\nEntry 0."}, ["anything"], []),
        ({"key": "eel", "content": "@@exclude_keys pie, stew\nEntry 0."}, ["eel"], ["eel pie"]),
        ({"key": "eel", "content": "@@additional_keys pie\nEntry 0."}, ["eel pie"], ["eel"]),
    ],
)
def test_keys(shelve, entry, fires, does_not):
    lore = shelve(entry)
    outcomes = {line: sent(lore, " ".join(line.split())) for line in fires + does_not}

    assert outcomes == {line: ["Entry 0."] * (line in fires) for line in outcomes}


def test_scan_depth_is_the_books_or_the_entrys_and_covers_all_that_is_unanswered(shelve):
    lore = shelve(
        {"key": "eel"}, {"key": "eel", "scanDepth": 3}, {"key": "eel", "sticky": 1}, scan_depth=1
    )

    assert len(sent(lore, "eel")) == len(sent(lore, "eel", "a", "b", "c", unanswered=4)) == 3
    assert sent(lore, "eel", "a") == ["Entry 1.", "Entry 2."]
    assert sent(lore, "eel", "a", "b") == ["Entry 1."]
    assert sent(lore, "eel", "a", "b", "c") == []


CHAIN = [
    {"key": "weir", "content": "Eels live there.{{hidden_key:otter}}", "comment": "Weir"},
    {"key": "eels", "content": "Herons eat them at the weir.", "preventRecursion": True},
    {"key": "herons", "content": "Never: what names it fires nothing."},
    {"key": "eels", "content": "Only when a person says so.", "excludeRecursion": True},
    {"key": "otter", "content": "Only by way of another.", "delayUntilRecursion": True},
]


def test_recursion_says_which_entry_fired_which(shelve):
    lore = shelve(*CHAIN)

    assert [item.origin for item in scan(lore, "the weir")] == [
        "“weir” → Weir",
        "“eels” → eels, by way of Weir",
        "“otter” → otter, by way of Weir",
    ]
    assert sent(lore, "an otter") == []
    assert sent(shelve(*CHAIN, recursive_scanning=False), "the weir") == ["Eels live there."]


def test_a_budget_keeps_constants_then_direct_hits_by_order_and_sends_lowest_first(shelve):
    entries = [
        {"key": "eel", "order": 300, "content": "high: pike".ljust(40, ".")},
        {"key": "eel", "order": 200, "content": "middle".ljust(40, ".")},
        {"key": "pike", "order": 900, "content": "recursive".ljust(40, ".")},
        {"constant": True, "order": 1, "content": "constant".ljust(40, ".")},
    ]

    def kept(lore, budget):
        return [text.split(":")[0].strip(".") for text in sent(lore, "eel", budget=budget)]

    assert kept(shelve(*entries), 40) == ["constant", "middle", "high", "recursive"]
    assert kept(shelve(*entries), 30) == ["constant", "middle", "high"]
    assert kept(lore := shelve(*entries, token_budget=20), 99) == ["constant", "high"]
    assert "over its book's 20 tokens" in [item.note for item in scan(lore, "eel")]
    entries[1]["priority"] = 999
    assert kept(shelve(*entries), 20) == ["constant", "middle"]


def test_chance_and_groups(shelve):
    lore = shelve(
        {"key": "eel", "probability": 25},
        {"key": "eel", "group": "weather", "groupWeight": 300},
        {"key": "eel", "group": "weather"},
    )
    random = Random(1)
    counts = Counter(text for _ in range(400) for text in sent(lore, "eel", random=random))

    assert 70 < counts["Entry 0."] < 130
    assert 270 < counts["Entry 1."] == 400 - counts["Entry 2."] < 330


def test_a_runaway_pattern_is_given_up_and_said_to_be(shelve):
    items = scan(shelve({"key": ["/(a|aa)+$/"]}, {"key": "eel"}), f"eel {'a' * 90}!")

    assert {(each.is_sent, each.note) for each in items} == {
        (True, ""),
        (False, "the search for its key took too long"),
    }


PATTERN_PIECES = ["ab", "c", "B", "?", "*", "+", "{0,2}", "|", "(", "(?:", "(?!", ")", "[a)]"]
PATTERN_PIECES += ["\\b", "\\x61", ".", "^"]
PATTERNS = st.lists(st.sampled_from(PATTERN_PIECES), min_size=1, max_size=6).map("".join)
WORDS = st.text("abBc é竜-ß", max_size=6)


@settings(max_examples=400)
@given(WORDS.map(str.strip) | PATTERNS.map("/{}/i".format), st.booleans(), WORDS, WORDS)
def test_the_index_misses_no_key_that_a_search_would_find(key, whole_words, before, after):
    rules = Rules(keys=[key], whole_words=whole_words)
    for text in map(Text, (before + after, f"{before} {key} {after}")):
        if rules.keys and Matcher(str).finds(key, rules, text):
            assert KeyIndex([rules]).likely(text) == {0}


def test_entries_as_people_write_them(tmp_path):
    def write(name, text):
        (tmp_path / name).write_bytes(text.encode())

    write("a.MD", '\ufeff\r\n+++ \r\nKeys = "eel, pike"\r\nPosition = "Before Persona"\r\n+++\r\nA')
    write("b.md", '+++\nkeys = ["eel"]\norder = "7"\nconstnt = true\n+++\nB')
    write("c.md", "No settings.")
    shelf = LoreShelf(tmp_path)

    assert sent(Lore(shelf.read()), "eel") == ["B", "A"]
    assert "did you mean constant?" in str(shelf.problems[0])
    assert "never fires" in str(shelf.problems[1])
    write("b.md", "+++\nkeys = [eel]\n+++\nBroken")
    assert sent(Lore(shelf.read()), "eel") == ["B", "A"]
    assert "b.md: line 2: put text in" in str(shelf.problems[0])
