"""Macros, in sheets and in other text, and dice."""

import subprocess
import sys
from random import Random

import pytest

from familiar_engine.facts import DiceError, Said, Speaker, compile_sheet, expand_macros, roll
from tests.facts.trying import problems, shown, situation, tried

GROUP = {"chars": ["Osric", "Wren", "Pim"], "responding": ["Wren", "Pim"]}
HISTORY = [Said("Wren", "at dusk", Speaker.CHARACTER), Said("Dice", "4", Speaker.BOT)]


@pytest.mark.parametrize(
    ("fact", "given", "expected"),
    [
        ("{{char}} calls the player {{ USER }}", {}, "Wren calls the player user"),
        ("{{date}}, a {{weekday}}", {}, "Fri Jan 30 2026, a Friday"),
        ("{{time}} {{isodate}} {{isotime}}", {}, "6:00:00 PM 2026-01-30 18:00"),
        ("{{group}}|{{charIfNotGroup}}|{{notChar}}|{{groupNotMuted}}", {}, "Wren|Wren||Wren"),
        ("{{group}}|{{charIfNotGroup}}", GROUP, "Osric, Wren, Pim|"),
        ("{{notChar}}|{{groupNotMuted}}", GROUP, "Osric, Pim|Wren, Pim"),
        ("{{model}} {{maxPrompt}}", {"model": "a:b"}, "a:b chars < 4000 || count < 20"),
        ("{{model}} {{maxPrompt}}\n$model c:d\n$context 8k", {"model": "a:b"}, "c:d chars < 8000"),
        ("{{idle_duration}} ago", {"idle_ms": 300_000}, "5 minutes ago"),
        ("{{lastUserMessage}}|{{lastCharMessage}}", {"history": HISTORY}, "Tomas: hello|Dice: 4"),
        ("{{lastMessage}}", {"history": HISTORY, "author": "", "content": ""}, "Dice: 4"),
        ("a{{newline}}b{{newline::2}}c{{space}}d{{space::2}}e{{noop}}", {}, "a\nb\n\nc d  e"),
        ("{{space}}{{char}}{{newline}}{{trim}}", {}, "Wren"),
        ("{{roll: 2d1+3}} {{roll:d1}} {{roll 1}}", {}, "5 1 1"),
        (r"{{random: {{char}}\, again}} {{random::a, b::a, b}}", {}, "Wren, again a, b"),
        ("{{reverse:{{char}}}}{{// aside}}{{comment: x}}{{hidden_key:x}}", {}, "nerW"),
        ("{{nope}} {{1 +}} {{roll: x}} {{char}} {{", {}, "{{nope}} {{1 +}} {{roll: x}} Wren {{"),
    ],
)
def test_macros(fact, given, expected):
    assert shown(fact, **given) == expected


def test_random_changes_and_pick_does_not():
    assert set(tried(*["{{random: happy, sad}}"] * 20).facts) == {"happy", "sad"}
    assert len(set(tried(*["{{pick: happy, sad}}"] * 20).facts)) == 1


def test_a_macro_that_fails_stays_as_written_and_is_located():
    line = 'has {{content.match("[0-9]").at(0)}} eggs and {{helth}}'
    outcome = tried("is calm", line)

    assert outcome.facts == ("is calm", line)
    assert [(error.line, error.column) for error in outcome.errors] == [(2, 30)]
    assert [(it.line, it.column, it.is_warning) for it in problems("", line)] == [(2, 49, True)]


def test_only_a_shown_reference_to_a_visible_entity_pulls_it_in():
    sheet = "is in {{entity:12}}\nknows {{entity: 5}}\n$if replied: fears {{entity:7}}"
    outcome = tried(sheet, entity_name={12: "The Ferry", 7: "Osric"}.get)

    assert outcome.facts == ("is in The Ferry", "knows {{entity: 5}}")
    assert outcome.references == (12,)
    assert compile_sheet(sheet).references == {5, 7, 12}


def test_a_sheet_says_whether_it_needs_history():
    sheets = ["{{content}}", "{{lastCharMessage}}", '$if messages(3).includes("x"): y']

    assert [compile_sheet(it).reads_history for it in sheets] == [False, True, True]


def test_other_text_keeps_its_lines_and_unknown_macros():
    card = "$respond\n{{char}} greets {{user}}.\n\n{{original}} {{setvar::a::1}}"

    assert expand_macros(card, situation(user="{{char}}")) == (
        "$respond\nWren greets {{char}}.\n\n{{original}} {{setvar::a::1}}"
    )


def test_the_parser_is_loaded_only_for_an_expression():
    script = """
import sys
from familiar_engine.facts import *
compile_sheet("calm\\n$respond\\n{{char}} {{original}} {{roll: d6}}").evaluate(Situation(name=""))
highlight("$if a > 1: b")
print("lark" in sys.modules, compile_sheet("$if 1 < 2: x").problems, "lark" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [
        b"False",
        b"()",
        b"True",
    ]


class Loaded(Random):
    def __init__(self, *faces):
        self.faces = iter(faces)

    def randint(self, low, high):
        return next(self.faces)


@pytest.mark.parametrize(
    ("notation", "total"),
    [
        ("d20", 3),
        ("2D6 + 1", 10),
        ("2d6 - d4 - 1", 7),
        ("4d6kh3", 13),
        ("4d6kl2", 4),
        ("4d6dh1", 8),
        ("4d6dl", 13),
        ("4d6kh0", 0),
        ("4d6kh9", 14),
        ("4d6dh9", 0),
        ("2d6!", 10),
        ("4d6>=4", 2),
        ("4d6+9>4", 1),
        ("4d6kl3<=3", 2),
    ],
)
def test_dice(notation, total):
    assert roll(notation, Loaded(3, 6, 1, 4)).total == total


def test_a_roll_shows_its_dice_and_stops_exploding():
    assert str(roll("4d6kh3 + 1", Loaded(3, 6, 1, 4))) == "4d6kh3+1: [3, 6, 4], dropped [1] = 14"
    assert roll("1d1!").total == 101
    assert set(roll("200dF", Random(1)).kept) == {-1, 0, 1}


@pytest.mark.parametrize("notation", ["", "7", "d", "d0", "d6 d6", "d6+", "600d6+600d6", "d6" * 99])
def test_dice_that_are_refused(notation):
    with pytest.raises(DiceError):
        roll(notation)
