"""`familiar import` of a folder with volute.json, config.json and routes.json."""

import copy
import json
import random

import pytest

from familiar_engine.config.layers import read_settings
from familiar_engine.config.schema import settings_of
from familiar_engine.config.settings import Settings
from familiar_engine.domain.errors import FileError
from familiar_engine.running import open_familiar
from familiar_engine.transfer.kinds import Kind, kind_in
from familiar_engine.transfer.volute.whole import import_mind
from tests.shaping.minds import CONFIG, ROUTES, VOLUTE, write_mind

EXPECTED = {
    "profile.display_name": "Heron",
    "profile.description": "Wades.",
    "profile.avatar": "avatar.png",
    "sleep.enabled": True,
    "sleep.schedule.sleep": "0 22 * * *",
    "sleep.schedule.wake": "0 7 * * *",
    "sleep.wake_triggers.dms": False,
    "sleep.wake_triggers.channels": ["discord:inn/urgent-*"],
    "llm.main_prose.model": "anthropic:claude-sonnet-4-5",
    "llm.main_prose.thinking": "high",
    "spend.cap": 2.5,
    "spend.period_minutes": 60,
    "echo_text": True,
    "unescape_newlines": True,
    "compaction.max_context_tokens": 150000,
    "compaction.message": "Save your notes.",
    "session_idle_minutes": 0,
    "memory.recollection.enabled": False,
    "memory.recollection.cold_reset_minutes": 10,
    "continuity.seed_tokens": 3000,
    "log_level": "warning",
}


@pytest.fixture
async def bring_in(bare_home):
    async with open_familiar(bare_home.data, bare_home.folder, "a test") as engine:
        yield lambda path: import_mind(engine.mind, path, lambda *_: None)


def written(rows):
    return [row.model_dump(exclude_unset=True) for row in rows]


async def test_a_mind_becomes_a_familiar_and_what_could_not_is_listed(bare_home, tmp_path):
    outcome = await bare_home.shell("import", write_mind(tmp_path / "heron") / "home/.config")

    folder = bare_home.data.open("heron")
    settings, problems = read_settings(folder)
    assert (outcome.code, problems) == (0, [])
    assert {key: settings_of(Settings)[key].value_in(settings) for key in EXPECTED} == EXPECTED
    assert (folder.path / "avatar.png").read_bytes().startswith(b"\x89PNG")
    morning, once, backup = settings.schedules
    assert (morning.enabled, morning.messages) == (True, ["Up!", "Rise."])
    assert (once.fire_at, once.thread) == ("2031-03-04 18:30+00:00", "$new")
    assert (backup.enabled, backup.while_sleeping) == (False, "trigger_wake")
    desk, alice, pair, rest = written(settings.routes)
    assert desk == {
        "channel": "inn/help",
        "thread": "desk-${sender}",
        "mode": "mention",
        "instructions": "Be brief.",
        "interrupt": True,
        "batch_debounce_s": 5,
        "batch_max_wait_s": 30,
        "batch_triggers": ["urgent"],
        "rate_limit_max": 4,
        "rate_limit_window_minutes": 10,
    }
    assert alice == {"is_dm": True, "sender": "alice", "mode": "all"}
    assert pair == {"channel": "*", "participants": 2}
    assert rest == {"channel": "inn/*", "batch_debounce_s": 120, "batch_max_wait_s": 120}
    assert [(name, each.system_prompt) for name, each in settings.subagents.items()] == [
        ("night_dreamer", "You dream.")
    ]
    left_out = outcome.out.partition("Left out:")[2]
    lost = ("identity", "schedules 4: cron", "slack:ops", "volute.json: model", "thinking.type")
    lost += ("outside the mind's home", "weather", "slack:*", "gateUnmatched")
    assert [each for each in lost if each not in left_out] == []


async def test_nothing_is_replaced_and_a_second_run_adds_nothing(bare_home, bring_in, tmp_path):
    bare_home.write("character.toml", "# Mine.\n[spend]\ncap = 1  # thrifty\n")
    mind = write_mind(tmp_path / "heron")

    first = await bring_in(mind)
    text = bare_home.read("character.toml")
    second = await bring_in(mind)

    assert "cap = 1  # thrifty" in text
    assert "spend.cap: this familiar sets it already" in first.left_out
    assert (bare_home.read("character.toml"), second.added.total()) == (text, 0)
    assert second.left_out == first.left_out


async def test_files_as_windows_saves_them_give_the_same(bare_home, bring_in, tmp_path):
    def on_windows(data):
        text = json.dumps(data, indent=2).replace('"spendCap": 2.5', '"SpendCap": " 2.5"')
        return "\ufeff" + text.replace("\n", "\r\n")

    await bring_in(write_mind(tmp_path / "clean"))
    clean = read_settings(bare_home.folder)
    bare_home.write("character.toml", "")
    mind = write_mind(tmp_path / "windows", save=on_windows)
    await bring_in(mind)

    assert kind_in(mind / "home") is Kind.MIND
    assert read_settings(bare_home.folder)[0].model_dump(exclude={"aliases"}) == clean[
        0
    ].model_dump(exclude={"aliases"})


async def test_broken_json_is_named_and_changes_nothing(bare_home, bring_in, tmp_path):
    mind, before = write_mind(tmp_path / "heron"), bare_home.read("character.toml")
    (mind / "home/.config/routes.json").write_text('{\n"rules": [}')

    with pytest.raises(FileError, match=r"routes\.json: line 2: is not JSON"):
        await bring_in(mind)
    assert bare_home.read("character.toml") == before


async def test_another_programs_config_is_refused(bring_in, tmp_path):
    (tmp_path / "config.json").write_text('{"hidden_size": 384}')

    with pytest.raises(FileError, match="holds no setting of a Volute mind"):
        await bring_in(tmp_path)


async def test_an_address_for_a_model_is_left_to_the_operator(bare_home, bring_in, tmp_path):
    mind = write_mind(tmp_path / "heron", {}, {"model": "http://127.0.0.1:9/v1:x"}, {})

    assert "only you may name an address" in (await bring_in(mind)).left_out[0]
    assert read_settings(bare_home.folder)[0].llm.main_prose.model == "z-ai/glm-5.1"


async def test_no_value_of_the_wrong_kind_spoils_the_rest(bare_home, bring_in, tmp_path):
    dice = random.Random(9)
    strays = [None, True, -1, 1e999, "", "\ud800\0", "x" * 300, [], [[1]], {}, {"a": {"b": 1}}]

    def spoilt(value):
        if dice.random() < 0.12:
            return copy.deepcopy(dice.choice(strays))
        if isinstance(value, dict):
            return {key: spoilt(each) for key, each in value.items()}
        return [*map(spoilt, value)] if isinstance(value, list) else value

    for _ in range(12):
        bare_home.write("character.toml", "")
        files = [{k: spoilt(v) for k, v in each.items()} for each in (VOLUTE, CONFIG, ROUTES)]
        report = await bring_in(write_mind(tmp_path / "heron", *files))

        settings, problems = read_settings(bare_home.folder)
        assert (problems, bool(report.added["setting"])) == ([], True)
        assert not any(each.script and each.enabled for each in settings.schedules)
