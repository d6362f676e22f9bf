"""Files as people write them, and as they break them."""

import os
import tomllib

import pytest
from pydantic_core import PydanticUndefined

from familiar_engine.config.editing import change_settings
from familiar_engine.config.folders import BUNDLED
from familiar_engine.config.layers import read_settings
from familiar_engine.config.profile import Profile
from familiar_engine.config.schema import SettingError, settings_of
from familiar_engine.config.secrets import Secrets
from familiar_engine.config.settings import Settings
from familiar_engine.domain.errors import FamiliarError, FileError
from tests.home import say
from tests.waiting import until

CLEAN = 'default_mode = "full_rp"\naliases = ["Zoë"]\n[llm.main_prose]\ntemperature = 1.5\n'


def test_every_default_comes_from_the_default_profile(bare_home):
    shipped = tomllib.loads((BUNDLED / "familiars/_default/character.toml").read_text())
    bare_home.write("character.toml", "")
    bare_home.write("../_default/character.toml", "")

    assert read_settings(bare_home.folder)[0].model_dump(mode="json", exclude_none=True) == shipped
    assert all(
        each.table.model_fields[each.path[-1]].default in (PydanticUndefined, None)
        for each in settings_of(Settings).values()
    )


def test_the_data_folders_own_default_profile_lies_between(bare_home):
    bare_home.write(
        "../_default/character.toml", "[llm.main_prose]\nmodel = 'a/b'\ntemperature = 2"
    )
    bare_home.write("character.toml", CLEAN)

    slot = read_settings(bare_home.folder)[0].llm.main_prose
    assert (slot.model, slot.temperature, slot.max_tokens) == ("a/b", 1.5, 1024)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace('"full_rp"', '" Full-RP "'),
        CLEAN.replace("1.5", '"1.5"').replace('["Zoë"]', '"Zoë"'),
        CLEAN.replace("llm.main_prose", "LLM.Main-Prose").replace("default_mode", "Default_Mode"),
    ],
)
def test_other_ways_to_write_the_same_file(bare_home, text):
    bare_home.write("character.toml", CLEAN)
    expected = read_settings(bare_home.folder)
    bare_home.write("character.toml", text)

    assert read_settings(bare_home.folder) == expected


@pytest.mark.parametrize(
    ("text", "where", "fix"),
    [
        ("\ndefault_mode = full_rp", "line 2", "quotes"),
        ('default_mode = "rp"', "default_mode", "one of full_rp, text_conversation_rp"),
        ("llm.main_prose.temperature = 3", "llm.main_prose.temperature", "a number from 0 to 2"),
        ("llm.main_prose.temperature = nan", "llm.main_prose.temperature", "a number from 0 to 2"),
        ("llm.retries = true", "llm.retries", "a number"),
        ('llm.main_prose.model = "gpt-4"', "llm.main_prose.model", "vendor/model"),
        ('llm.main_prose.model = "olama:x"', "llm.main_prose.model", "did you mean ollama?"),
        ('llm.main_prose.modle = "local:x/y"', "llm.main_prose.modle", "llm.main_prose.model?"),
        ('lmm.main_prose.model = "local:x/y"', "lmm", "is not a setting"),
        ('llm.main_prose = "a/b"', "llm.main_prose", "[llm.main_prose]"),
        ('display_tz = "../CET time"', "display_tz", "IANA"),
        ('discord.operators = ["ingrid"]', "discord.operators", "a list of ids"),
    ],
)
def test_a_broken_file_says_where_and_what_to_do(bare_home, text, where, fix):
    path = bare_home.write("character.toml", text)
    with pytest.raises(FileError) as raised:
        read_settings(bare_home.folder)

    assert (raised.value.path, raised.value.where) == (path, where)
    assert fix in raised.value.fix


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("llm.main_prose.temprature = 1", "did you mean llm.main_prose.temperature?"),
        ("[llm.main_pros]\ntemperature = 1", "did you mean llm.main_prose?"),
        ("[llm.main_prose]\naliases = []", "aliases belongs at the top"),
    ],
)
def test_a_stray_key_is_reported_with_the_nearest_right_one(bare_home, text, advice):
    bare_home.write("character.toml", text)

    [problem] = read_settings(bare_home.folder)[1]
    assert advice in problem.fix


def test_every_setting_reads_back_as_it_is_shown(bare_home):
    before = read_settings(bare_home.folder)
    shown = {key: each.show(before[0]) for key, each in settings_of(Settings).items()}
    change_settings(bare_home.folder, shown)

    assert read_settings(bare_home.folder) == before


def test_changes_are_made_all_or_none(bare_home):
    path = bare_home.write("character.toml", CLEAN)
    with pytest.raises(SettingError, match=r"llm\.retries: use a whole number from 0 to 10"):
        change_settings(bare_home.folder, {"aliases": "Lamp", "llm.retries": "many"})

    assert path.read_text(encoding="utf-8") == CLEAN


async def test_the_last_good_settings_outlast_a_broken_edit(engine, home, llm):
    home.write("character.toml", CLEAN)
    await until(lambda: engine.settings.llm.main_prose.temperature == 1.5)
    home.write("character.toml", broken := CLEAN.replace("1.5", "0.2 oops"))
    await until(lambda: engine.files.problems)

    await say(engine, "hello")
    assert llm.requests[0].body["temperature"] == 1.5
    with pytest.raises(FileError, match="line 4"):
        await engine.change_settings({"aliases": "Lamp"})
    assert home.read("character.toml") == broken

    home.write("character.toml", CLEAN.replace("1.5", "0.2"))
    await until(lambda: engine.settings.llm.main_prose.temperature == 0.2)
    assert not engine.files.problems


async def test_an_emptied_file_sends_nothing_to_another_model(engine, home, llm):
    await engine.change_settings({"llm.main_prose.model": f"{llm.local_base}:llama3"})
    home.write("character.toml", "")
    await until(lambda: engine.files.problems)

    await say(engine, "hello")
    assert llm.paths == ["/v1/chat/completions"]


def test_one_bad_subscription_does_not_silence_the_rest(bare_home):
    rows = [
        'channel_id = "11"\nkind = "Text"',
        "channel_id = 'tavern'",
        "channel_id = 13\nkind = 'voice'",
    ]
    bare_home.write("subscriptions.toml", "".join(f"[[subscription]]\n{row}\n" for row in rows))

    profile = Profile(bare_home.folder)
    assert profile.subscriptions.text_channels == {11}
    assert [problem.where for problem in profile.problems] == ["subscription 2, channel_id"]


def test_env_as_people_save_it(tmp_path):
    path = tmp_path / ".env"
    path.write_bytes(
        '\ufeffexport A_KEY="one$two"  # mine\r\nb_key = two \r\n\r\nsk-pasted-alone\r\n'.encode()
    )

    secrets = Secrets(path)
    assert (secrets.get("A_KEY"), secrets.get("B_KEY")) == ("one$two", "two")
    assert [(each.where, "sk-" in str(each)) for each in secrets.problems] == [("line 4", False)]


def test_saving_a_secret_keeps_the_rest_and_shuts_others_out(tmp_path):
    path = tmp_path / ".env"
    path.write_bytes(b"# keys\r\nA_KEY=old\r\nB_KEY='b' # keep\r\n")
    path.chmod(0o644)
    Secrets(path).save("A_KEY", " new\n")

    assert path.read_bytes() == b"# keys\r\nB_KEY='b' # keep\r\nA_KEY=new\r\n"
    assert os.name != "posix" or path.stat().st_mode & 0o777 == 0o600
    assert "A_KEY" not in os.environ


def test_a_secret_cannot_add_lines_or_be_saved_in_vain(tmp_path, monkeypatch):
    secrets = Secrets(tmp_path / ".env")
    with pytest.raises(FamiliarError, match="Copy it again"):
        secrets.save("A_KEY", "x\nOPENROUTER_API_BASE=elsewhere")
    monkeypatch.setenv("A_KEY", "exported")
    with pytest.raises(FamiliarError, match="set in the environment"):
        secrets.save("A_KEY", "new")

    assert not secrets.path.exists()
