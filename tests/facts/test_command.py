"""`familiar facts`, and the manual's examples."""

import json
import os
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from familiar_tui.cli import main
from tests.facts.trying import problems

MANUAL = Path(__file__).parents[2] / "docs" / "facts.md"


def facts(*arguments, typed=None):
    arguments = ["facts", *map(str, arguments)]
    return CliRunner().invoke(main, arguments, input=typed, catch_exceptions=False)


def answers(typed):
    result = facts("try", "--json", "-", typed=typed)
    return result, [json.loads(line) for line in result.stdout.splitlines()]


def test_check_locates_each_problem(tmp_path):
    path = tmp_path / "sheet.txt"
    path.write_bytes(
        b"\xef\xbb\xbf$# note\r\n$if mentoined: x\r\n\r\n$model opneai:gpt-4o\r\n{{x}}"
    )
    result = facts("check", path)

    assert result.exit_code == 1
    assert result.stdout.replace(str(path), "").splitlines() == [
        ":2:5: error: mentoined is not known; did you mean mentioned?",
        ":4:8: error: $model: opneai is not a provider; did you mean openai?",
        ":5:3: warning: x is not known; text needs quotes around it (the macro is left as written)",
    ]


def test_with_no_file_it_takes_the_familiars_own_sheet(bare_home):
    chosen = ("--data", bare_home.data.path, "--familiar", "wisp")
    (bare_home.folder.path / "facts.txt").unlink(missing_ok=True)
    assert "does not exist yet" in facts("check", *chosen).stderr

    bare_home.write("facts.txt", "$if time.is_night: {{char}} glows \x1b[2J\n$if replied: $respond")
    checked = facts("check", *chosen)
    tried = facts("try", *chosen, "-m", "wisp?", "--at", "2026-01-30T23:00")

    assert (checked.exit_code, checked.stdout) == (0, "")
    assert tried.stdout.splitlines() == [
        "   1  shown        Wisp glows \ufffd[2J",
        "   2  skipped      $if replied: $respond  (its condition is false)",
        "",
        "Wisp answers: named",
    ]


def test_cases_give_only_what_was_set():
    sheet = [
        "$locked is in {{entity:12}} on {{isodate}}",
        "$if keyword_match && time.is_night: $respond",
        "$stream full",
        "$collapse none",
        "$safety hate channel.is_nsfw",
        "$use @everyone, role:7",
    ]
    context = {
        "content": "fog!",
        "keywords": ["fog"],
        "channel": {"id": 5, "is_nsfw": True},
        "now": "2026-01-30T23:00+01:00",
        "entities": {"12": "The Ferry"},
    }
    cases = [{"facts": sheet, "context": context}, {"facts": []}, {"facts": ["$if no: x"]}]
    result, answered = answers("\ufeff" + "\r\n\r\n".join(map(json.dumps, cases)))

    assert result.exit_code == 0
    assert "Case 5: line 1, column 5" in result.stderr
    assert answered == [
        {
            "facts": ["is in The Ferry on 2026-01-30"],
            "respond": True,
            "stream": {"mode": "full", "delimiters": None},
            "collapse": [],
            "safety": {"hate": "off"},
            "locked": {"entity": False, "facts": ["is in {{entity:12}} on {{isodate}}"]},
            "references": [12],
            "use": ["@everyone", "7"],
        },
        {"facts": [], "respond": None},
        {"error": True},
    ]


def test_a_line_that_is_no_case_is_named_and_the_rest_go_on():
    result, answered = answers(b'{\n[]\n\xff\n{"facts": "a"}\n{"facts": ["a"]}')

    assert result.exit_code == 1
    assert "Line 4 is not a case: facts: " in result.stderr
    assert answered == [{"error": True}] * 4 + [{"facts": ["a"], "respond": None}]


def test_cases_recorded_from_another_evaluator():
    if not (path := os.environ.get("FACTS_CASES")):
        pytest.skip("Set FACTS_CASES to a file of cases, each with its `expect`.")
    typed = Path(path).read_bytes()

    assert answers(typed)[1] == [json.loads(line)["expect"] for line in typed.splitlines()]


def test_the_manuals_sheets_have_no_problems():
    sheets = re.findall(r"```facts\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)

    assert sheets
    assert not any(map(problems, sheets))
