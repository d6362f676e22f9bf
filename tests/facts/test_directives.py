"""Directives: what each sets, and what becomes of one that is mistyped."""

import pytest

from familiar_engine.domain.chat import Author, Caller
from familiar_engine.facts import (
    ROLES,
    SAFETY_CATEGORIES,
    Channel,
    Fate,
    Stream,
    compile_sheet,
    default_window,
)
from tests.facts.trying import problems, shown, situation, tried

NSFW = Channel(is_nsfw=True)
SNOWFLAKE = "123456789012345678"
ALL_OFF = dict.fromkeys(SAFETY_CATEGORIES, "off")

SETTINGS = [
    ("$respond", "respond", True),
    ("$Respond FALSE", "respond", False),
    ("$retry 3000", "retry_ms", 3000),
    ("$stream", "stream", Stream("lines")),
    (r'$stream "---" "\n\n"', "stream", Stream("lines", ("---", "\n\n"))),
    ("$stream full", "stream", Stream("full")),
    (r'$stream full "\n\n" " # "', "stream", Stream("full", ("\n\n", " # "))),
    ("$freeform", "freeform", True),
    ("$model google:gemini-2.0-flash", "model", "google:gemini-2.0-flash"),
    ("$model z-ai/glm-5.1:free", "model", "z-ai/glm-5.1:free"),
    ("$model http://localhost:11434:llama3:8b", "model", "http://localhost:11434:llama3:8b"),
    ("$strip", "strip", ()),
    (r'''$strip "it's" "<br>" "\t\\"''', "strip", ("it's", "<br>", "\t\\")),
    ("$thinking", "thinking", "high"),
    ("$thinking: low", "thinking", "low"),
    ("$collapse", "collapse", ROLES),
    ("$collapse all", "collapse", ROLES),
    ("$collapse none", "collapse", frozenset()),
    ("$collapse user assistant", "collapse", {"user", "assistant"}),
    ("$safety OFF", "safety", ALL_OFF),
    ("$safety hate high", "safety", {"hate": "high"}),
    ("$avatar https://example.com/a.png#x", "avatar", "https://example.com/a.png#x"),
    ("$memory", "memory", "none"),
    ("$memory guild", "memory", "guild"),
    ("$voice en_GB-alba-medium", "voice", "en_GB-alba-medium"),
]


@pytest.mark.parametrize(("line", "field", "value"), SETTINGS)
def test_a_directive_works_bare_with_a_remark_under_if_and_locked(line, field, value):
    for written in ("{}", "{}   # it's in #log: a remark", "$if mentioned: {}", "$locked {}"):
        outcome = tried(written.format(line), mentioned=True)

        assert (getattr(outcome, field), outcome.facts) == (value, ())
        assert not problems(written.format(line))
    assert not getattr(tried(f"$if mentioned: {line}"), field)


@pytest.mark.parametrize(
    ("line", "column", "advice"),
    [
        ("$respond maybe", 10, "use true or false"),
        ("$respnod", 1, "did you mean $respond?"),
        ("$if mentioned: $thinkng", 16, "did you mean $thinking?"),
        ("$fi mentioned: waves", 1, "did you mean $if?"),
        ("$thinking hihg", 11, "did you mean high?"),
        ("$retry soon", 8, "milliseconds"),
        ("$model gpt-4o", 8, "provider:model"),
        ("$context tokens < 9", 10, "tokens is not known"),
        ('$strip "a" b', 12, "straight quotes"),
        ('$stream ""', 9, "some text"),
        ("$collapse none user", 11, "alone"),
        ("$safety sexaul off", 9, "did you mean sexual?"),
        ("$avatar file:///etc/passwd", 9, "https://"),
        ("$keywords /(/", 11, "not valid"),
        ("$edit", 6, "list usernames"),
        ("$if mentioned:", 15, "should follow"),
        ("$tick 5m", 1, "a schedule"),
    ],
)
def test_a_mistyped_directive_is_reported_and_hidden(line, column, advice):
    (problem,) = problems(line, "is calm")
    outcome = tried(line, "is calm", mentioned=True)

    assert (problem.line, problem.column, problem.is_warning) == (1, column, False)
    assert advice in problem.message
    assert (outcome.facts, outcome.set_on) == (("is calm",), {})


def test_what_only_looks_like_a_directive_or_a_comment_is_a_fact():
    lines = ["$contextual clues", "$5 a crossing", "$user first", " $# indented", "is # one"]

    assert shown("$# gone", *lines).split("\n") == [line.strip() for line in lines]


def test_a_retry_waits_once_and_then_answers():
    sheet = ["$retry 3000   # pause", "$if retry_ms > 2000: $respond   # then answer"]
    first, second = tried(*sheet), tried(*sheet, retry_ms=3001)

    assert first.decide(situation()) == (False, "$retry on line 1: 3000 ms")
    assert second.decide(situation()) == (True, "$respond on line 2")
    assert (first.retry_ms, second.retry_ms) == (3000, None)


@pytest.mark.parametrize(
    ("given", "decision"),
    [
        ({}, (False, "not addressed")),
        ({"mentioned": True, "chars": ["Wren", "Pim"]}, (True, "mentioned")),
        ({"content": 'WREN looks up. "Hm."'}, (True, "named")),
        ({"content": "a wrench"}, (False, "not addressed")),
        ({"content": "I am Wren", "is_self": True}, (False, "its own message")),
        ({"replied": True, "replied_to": "Wren"}, (True, "replied to")),
        ({"replied": True, "replied_to": "Pim"}, (False, "not addressed")),
        ({"content": "The Night Ferry"}, (True, "a keyword")),
        ({"content": "TIIDE"}, (True, "a keyword")),
        ({"content": "fog", "keywords": ["fog"]}, (True, "a keyword")),
    ],
)
def test_with_no_respond_it_answers_when_addressed(given, decision):
    outcome = tried("$keywords night ferry, /ti{1,2}de/i", **given)

    assert outcome.decide(situation(**given)) == decision


def test_safety_accumulates_and_a_false_condition_changes_nothing():
    sheet = ["$safety low", "$safety sexual channel.is_nsfw", "$safety hate medium"]
    usual = dict.fromkeys(SAFETY_CATEGORIES, "low") | {"hate": "medium"}

    assert tried(*sheet).safety == usual
    assert tried(*sheet, channel=NSFW).safety == usual | {"sexual": "off"}
    assert tried(*sheet, "$safety channel.is_nsfw").safety == usual
    assert tried(*sheet, "$safety channel.is_nsfw  # relax", channel=NSFW).safety == ALL_OFF
    failing = tried(*sheet, "$safety content.at(9).trim()")
    assert (failing.safety, failing.errors[0].line) == (usual, 4)


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("chars < 300", 2),
        ("1.5k", 14),
        ("count < 50  # at most 50", 50),
        ("age_h < 24", 24),
        ("chars < 16000 && age_m < 90", 2),
        ("age_s < 3601 && age < 9e9", 2),
        ("false", 1),
        ("true", 100),
        (None, 39),
    ],
)
def test_context_counts_back_from_the_newest_message(written, kept):
    hourly = [("Sam", "x" * 94, hours * 3_600_000) for hours in range(500)]
    window = tried(f"$context {written}").context if written else default_window()

    assert window.keeps(hourly) == kept


def caller(username, nickname="", id="1", roles=()):
    return Caller(Author("discord", id, username, nickname), frozenset(roles))


def test_by_default_anyone_may_use_and_no_one_may_view_or_edit():
    allowed, sam = compile_sheet("is calm").permissions, caller("sam")

    assert (allowed.may_use(sam), allowed.may_view(sam), allowed.may_edit(sam)) == (
        True,
        False,
        False,
    )


def test_lists_name_accounts_ids_and_roles_but_never_nicknames():
    sheet = compile_sheet(f"$edit Alice, @bob, {SNOWFLAKE}, role:77  # these\n$blacklist bob")
    may_edit = sheet.permissions.may_edit

    assert may_edit(caller("alice")) and sheet.permissions.may_view(caller("alice"))
    assert may_edit(caller("x", id=SNOWFLAKE))
    assert may_edit(caller("x", roles=[77])) and may_edit(caller("x", roles=[int(SNOWFLAKE)]))
    assert not may_edit(caller("mallory", nickname="alice"))
    assert not may_edit(caller(SNOWFLAKE))
    assert not may_edit(caller("bob")) and not sheet.permissions.may_use(caller("bob"))
    assert sheet.evaluate(situation()).facts == ()


def test_permissions_can_be_conditional_and_a_retry_does_not_hide_them():
    sheet = compile_sheet("$retry 50\n$use alice\n$if channel.is_nsfw: $use @everyone")

    assert not sheet.permissions.may_use(caller("sam"))
    assert not sheet.evaluate(situation()).permissions.may_use(caller("sam"))
    assert sheet.permissions_in(situation(channel=NSFW)).may_use(caller("sam"))


@pytest.mark.parametrize("line", ["$use role:mods", "$if (: $blacklist sam", "$if no: $locked"])
def test_a_mistake_in_permissions_lets_no_one_in(line):
    assert problems(line)
    assert not tried(line).permissions.may_use(caller("sam"))


def test_a_list_that_replaces_another_or_lacks_a_comma_is_warned_of():
    found = problems("$blacklist ann", "$blacklist bob cid")

    assert [(it.line, it.column, it.is_warning) for it in found] == [(2, 1, True), (2, 15, True)]


def test_locks():
    sheet = compile_sheet(
        "$locked name: Aria\n$if mentioned: $locked is #1\n$if replied: $locked # all\n"
        "is calm\n$if true: naps\nis {{char}}\n$respond\n$# note"
    )
    outcome = sheet.evaluate(situation(mentioned=True))

    assert outcome.locked_facts == outcome.facts[:2] == ("name: Aria", "is #1")
    assert sheet.permissions.locked and not outcome.permissions.locked
    assert [line.text for line in sheet.lines if line.is_plain] == ["is calm"]


def test_a_model_may_add_only_plain_facts():
    sheet = compile_sheet("$locked name: Aria")
    refused = ["$respond", " \ufeff$Model a:b", "a\r$edit x", "{{entity:1}}", "", "name : Eve"]

    assert all(map(sheet.refusal, refused))
    assert not any(map(sheet.refusal, ["likes tea", "mood: glad", "$5 is the fare"]))


def test_the_trace_says_what_became_of_each_line():
    outcome = tried(
        *("$# note", "is {{char}}", "", "$if replied: nods", "$respond false", "$respond"),
        *("$thinking hard", "$retry 10", "$retry 99", "is unseen"),
        retry_ms=10,
    )

    assert [(step.line, step.fate, step.detail) for step in outcome.trace] == [
        (1, Fate.COMMENT, ""),
        (2, Fate.SHOWN, "is Wren"),
        (4, Fate.SKIPPED, "its condition is false"),
        (5, Fate.OVERRIDDEN, "by line 6"),
        (6, Fate.APPLIED, ""),
        (7, Fate.MISTYPED, "$thinking: use minimal, low, medium or high"),
        (8, Fate.SKIPPED, "it has waited that long already"),
        (9, Fate.APPLIED, ""),
        (10, Fate.NOT_REACHED, "stopped at line 9"),
    ]
