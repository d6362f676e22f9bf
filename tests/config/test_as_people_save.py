"""Files from Windows editors and web pages, and names that were typed from memory."""

import pytest

from familiar_engine.config.editing import change_settings
from familiar_engine.config.layers import read_settings
from familiar_engine.config.secrets import Secrets
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.events import Events


@pytest.mark.parametrize(
    "text",
    [
        'default_mode = "full_rp"\raliases = ["a\xa0b"]\r',
        '\ufeffdefault_mode\xa0=\u3000"Full RP"\r\n\xa0\xa0aliases = "a\xa0b"\r\n',
    ],
)
def test_odd_spacing_is_read_and_can_be_edited(bare_home, text):
    bare_home.write("character.toml", text)
    change_settings(bare_home.folder, {"operator_name": "Åsa"})
    settings, problems = read_settings(bare_home.folder)

    assert (settings.default_mode, settings.aliases, problems) == ("full_rp", ["a\xa0b"], [])
    assert settings.operator_name == "Åsa"


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("OPENROUTER_KEY", "OPENROUTER_API_KEY"),
        ("OPEN_ROUTER_API_KEY", "OPENROUTER_API_KEY"),
        ("export deepgram-api-key", "DEEPGRAM_API_KEY"),
        ("DISCORD_TOKEN", "DISCORD_BOT"),
        ("DISCORD_BOT_TOKEN", "DISCORD_BOT"),
        ("DISCORD_BOT_WISP", None),
        ("DEEPSEEK_API_KEY", None),
        ("AZURE_API_KEY", None),
        ("GROQ_API_KEY", None),
        ("EDITOR", None),
    ],
)
def test_a_misspelt_name_in_env_is_reported_with_the_right_one(tmp_path, name, meant):
    (tmp_path / ".env").write_text(f"{name}='hunter2hunter2'\n")
    fixes = [problem.fix for problem in Secrets(tmp_path / ".env").problems]

    assert fixes == [f"is not a name that is read; did you mean {meant}?"] * bool(meant)


def test_a_txt_that_notepad_added_is_pointed_out(bare_home):
    for name in ("character.toml", "channels/5.toml", "memory/self/past.md", "../../.env"):
        bare_home.write(f"{name}.txt", "")
    files = LiveFiles(bare_home.folder, Secrets(bare_home.data.env_file), Events())

    assert {each.fix.split()[-1] for each in files.problems} == {
        ".env",
        "character.toml",
        "5.toml",
        "past.md",
    }


def test_an_id_is_found_however_its_accents_were_typed_and_is_one_that_windows_allows(bare_home):
    made = bare_home.data.create("Rene\u0301e")

    assert bare_home.data.open("renée").path.samefile(made.path)
    with pytest.raises(FamiliarError, match="Windows"):
        bare_home.data.create("Con")


@pytest.mark.parametrize("bedtime", ['"23:30"', '"11:30 P.M."', '"11.30pm"', '"23h30"', "23:30:00"])
def test_other_spellings_of_a_time(bare_home, bedtime):
    once = '[[schedules]]\nid = "a"\nmessage = "b"\nfire_at = "4 March 2027, 6:30 PM"'
    bare_home.write("character.toml", f"sleep.schedule.sleep = {bedtime}\n{once}")
    settings, _ = read_settings(bare_home.folder)

    assert settings.sleep.schedule.sleep == "30 23 * * *"
    assert settings.schedules[0].fire_at == "2027-03-04 18:30"
