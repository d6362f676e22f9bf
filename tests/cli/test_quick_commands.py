"""`new`, `config` and `doctor`, and how a command finds its familiar."""

import asyncio
import subprocess
import sys

import pytest
from click.testing import CliRunner

from familiar_engine.config.folders import DataFolder
from familiar_tui.cli import main
from tests.waiting import until


@pytest.fixture
def familiar(bare_home):
    def run(*arguments):
        environment = {"FAMILIAR_DATA": str(bare_home.data.path)}
        return CliRunner().invoke(
            main, list(map(str, arguments)), env=environment, catch_exceptions=False
        )

    return run


def test_new_prints_a_folder_that_works(familiar, bare_home):
    result = familiar("new", "old-tom")

    assert result.stdout == f"{bare_home.data.familiars / 'old-tom'}\n"
    assert bare_home.data.open("OLD-TOM").read_name() == "Old Tom"
    assert (
        familiar("config", "get", "default_mode", "--familiar", "old-tom").stdout
        == "text_conversation_rp\n"
    )


@pytest.mark.parametrize("bad", ["_default", "../out", "a/b", ".", "Wisp", "Old Tom", "", "x" * 65])
def test_new_refuses_a_bad_id_and_makes_nothing(familiar, bare_home, bad):
    before = sorted(bare_home.data.path.parent.rglob("*"))
    result = familiar("new", bad)

    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert sorted(bare_home.data.path.parent.rglob("*")) == before


def test_choosing_among_several(familiar, bare_home):
    familiar("new", "tom")
    familiar("--familiar", "tom", "config", "set", "aliases", "Tommy, old boy")
    assert "--familiar: tom, wisp" in familiar("config", "get", "aliases").stderr
    assert "not a familiar" in familiar("--familiar", "_default", "config", "list").stderr

    bare_home.add_secrets(FAMILIAR_ID="tom")
    assert familiar("config", "get", "aliases").stdout == "Tommy, old boy\n"
    assert familiar("--familiar", "wisp", "config", "get", "aliases").stdout == "Wispy\n"


def test_where_the_data_and_the_secrets_lie(tmp_path, monkeypatch):
    monkeypatch.chdir(here := tmp_path.resolve())
    assert DataFolder.locate().env_file.parent == DataFolder.locate().path != here / "data"

    (here / "data/familiars").mkdir(parents=True)
    assert DataFolder.locate().env_file == here / "data/.env"

    (here / "familiar_engine").mkdir()
    assert DataFolder.locate().env_file == here / ".env"


def test_set_changes_one_line_and_unset_takes_it_away(familiar, bare_home):
    before = "\ufeff# mine\r\n[llm.main_prose]\r\ntemperature = 1  # lively\r\n"
    bare_home.write("character.toml", before)
    familiar("config", "set", "llm.main_prose.temperature", "0.25")
    familiar("config", "set", "llm.main_prose.model", "ollama:llama3:8b")
    assert familiar("config", "get", "llm.main_prose.model").stdout == "ollama:llama3:8b\n"

    familiar("config", "unset", "llm.main_prose.model")
    assert bare_home.read("character.toml") == before.replace("= 1", "= 0.25")


def test_set_mends_a_bad_value(familiar, bare_home):
    bare_home.write("character.toml", "llm.retries = 99\n")

    assert familiar("config", "get", "aliases").exit_code == 1
    assert familiar("config", "set", "llm.retries", "2").exit_code == 0


def test_a_channels_mode_and_backdrop(familiar):
    assert familiar("config", "get", "mode", "--channel", 5).stdout == "text_conversation_rp\n"
    familiar("config", "set", "mode", "Full_RP", "--channel", 5)
    familiar("config", "set", "backdrop", "- rain\n- wind", "--channel", 5)

    assert familiar("config", "get", "mode", "--channel", 5).stdout == "full_rp\n"
    assert familiar("config", "get", "backdrop", "--channel", 5).stdout == "- rain\n- wind\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["set", "llm.main_prose.temperature", "-1"], "a number from 0 to 2"),
        (["set", "llm.main_prose.modle", "a/b"], "did you mean llm.main_prose.model?"),
        (["get", "llm"], "is a table"),
        (["set", "mode", "full_rp"], "add --channel"),
        (["set", "mode", "loud", "--channel", 5], "one of full_rp"),
        (["get", "mode", "--channel", "general"], "not a valid id"),
    ],
)
def test_config_mistakes(familiar, bare_home, arguments, words):
    before = bare_home.read("character.toml")
    result = familiar("config", *arguments)

    assert (result.exit_code != 0, result.stdout) == (True, "")
    assert words in result.stderr
    assert bare_home.read("character.toml") == before


async def test_config_works_beside_a_running_familiar(familiar, engine):
    familiar("config", "set", "llm.retries", "7")

    await until(lambda: engine.settings.llm.retries == 7)


async def test_doctor_passes_a_sound_running_familiar_without_spending(familiar, bot, llm):
    result = await asyncio.to_thread(familiar, "doctor")

    assert (result.exit_code, llm.requests) == (0, [])
    for words in ("accepts the key", "history.db is sound", "Intent is on", "in #tavern"):
        assert words in result.stdout


async def test_doctor_names_each_fault_and_its_cure(familiar, home, inn, discord, llm):
    discord.message_content_enabled = False
    home.subscribe(inn.server.add_channel("notices", writable=False))
    home.add_secrets(OPENROUTER_API_KEY="sk-or-v1-wrong-but-marked")
    home.add_secrets(OLLAMA_API_BASE=llm.url)
    models = "llm.memory_writer.model = 'local:gone.gguf'\nllm.memory_search.model = 'ollama:phi'"
    home.write("character.toml", f"alias = 'x'\n{models}")
    home.write("entities/1-aria.txt", "sings\n$contxt 8k")
    result = await asyncio.to_thread(familiar, "doctor")

    assert result.exit_code == 1
    assert "marked" not in result.output
    for words in (
        "mean aliases?",
        "refused the key",
        "no model file",
        "phi is not among its server's models: llama3:8b",
        "1-aria.txt: line 2: $contxt is not a directive",
        "Intent is off",
        "Send Messages in #notices",
        "#tavern with Manage Webhooks",
    ):
        assert words in result.stdout


def test_the_first_paint_waits_for_no_heavy_import():
    program = "import sys, familiar_tui.cli, familiar_tui.app; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True
    ).stdout.split()

    assert "textual" in loaded
    assert not {"litellm", "discord", "pydantic", "sqlite_utils", "aiohttp", "tomlkit"} & set(
        loaded
    )


def test_commands_that_only_read_load_no_network_library():
    work = (f"familiar_tui.cli.work.{name}" for name in ("recall", "memory_list", "export"))
    program = f"import sys, familiar_tui.cli.work.headless, {', '.join(work)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()

    assert not {"litellm", "discord", "aiohttp", "httpx", "rich"} & set(loaded)


def test_no_line_of_help_is_cut_short(familiar):
    for group in ([], ["config"], ["memory"], ["facts"]):
        assert "...\n" not in familiar(*group, "--help").stdout.partition("Commands:")[2]


async def test_doctor_checks_that_it_can_hear_and_speak(familiar, home, deepgram, cartesia):
    sound = await asyncio.to_thread(familiar, "doctor")
    assert (
        sound.exit_code,
        "Deepgram hears" in sound.stdout,
        "Cartesia speaks" in sound.stdout,
    ) == (0, True, True)

    home.add_secrets(DEEPGRAM_API_KEY="wrong-but-marked", CARTESIA_API_KEY="wrong-but-marked")
    refused = await asyncio.to_thread(familiar, "doctor")
    assert (refused.exit_code, "marked" in refused.output) == (1, False)
    assert "DEEPGRAM_API_KEY" in refused.stdout
    assert "CARTESIA_API_KEY" in refused.stdout
