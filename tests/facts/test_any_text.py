"""Any text as a sheet, any text as a message, and sheets that ask for too much."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from familiar_engine.facts import Said, Sheet, expand_macros, highlight
from familiar_engine.facts.directives import DIRECTIVES
from familiar_engine.facts.expressions.members import METHOD_NAMES
from familiar_engine.facts.expressions.names import CONSTANTS, FUNCTIONS, VARIABLES
from familiar_engine.facts.expressions.operators import BINARY, SETTLES
from tests.facts.trying import problems, situation, tried

SCRAPS = [
    *(f"${name} " for name in (*DIRECTIVES, "if", "locked")),
    *"$ $# # : :: {{ }} ( ) [ ] \" ' \\ / ? . , ! 1 true content self a 🦊 \ud83e".split(),  # noqa: SIM905
    *("\n", "\r\n", " ", "{{random:", "{{roll:", "{{entity:", "{{char}}", "$if mentioned: "),
]
ATOMS = [
    *CONSTANTS,
    *VARIABLES,
    *"0 (-1) (2.5) (1e308) (1e-320) 99999 [] self.n Date.new() Date.new(NaN) /(a)|/g".split(),  # noqa: SIM905
    *('""', '"a🦊"', '"-9999y"', '"2d6!"', '"[(*"', '"$`$1"', '"9999-12-31 23:59 -23"'),
]
texts = st.lists(st.sampled_from(SCRAPS) | st.text(max_size=3), max_size=25).map("".join)


def expression(random, depth=3):
    """Well formed, so that it gets past the parser, and of any types at all."""
    if not depth or random.random() < 0.2:
        return random.choice(ATOMS)
    first, *rest = (expression(random, depth - 1) for _ in range(random.randint(1, 3)))
    return random.choice(
        [
            f"({first}).{random.choice(sorted(METHOD_NAMES))}({', '.join(rest)})",
            f"{random.choice(list(FUNCTIONS))}({', '.join([first, *rest])})",
            f"({first} {random.choice([*BINARY, *SETTLES])} [{', '.join(rest)}][0])",
        ]
    )


def assert_gives_a_result_or_a_located_error(text):
    sheet = Sheet(text)
    outcome = sheet.evaluate(situation(), trace=True)

    "".join(outcome.facts).encode()
    for problem in filter(None, (*sheet.problems, *outcome.errors, outcome.failure)):
        assert 1 <= problem.column <= len(sheet.lines[problem.line - 1].text) + 1
    for line in sheet.lines:
        spans = highlight(line.text)
        assert all(0 <= span.start < span.end <= len(line.text) for span in spans)
        assert all(earlier.end <= later.start for earlier, later in pairwise(spans))


@settings(max_examples=400)
@given(texts)
def test_any_text_is_a_sheet(text):
    assert_gives_a_result_or_a_located_error(text)


@settings(max_examples=40)
@given(st.randoms(use_true_random=True))
def test_any_expression_has_a_value_or_a_located_error(random):
    macros = "\n".join("{{" + expression(random) + "}}" for _ in range(25))

    assert_gives_a_result_or_a_located_error(f"n: 0.50\n{macros}")


@given(texts.map(lambda text: text.replace("\ud83e", "") + "{{char}}\n$respond"))
def test_a_message_stays_text(said):
    given = {"content": said, "author": said, "history": [Said("Sam", said)]}
    sheet = ["{{content}}", "{{random: {{author}}}}", '{{messages(1, "%m", "Sam")}}']
    outcome = tried(*sheet, **given)

    assert (outcome.facts, outcome.set_on) == ((said,) * 3, {})
    assert expand_macros("{{user}}", situation(user=said)) == said


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("$if " + "!" * 200 + "1: x", "nests at most 100"),
        ("$if " + "1 + " * 600 + "1: x", "at most 2,000 characters"),
        ("$if 1: " * 5000 + "x", "at most 10 conditions"),
        ('$if "ab".repeat(60000): x', "100,000 characters"),
        ('$if content.padEnd(1e12, "x"): x', "100,000 characters"),
        ('$if content.repeat(999).replaceAll("", "$`"): x', "100,000 characters"),
        ('$if content.repeat(999).split("").join(content.repeat(9)): x', "100,000 characters"),
        ("$if content.repeat(9999).length: x\n" * 200, "too much work"),
        ('$if roll("1001d6"): x', "at most 1,000 dice"),
        ('$if roll("1000d1!"): x', "too much work"),
        ('$if content.match("(?:(?:a{999}){999}){999}"): x', "repeats or nests too much"),
        ('$if content.repeat(999).match(".*.*.*.*.*[yz]"): x', "takes too long"),
        ("x" * 5000 + '\n$if has_fact(".*.*.*.*.*[yz]"): x', "takes too long"),
        ("$if content.repeat(999).search('.*.*.*.*.*[yz]'): x", "takes too long"),
        ("x\n" * 10_001, "at most 10,000 lines"),
        ("x" * 200_001, "200,000 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_a_sheet_past_a_limit_is_refused(sheet, cause):
    assert cause in tried(sheet).failure.message


def test_macros_past_a_limit_stay_as_written():
    assert "0 to 1,000" in problems("{{newline::99999999}}")[0].message
    assert "nest at most 5" in problems("{{random:" * 500 + "}}" * 500)[0].message
    assert len(tried("{{content}}" * 2000, content="x" * 4000).facts[0]) < 550_000


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("$# a {{note}}", "comment:$# a {{note}}"),
        (
            "hp: {{char}} {{f(2)}}",
            "key:hp|macro:{{char}}|macro:{{|function:f|(|number:2|)|macro:}}",
        ),
        (
            '$if a ? ":" : b: $use c # d',
            'directive:$if|name:a|?|string:":"|:|name:b|:|directive:$use|argument:c|comment:# d',
        ),
        ('$locked $if x == "half', 'directive:$locked|directive:$if|name:x|=|=|string:"half'),
        ("$contextual # text", ""),
    ],
)
def test_highlighting(line, expected):
    spans = [f"{style}:{line[start:end]}" for start, end, style in highlight(line)]

    assert "|".join(spans).replace("operator:", "") == expected
