"""Expressions. What JavaScript has too was checked against Node."""

from datetime import timedelta

import pytest

from familiar_engine.facts import Said, Speaker
from tests.facts.trying import EVENING, problems, shown, tried


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("[1 + 2 * 3, 7 % -3, -7 % 3, 2 ** 3 ** 2, 0.1 + 0.2]", "7,1,-1,512,0.30000000000000004"),
        ("[1/0, -1/0, 0/0, 5 % 0, 1e21, 1e-7, -0]", "Infinity,-Infinity,NaN,NaN,1e+21,1e-7,0"),
        ('["4" + 1, "4" - 1, true + 1, " 0x1f " * 1, "1_0" * 1, [5] * 2]', "41,3,2,31,NaN,10"),
        (
            '[1 == "1", 1 === "1", null == undefined, null == 0, "b" > "a"]',
            "true,false,true,false,true",
        ),
        ('[0 || "x", 0 ?? "x", "" && 1, !NaN, ![], typeof self.no]', "x,0,,true,false,undefined"),
        ('self.no?.trim().length ?? "none"', "none"),
        ('["a🦊".length, "a🦊b".indexOf("b"), "a🦊b".slice(1, 3), "🦊".at(0)]', "3,3,🦊,\ufffd"),
        ('"a🦊".split("").join("")', "a🦊"),
        ('["ferry".substring(3, 1), "ferry".substr(-3, 2), "ferry"[0], "ferry".at(9)]', "er,rr,f,"),
        ('["a.b".split("."), "a(b".replace("(", "[$&]"), "7".padStart(3, 0)]', "a,b,a[(]b,007"),
        ('"a\\nb".split("\\n").length', "2"),
        (
            '["aXa".lastIndexOf("a", 1), "ab".startsWith("b", 1), "ab".endsWith("a", 1)]',
            "0,true,true",
        ),
        ("[(2.5).toFixed(), (1.45).toPrecision(2), (255).toString(16)]", "3,1.4,ff"),
        ("[(1234.5).toLocaleString(), (1234.5).toExponential(1)]", "1,234.5,1.2e+3"),
        ('[parseInt("3px"), parseFloat(".5x"), Math.round(-2.5), Math.max(1, "3")]', "3,0.5,-2,3"),
        ('[3, 10, 2].sort().concat([7], 8).reverse().slice(1).join("-")', "7-3-2-10"),
        (r'"Tea, 12 é".match(/(\w+), (\d+)/)[2]', "12"),
        (r'["é1".match("\\w").index, "a\n".match("a$"), "aAa".match(/a/gi)]', "1,,a,A,a"),
        (
            r'["a1b22".replace(/\d+/g, "#"), "a b  c".split(/\s+/), /É/i.test("é")]',
            "a#b#,a,b,c,true",
        ),
        (r'["a{,2}".search("a{,2}"), "&".search("[a&&b]"), "x".search("[]")]', "0,0,-1"),
        (
            "[Date.new(2026, 12, 0).toISOString(), Date.UTC(1970, 0, 2)]",
            "2026-12-30T23:00:00.000Z,86400000",
        ),
        ('[Date.now() - Date.parse("2026-01-30"), Date.parse("soon")]', "61200000,NaN"),
        ('[new Date("Jan 5, 2026 6:00 PM").getUTCHours(), Date.new().getDay()]', "17,5"),
        ('[weekday("-1d"), isodate("1y2mo"), isotime("-1h30m")]', "Thursday,2027-03-30,16:30"),
        ('[date_str("2 days"), time_str("6h")]', "Sun Feb 01 2026,12:00:00 AM"),
        (
            "[duration(500), duration(3605000), duration(1/0)]",
            "just now,1 hour 5 seconds,a long time",
        ),
    ],
)
def test_values(expression, expected):
    assert shown("{{" + expression + " }}") == expected


@pytest.mark.parametrize(
    ("line", "column", "advice"),
    [
        ("$if mentoined: $respond", 5, "did you mean mentioned?"),
        ("  $if false && content.includes(hello): x", 33, "text needs quotes"),
        ('$if author = "Sam": x', 12, "compare with =="),
        ("$if mentioned and replied: x", 15, "write &&"),
        ("$if mentioned $respond", 15, "a colon is missing"),
        ("$if mentioned", 14, "expected a colon"),
        ("$if (mentioned: x", 15, "never closed"),
        ("$if author == “Sam”: x", 15, "straight quotes"),
        ('$if weekday == "Friday": x', 5, "write weekday()"),
        ("$if Math.flor(1): x", 10, "did you mean Math.floor?"),
        ("$if content.constructor: x", 13, "not available"),
        ("$if content.__class__: x", 13, "not available"),
        ('$if content.match("(a"): x', 18, "not valid"),
        ('$if content.match("a++"): x', 18, "nothing to repeat"),
        ("$if self.pet.trim(): x", 14, "missing"),
        ("$if true: $if nope: x", 15, "nope is not known"),
    ],
)
def test_a_broken_condition_is_located_and_silences_the_sheet(line, column, advice):
    (problem,) = problems("$respond", line)
    outcome = tried("$respond", line)

    assert (problem.line, problem.column) == (2, column)
    assert advice in problem.message
    assert (outcome.failure, outcome.respond, outcome.facts) == (problem, None, ())


@pytest.mark.parametrize("value", ["content", "idle_ms", "idle_ms / 0", "chars", "mentioned"])
@pytest.mark.parametrize("given", ["0", '"0"', '"Wren"', "NaN"])
def test_a_constant_and_a_variable_compare_alike(value, given):
    signs = ["<", "<=", ">", ">=", "==", "===", "!=", "!=="]
    constant = [f"{{{{{value} {sign} {given}}}}}" for sign in signs]
    variable = [f"{{{{{value} {sign} (name && {given})}}}}" for sign in signs]

    assert shown(*constant, content="0") == shown(*variable, content="0")


def test_a_condition_can_fail_for_one_message_only():
    line = '$if content.match("[0-9]").at(0): counts'

    assert not problems(line)
    assert shown(line, content="4 eggs") == "counts"
    assert tried(line).failure.column == 28


@pytest.mark.parametrize("key", ["upper", "format", "real", "count", "local", "compiled", "start"])
def test_no_name_reaches_a_python_attribute(key):
    values = ["content", "(1)", "chars", "Date.new()", "/a/", "self", 'content.match("h")']

    assert shown(*(f'{{{{{it}.{key}}}}}{{{{{it}["__class__"]}}}}' for it in values)).strip() == ""
    assert all(tried(f"$if {it}.{key}(): x").failure for it in values)


def test_self_keeps_a_numbers_spelling_and_still_adds_it():
    sheet = ["luck: 0.50", "debt: 0.00", "$locked rank: pilot"]
    asked = '{{self.luck}} {{self.luck + 1}} {{"x" + self.luck}} {{!self.debt}} {{self.rank}}'

    assert tried(*sheet, asked).facts[-1] == "0.50 1.5 x0.50 true pilot"


def test_has_fact_is_not_satisfied_by_the_question_or_a_comment():
    asking = ["$# wings", '$if has_fact("wings"): spreads wings', '$if has_fact("wings"): soars']

    assert shown(*asking[:2]) == ""
    assert shown(asking[2], asking[2]) == ""
    assert shown("$locked has WINGS", '$if has_fact("^has wings"): soars') == "has WINGS\nsoars"


@pytest.mark.parametrize(
    ("content", "is_mentioned"),
    [
        ("it's late and Wren's ferry isn't here", True),
        ("it's Tom's turn, wren", True),
        ('He waves. "Evening, Wren."', True),
        ("He waves. “Evening, Wren.”", True),
        ("Wren waves. 'It's late.'", False),
        ("Wren waves.\nThe rain stops.", False),
        ("a wrench", False),
    ],
)
def test_an_apostrophe_is_not_dialogue(content, is_mentioned):
    outcome = tried("$if mentioned_in_dialogue(name): $respond", content=content)

    assert bool(outcome.respond) is is_mentioned


@pytest.mark.parametrize(("hour", "light"), [(5, "night"), (6, "day"), (17, "day"), (18, "night")])
def test_the_clock_is_the_situations(hour, light):
    sheet = ["$if time.is_day: day", "$if time.is_night: night", "{{time.hour}}"]

    assert shown(*sheet, now=EVENING.replace(hour=hour)) == f"{light}\n{hour}"


def test_days_follow_the_calendar_and_hours_the_clock_when_summer_time_begins():
    eve = EVENING + timedelta(days=57)

    assert shown('{{isodate()}} {{isotime("1d")}} {{isotime("24h")}}', now=eve) == (
        "2026-03-28 18:00 19:00"
    )


def test_messages_are_filtered_and_their_text_is_not_taken_for_a_layout():
    history = [Said("Ingrid", "100%a sure"), Said("Wren", "aye", Speaker.CHARACTER)]

    assert shown('{{messages(9, "%m (%a)", "$user")}}', history=history) == (
        "100%a sure (Ingrid)\nhello (Tomas)"
    )
    assert shown('{{messages(1, "%m", "ingrid")}}', history=history) == "100%a sure"


def test_chance_covers_its_range():
    lines = tried(*['{{random(3)}} {{random(-1, 1)}} {{pick(["a", "b"])}}'] * 60).facts

    assert [set(column) for column in zip(*map(str.split, lines), strict=True)] == [
        {"1", "2", "3"},
        {"-1", "0", "1"},
        {"a", "b"},
    ]
    assert 10 < len(tried(*["$if random() < 0.1: is cheerful"] * 200).facts) < 35


def test_likely_slips_are_warned_of():
    found = problems(r'$if content.match("\bfox"): a', "$if channel.nmae: b", "$if name.trimm(): c")

    assert all(problem.is_warning for problem in found)
    assert [problem.message for problem in found] == [
        r"\b is just b; in a pattern, write \\b",
        "channel has no nmae; did you mean channel.name?",
        "nothing has a trimm(); did you mean trim?",
    ]
