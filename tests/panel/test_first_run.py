"""From the picker to a first reply, and onto Discord."""

import asyncio
import os
import threading

from familiar_engine.config.lock import hold
from familiar_engine.providers.embedded.catalog import OFFERS, model_file
from tests.providers.tiny_model import TINY, ensure_tiny_model
from tests.standins.hub import Hub
from tests.standins.openai import KEY, Hang
from tests.waiting import child_processes, until


async def test_an_openrouter_key_is_checked_saved_and_never_shown(bare_home, llm):
    bare_home.add_secrets(OPENROUTER_API_BASE=llm.openrouter_base)
    async with bare_home.panel(None) as operator:
        await operator.press("enter")
        await operator.sees("Wisp needs a model")
        await operator.press(*"sk-or-v1-mistyped", "enter")
        await operator.sees("OpenRouter refused the key")
        assert "mistyped" not in bare_home.data.env_file.read_text()

        await operator.press("ctrl+u")
        await operator.paste(KEY)
        assert "marked" not in operator.screen
        await operator.press("enter")
        await operator.sees("answers with glm-5.1", "OpenRouter key  ✓")
        await operator.press("escape")
        await operator.enter("hello")
        await operator.sees("The lamp is lit.")

    assert f"OPENROUTER_API_KEY={KEY}\n" in bare_home.data.env_file.read_text()
    assert os.name != "posix" or bare_home.data.env_file.stat().st_mode & 0o777 == 0o600


async def test_a_local_server_fills_every_slot(bare_home, llm):
    bare_home.write("character.toml", "[llm.main_prose]\nfallback_model = 'some/hosted'\n")
    async with bare_home.panel() as operator:
        await operator.sees("needs a model")
        await operator.press("down", "enter")
        await operator.enter(llm.url.removeprefix("http://"))
        await operator.sees("qwen3:4b")
        await operator.press("down", "enter")
        await operator.sees("answers with qwen3:4b")
        await operator.press("escape")
        await operator.enter("hello")
        await operator.sees("The lamp is lit.", "1 unpriced")

    assert bare_home.read("character.toml").count(f'model = "{llm.local_base}:qwen3:4b"') == 7
    assert "hosted" not in bare_home.read("character.toml")


async def test_a_download_shows_progress_and_can_be_left(bare_home, monkeypatch):
    light = OFFERS[1].name
    async with Hub() as hub, bare_home.panel() as operator:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        hub.hold()
        await operator.sees("needs a model")
        await operator.press("down", "down", "enter")
        await operator.sees("3.4 GB", "724 MB")
        await operator.press("down", "enter")
        await operator.sees("Downloading:", "%")
        await operator.press("escape")
        await operator.sees("No model can answer")
        await until(lambda: not child_processes())
        assert model_file(light) is None

        hub.release()
        await operator.press("ctrl+t", "down", "down", "enter", "down", "enter")
        await operator.sees("answers with SmolLM2-360M-Instruct")


async def test_discord_trouble_is_explained_and_mended_in_the_panel(home, discord):
    discord.message_content_enabled = False
    async with home.panel(size=(80, 24)) as operator:
        await operator.press("ctrl+t")
        await operator.sees("Message Content Intent", "Reset Token")
        await operator.enter("not.the.token")
        await operator.sees("Discord refused the token")
        await operator.enter(discord.token)
        await operator.sees(
            "Message Content Intent is off", f"client_id={discord.application_id}"[:12]
        )
        assert discord.token not in operator.screen

        await operator.press("escape")
        await operator.enter("still there?")
        await operator.sees("The lamp is lit.", "Discord failed", "Intent is off")

        discord.message_content_enabled = True
        await operator.press("ctrl+t", "enter")
        await operator.sees("Connected as Familiar", "Discord         ✓")
        # View, send, send in threads, read history, attach, connect and speak: nothing more.
        assert operator.engine.discord.invite_link.endswith("&permissions=275418025024")


async def test_creating_a_familiar(home, llm):
    async with home.panel(None) as operator:
        await operator.press("n")
        await operator.enter("Wisp")
        await operator.sees("already a familiar called wisp")
        await operator.press("ctrl+u")
        await operator.paste("../Old Tøm")
        await operator.press("tab")
        await operator.paste("You are a cat.")
        await operator.press("ctrl+s")
        await operator.sees("Say something to ../Old Tøm")
        await operator.enter("hello")
        await operator.sees("The lamp is lit.")

    assert "You are a cat." in llm.requests[0].text
    assert [folder.id for folder in home.data.installed()] == ["old-tøm", "wisp"]


async def test_switching_leaves_nothing_running(home, inn, llm):
    def running():
        # What serves the stand-ins' sockets, and Textual's timers, belong to no familiar.
        tasks = {
            task
            for task in asyncio.all_tasks()
            if not task.get_coro().__qualname__.startswith(("Request", "Timer"))
        }
        return tasks | {each for each in threading.enumerate() if each.name.startswith("history")}

    home.data.create("marlowe")
    async with home.panel() as operator:
        await operator.sees("● Discord")
        eras = []
        for name, direction in [("Marlowe", "up"), ("Wisp", "down")]:
            llm.script(Hang())
            await operator.enter("hello")
            await until(lambda: llm.in_flight)
            eras.append(running())
            await operator.press("ctrl+o", direction, "enter")
            await operator.sees(f"{name} ▾")
            await until(lambda: not llm.in_flight)

        await operator.sees("failed: stopped before it could answer")
        marlowes = eras[1] - eras[0]
        assert len(marlowes) > 10
        await until(lambda: marlowes.isdisjoint(running()))
        with hold(home.data.open("marlowe"), "a test"):
            pass


async def test_the_picker_explains_a_familiar_that_cannot_start(home):
    async with home.panel(None) as operator:
        with hold(home.folder, "`familiar run`"):
            await operator.press("enter")
            await operator.sees("wisp is in use by `familiar run`")

        home.write("character.toml", "aliases = [")
        await operator.press("enter")
        await operator.sees("line 1")

        home.write("character.toml", "")
        await operator.press("enter")
        await operator.sees("Say something to Wisp")


async def test_a_real_embedded_model_answers_on_discord(home, inn, llm, monkeypatch):
    monkeypatch.delenv("FAMILIAR_CACHE")
    await ensure_tiny_model()
    home.add_secrets(OPENROUTER_API_KEY="")
    home.write(
        "character.toml",
        f'[llm]\nembedded_model = "{TINY}"\nmain_prose.max_tokens = 24\nmain_prose.temperature = 0',
    )
    async with home.panel(size=(200, 30)) as operator:
        await operator.press("escape", "down")
        await inn.tavern.say(inn.ingrid, "Wisp, where do you live?")
        reply = (await inn.tavern.next_message()).content
        await operator.sees(
            "SmolLM2-135M-Instruct stands in", "answered", reply.splitlines()[0][:60]
        )

    assert len(reply.split()) >= 2
    assert home.rows("SELECT model, cost_usd, failure FROM calls") == [(f"local:{TINY}", 0, "")]
    assert not llm.requests
    assert not child_processes()
