"""Keeps a lived-in folder as this release writes it: `python -m tests.released`."""

import asyncio
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

from familiar_engine.config.folders import DataFolder
from familiar_engine.domain.chat import CONSOLE
from tests.conftest import PLAIN
from tests.home import Home, say
from tests.panel.memories import TAVERN, fill_memory
from tests.rhythm.busy_week import SETTINGS
from tests.standins.clock import ManualClock
from tests.standins.openai import KEY, OpenAIStandIn, calling


async def live_in(home):
    home.write("../_default/character.toml", PLAIN)
    home.write("character.toml", SETTINGS)
    home.write("facts.txt", "mood: calm\n")
    async with OpenAIStandIn() as llm:
        llm.side = '{"session": "", "memories": []}'
        home.add_secrets(OPENROUTER_API_KEY=KEY, OPENROUTER_API_BASE=llm.openrouter_base)
        async with home.running() as engine:
            await fill_memory(engine, home)
            await engine.channels.subscribe(TAVERN)
            await engine.channels.set_backdrop(CONSOLE, "", "A storm is on.")
            await engine.cast_editing.create("Old Tobias", "runs the night ferry")
            llm.script(calling("set_alarm", reason="Trim the wick", when="17:30"), "I will.")
            await say(engine, "Trim the wick at half past five")
            await engine.mind.erasure.forget("discord-13")
            await engine.mind.recall.catch_up()
    for path in home.folder.path.rglob("*"):
        if path.is_file() and (path.name.endswith((".log", ".lock", ".pem"))):
            path.unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        home = Home(DataFolder(Path(scratch).resolve()), ManualClock())
        asyncio.run(live_in(home))
        shutil.make_archive(Path(__file__).with_name(version("familiar")), "zip", home.folder.path)
