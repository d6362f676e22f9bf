"""`chat` and `run`, as real processes."""

import io
import os
import signal

import pytest

from familiar_engine.domain.errors import FamiliarError
from familiar_tui.cli.work import typed_lines
from familiar_tui.cli.work.chat import converse
from tests.standins.hub import Hub
from tests.standins.openai import Refuse
from tests.waiting import until

ON_LOOPBACK = "tests.standins.familiar_on_loopback"
posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


async def test_chat_prints_only_replies_and_explains_the_rest(home, llm, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")  # As Windows has it in a pipe.
    home.write("facts.txt", '$if content == "hush": $respond false')
    busy = Refuse(429, headers={"Retry-After": "0"})
    llm.script("Evening, Åsa 🕯 \x1b[2J", Refuse(402), busy, "Still here.")
    typed = "\ufeffhello 🐉\r\n\r\nand?\nwell?\nhush"
    result = await home.shell("chat", "--as", "Åsa", typed=typed)

    assert (result.code, result.out) == (1, "Evening, Åsa 🕯 \ufffd[2J\nStill here.\n")
    failed, waited, quiet = result.err.splitlines()
    assert failed.startswith("Not answered, but kept: glm-5.1: no credit is left")
    assert waited.startswith("Waiting: rate limited")
    assert quiet.startswith("Quiet: ") and "line 1" in quiet
    assert llm.requests[0].messages[-1]["content"].endswith("] Åsa: hello 🐉")
    assert len(llm.requests[2].messages) == 5


async def test_chat_stops_once_nobody_reads_its_replies(home, llm, monkeypatch):
    def closed(_):
        raise BrokenPipeError

    monkeypatch.setattr("sys.stdin", io.StringIO("one\ntwo\n"))
    monkeypatch.setattr("familiar_tui.cli.work.chat.result", closed)
    with pytest.raises(BrokenPipeError):
        await converse(home.data, home.folder, 0, None, "")

    assert len(llm.requests) == 1


async def test_chat_never_widens_a_private_channel(home, llm, monkeypatch, capsys):
    async with home.running() as engine:
        await engine.console.say("Ingrid", "a secret", engine.console.place(5))
        await engine.inbox.wait_until_idle()
    monkeypatch.setattr("sys.stdin", io.StringIO("again\n"))

    assert await converse(home.data, home.folder, 5, 9, "")
    assert capsys.readouterr().err == "Channel 5 is known as private, and stays so.\n"
    assert home.rows("SELECT server_id FROM places WHERE id = 5") == [(None,)]
    assert "a secret" in llm.requests[1].text


async def test_chat_names_who_holds_the_familiar(home, engine):
    result = await home.shell("chat", typed="hello\n")

    assert result.code == 1
    assert f"in use by a test (process {os.getpid()})" in result.err
    assert "Live pane" in result.err


async def test_with_no_key_chat_says_what_stands_in_and_fetches_it(bare_home, monkeypatch):
    async with Hub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        result = await bare_home.shell("chat")

    assert (result.code, result.out) == (0, "")
    assert "no OPENROUTER_API_KEY, so SmolLM2-1.7B-Instruct stands in" in result.err
    assert "3.4 GB" in result.err


async def test_piped_chat_asks_at_the_terminal_before_a_download(bare_home, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", piped := io.StringIO("yes\n"))
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr(typed_lines, "_behind_the_pipe", lambda: io.StringIO("n\n"))
    async with Hub() as hub:
        hub.stand_in(monkeypatch)
        with pytest.raises(FamiliarError, match="Not downloaded"):
            await converse(bare_home.data, bare_home.folder, 0, None, "")

    assert "(3.4 GB)? [y/N]" in capsys.readouterr().err
    assert (hub.requests, piped.read()) == ([], "yes\n")


@posix_only
async def test_ctrl_c_ends_a_waiting_chat_quietly(home):
    process = await home.start("chat")
    process.stdin.write(b"hello\n")
    assert await process.stdout.readline() == b"The lamp is lit.\n"
    process.send_signal(signal.SIGINT)

    assert (await process.wait(), await process.stderr.read()) == (1, b"")


@posix_only
async def test_run_answers_on_discord_until_sigterm(home, inn, discord, monkeypatch):
    monkeypatch.setenv("STAND_IN_DISCORD", discord.url)
    process = await home.start("run", module=ON_LOOPBACK)
    await discord.wait_until_ready()
    await inn.tavern.say(inn.ingrid, "Wisp?")
    await inn.tavern.next_message()
    await until(lambda: len(home.turns()) == 2)
    process.terminate()

    out, err = await process.communicate()
    assert (process.returncode, out) == (0, b"")
    assert b"#tavern: reply to turn 1 delivered" in err
    assert b"Traceback" not in err


@pytest.mark.parametrize(
    ("token", "words"), [("", "no Discord token"), ("x.y.z", "refused the token")]
)
async def test_run_fails_when_it_cannot_get_onto_discord(home, discord, monkeypatch, token, words):
    monkeypatch.setenv("STAND_IN_DISCORD", discord.url)
    home.add_secrets(DISCORD_BOT=token)
    result = await home.shell("run", module=ON_LOOPBACK)

    assert (result.code, result.err.count(words)) == (1, 1)
