"""Starts each contestant in a process of its own, with fresh providers, and puts it on the line."""

import asyncio
import os
import re
import subprocess
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from familiar_engine.config.folders import DataFolder
from familiar_engine.domain.chat import CONSOLE
from familiar_engine.providers.embedded.catalog import models_folder
from familiar_engine.providers.embedded.download import download
from familiar_engine.providers.embedded.speech_catalog import ONNX_FILE, SMART_TURN
from tests.benchmarks.latency.clips import CACHE
from tests.benchmarks.latency.history import CHANNEL_ID, give_history
from tests.benchmarks.latency.model import Model
from tests.benchmarks.latency.recogniser import Recogniser
from tests.benchmarks.latency.rooms import CardRoom, DiscordRoom
from tests.benchmarks.latency.speaker import Speaker
from tests.benchmarks.latency.timeline import Timeline
from tests.benchmarks.terminal import python_in_terminal
from tests.home import Home
from tests.standins.discord import DiscordStandIn
from tests.standins.openai import KEY
from tests.standins.spoken import ensure_speech_models
from tests.standins.tavern import Tavern

DEFAULT_ROWS = ("pipecat", "pipecat-tuned", "familiar", "discord")
ROWS = (*DEFAULT_ROWS, "familiar-smart-turn", "pipecat-min-words", "embedded")
_ROOT = Path(__file__).parents[3]
_EMBEDDED_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
_ACCOUNTS = re.compile("^(DISCORD|DEEPGRAM|AZURE)|_BASE_URL|^FAMILIAR_(ID|DATA)|_API_")
_PIPECAT = "pipecat-ai[cartesia,deepgram,openai,silero]==1.15.0"
_START_S = 120
READY_AFTER_S = 3  # discord.py waits 2 s for more servers before it is ready.


@dataclass
class Providers:
    timeline: Timeline
    recogniser: Recogniser
    model: Model
    speaker: Speaker

    @property
    def environment(self):
        model = {"OPENROUTER_API_KEY": KEY, "OPENROUTER_API_BASE": self.model.openrouter_base}
        return model | self.recogniser.environment | self.speaker.environment


@asynccontextmanager
async def on_the_line(row, scratch, options):
    """Yields the room, the providers (None for the embedded row), and the process's id."""
    room = (DiscordRoom if row == "discord" else CardRoom)(scratch / "room")
    environment = {name: value for name, value in os.environ.items() if not _ACCOUNTS.search(name)}
    environment |= {"BENCHMARK_ROOM": room.address, "ORT_DISABLE_TELEMETRY": "1"}
    async with AsyncExitStack() as opened:
        providers, timeline = None, Timeline()
        if row != "embedded":
            parts = [
                await opened.enter_async_context(kind(timeline))
                for kind in (Recogniser, Model, Speaker)
            ]
            providers = Providers(timeline, *parts)
            environment |= providers.environment
        opened.enter_context(mock.patch.dict(os.environ, environment, clear=True))
        start = _pipecat if row.startswith("pipecat") else _familiar
        process = await start(row, room, scratch, options, opened)
        async with asyncio.timeout(_START_S):
            while not room.is_ready:
                if process.returncode is not None:
                    raise SystemExit(f"{row} stopped before its call began.")
                await asyncio.sleep(0.05)
        await asyncio.sleep(1)
        yield room, providers, process.pid


def pipecat_python(options):
    """Unless one is named, an environment of its own in the cache: its pins are not ours."""
    if not options.pipecat_python:
        environment = CACHE / "pipecat"
        for command in (
            ["venv", "--allow-existing", "--python", sys.executable, environment],
            ["pip", "install", "--compile-bytecode", "--python", environment, _PIPECAT],
        ):
            if subprocess.run([sys.executable, ".uv.py", "-q", *command], cwd=_ROOT).returncode:
                raise SystemExit("Could not install Pipecat. Name a Python: --pipecat-python.")
        options.pipecat_python = environment / "bin" / "python"
    return options.pipecat_python


async def _pipecat(row, room, scratch, options, opened):
    set_up = row.partition("-")[2] or "defaults"
    process = await asyncio.create_subprocess_exec(
        pipecat_python(options), "-m", f"{__package__}.pipecat_on_card", set_up, cwd=_ROOT
    )

    async def stop():
        if process.returncode is None:
            process.kill()
        await process.wait()

    opened.push_async_callback(stop)
    return process


async def _familiar(row, room, scratch, options, opened):
    home = Home(DataFolder(scratch / "data"), clock=None)
    discord = await opened.enter_async_context(DiscordStandIn(rate_window_s=0.01, patience_s=60))
    inn = Tavern(discord)
    environment = {"FAMILIAR_DATA": str(home.data.path), "STAND_IN_DISCORD": discord.url}
    # The default guard shuts the microphone while it speaks, and this card has no echo.
    settings = ['voice.echo_guard = "headphones"']
    if row == "embedded":
        await ensure_speech_models()
        await download(_EMBEDDED_MODEL, lambda _: None)
        settings.append(f'llm.embedded_model = "{_EMBEDDED_MODEL}"')
    else:
        settings.append('tts.provider = "cartesia"')
    home.write("character.toml", "\n".join(settings))
    await give_history(home, options.history)
    for place_id in (CONSOLE.id, inn.hall.id):
        home.write(f"channels/{place_id}.toml", f"linked_channel = {CHANNEL_ID}")
    if row == "familiar-smart-turn":  # With the copy in Pipecat's package.
        environment["FAMILIAR_CACHE"] = _cache_with_smart_turn(scratch, pipecat_python(options))
    if row == "discord":
        home.subscribe(inn.tavern)
        environment |= {"DISCORD_BOT": discord.token, "BENCHMARK_ON_DISCORD": "1"}
    command = "-m", f"{__package__}.familiar_on_card", "--familiar", home.folder.id
    panel = await opened.enter_async_context(python_in_terminal(*command, **environment))
    await panel.shows("something to Wisp")
    await panel.ms_from_keys_to("\x1b", "backdrop")
    await panel.ms_from_keys_to("5", "Last turn")
    if row == "discord":
        await _join(discord, inn, room)
    else:
        panel.type("t")
    return panel.process


async def _join(discord, inn, room):
    await discord.wait_until_ready()
    room.sit(await inn.hall.join(inn.ingrid))
    await asyncio.sleep(READY_AFTER_S)
    answer = await inn.tavern.command(inn.ingrid, "subscribe-my-voice")
    assert "Joined" in answer.content, answer.content
    async with asyncio.timeout(_START_S):
        while not room.frames:  # Its greeting.
            await asyncio.sleep(0.05)
    assert inn.hall.dave


def _cache_with_smart_turn(scratch, python):
    """The user's models, by links, and beside them the copy in Pipecat's package."""
    models = scratch / "cache" / "models"
    own = models / SMART_TURN.cache_folder().name
    own.mkdir(parents=True)
    copy = next(Path(python).parents[1].glob("lib/*/site-packages/pipecat/**/smart-turn-v3*.onnx"))
    (own / ONNX_FILE).symlink_to(copy.absolute())
    for model in models_folder().iterdir():
        if model.name != own.name:
            (models / model.name).symlink_to(model)
    return str(models.parent)
