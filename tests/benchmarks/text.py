"""Times the panel, text and the commands from outside: `python -m tests.benchmarks.text`."""

import asyncio
import json
import sqlite3
import time
from collections import defaultdict
from contextlib import closing

import psutil

from familiar_engine.config.folders import DataFolder
from familiar_engine.domain.chat import Place, PlaceKind
from familiar_engine.running import open_familiar
from familiar_engine.store.history import open_history
from tests.benchmarks.history import Chatter
from tests.benchmarks.report import run
from tests.benchmarks.terminal import panel_in_terminal, python_in_terminal
from tests.home import Home
from tests.standins.discord import DiscordStandIn
from tests.standins.openai import KEY, OpenAIStandIn
from tests.standins.tavern import Tavern

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("painted")
Empty().run()
"""
# A plan and a typist's pace are waits on purpose. Old turns are searched by their words.
SETTINGS = """
modes.text_conversation_rp.think_first = false
typing_simulation.enabled = false
discord.flood_limit = 0
memory.embedding_model = ""
"""
PANES = {
    "3": "Persona",
    "2": "Backdrop in force",
    "4": "Latest calls",
    "5": "Last turn",
    "6": "Everything",
    "7": "Playground",
    "8": "Next 24 hours",
    "9": "holds the",
    "1": "console",
}


async def fill_history(home, channels, turn_count):
    async with open_history(home.folder.history, home.folder.id) as history:
        for each in channels:
            await history.places.remember(
                Place(each.id, PlaceKind.CHANNEL, each.name, each.server.id)
            )
    chatter = Chatter()
    texts = [chatter.message() for _ in range(1000)]
    # Half of it is in the first channel, which is the one that is timed.
    rows = ((channels[n % 2 and n % len(channels)].id, texts[n % 997]) for n in range(turn_count))
    with closing(sqlite3.connect(home.folder.history)) as db, db:
        db.executemany(
            "INSERT INTO turns (familiar_id, place_id, speaker, author_platform, author_user_id,"
            " author_username, author_display_name, text, at, position, mode, state, reason)"
            " VALUES ('wisp', ?, 'discord-1', 'discord', '1', 'tomas', 'Tomas', ?,"
            " '2025-06-01T11:00:00.000+00:00', 0, 'full_rp', 'imported', '')",
            rows,
        )
    async with open_familiar(home.data, home.folder, "a benchmark") as engine:
        await engine.mind.recall.catch_up()


async def add_cast_and_lore(home, scratch):
    for id in range(1, 201):
        home.write(f"entities/{id}-extra-{id}.txt", "keeps a shop\n$if mentioned: waves\n" * 20)
    entries = {n: {"key": [f"key{n}x"], "content": f"Lore {n}. " * 30} for n in range(5000)}
    (book := scratch / "world.json").write_text(json.dumps({"entries": entries}))
    assert (await home.shell("import", book)).code == 0
    home.write("character.md", "The lamp has a long history. " * 7000)


async def time_commands(home, note):
    commands = ["--help", "config get aliases", "config set llm.retries 2", "facts check"]
    slower = ["recall ferry", "memory list", "chat"]
    for command in [*commands * 7, *slower * 3]:
        started = time.perf_counter()
        assert (await home.shell(*command.split(), typed="hello\n")).code == 0
        note(f"familiar {command}, ms", (time.perf_counter() - started) * 1000)


async def time_starts(home, figures):
    data = str(home.data.path)
    for _ in range(15):
        async with python_in_terminal("-c", EMPTY_APP) as empty:
            floor_s = await empty.shows("painted") - empty.started
        async with python_in_terminal("-m", "familiar_tui", FAMILIAR_DATA=data) as panel:
            ours_s = await panel.shows("Who shall wake?") - panel.started
        figures["first paint of an empty Textual app, ms"].append(floor_s * 1000)
        figures["first paint, ms"].append(ours_s * 1000)
        figures["first paint over the empty app's"].append(ours_s / floor_s)


async def time_running_panel(home, llm, discord, inn, note):
    async with panel_in_terminal(home, discord) as panel:
        note("start to panel, ms", (await panel.shows("something to Wisp") - panel.started) * 1000)
        await discord.wait_until_ready()
        await inn.tavern.say(inn.ingrid, "Wisp?")
        await inn.tavern.next_message()
        note("start to first reply, ms", (time.perf_counter() - panel.started) * 1000)
        await panel.ms_from_keys_to("\x1b", "backdrop")
        note("open a channel in Live, ms", await panel.ms_from_keys_to("j", "Tomas"))

        for number in range(40):
            await asyncio.sleep(0.2)
            sent = time.perf_counter()
            await inn.tavern.say(inn.ingrid, f"Wisp, question {number}?")
            await inn.tavern.next_message()
            note(
                "Discord message to model request, ms", (llm.requests[-1].received_at - sent) * 1000
            )
        for key, landmark in [*PANES.items()] * 6:
            await asyncio.sleep(0.3)
            note("pane switch, ms", await panel.ms_from_keys_to(key, landmark))
        for mode, command in [("full_rp", "channel-full-rp"), ("imitate_voice", None)] * 5:
            await asyncio.sleep(0.3)
            panel.forget()
            changed = time.perf_counter()
            if command:
                await inn.tavern.command(inn.keeper, command)
            else:
                home.write(f"channels/{inn.tavern.id}.toml", f'mode = "{mode}"')
            if command:
                note("a slash command's answer, ms", (time.perf_counter() - changed) * 1000)
            source = "slash command" if command else "hand edit"
            note(f"{source} to panel, ms", (await panel.shows(mode) - changed) * 1000)

        await asyncio.sleep(2)
        process = psutil.Process(panel.process.pid)
        process.cpu_percent()
        await asyncio.sleep(15)
        note("idle CPU, % of a core", process.cpu_percent())
        note("memory, MB", process.memory_info().rss / 1e6)

        home.data.create("marlowe")
        for key, name in [("k", "Marlowe"), ("j", "Wisp")] * 2:
            await panel.ms_from_keys_to("\x0f", "Who shall wake?")
            await asyncio.sleep(0.3)
            note(
                "switch familiar, ms",
                await panel.ms_from_keys_to(f"{key}\r", f"something to {name}"),
            )
            await asyncio.sleep(1.5)


async def measure(scratch):
    figures = defaultdict(list)
    for size, channel_count, turn_count in [("small", 1, 200), ("large", 500, 1_000_000)]:
        home = Home(DataFolder(scratch / size), clock=None)
        async with (
            OpenAIStandIn() as llm,
            DiscordStandIn(rate_window_s=0.01, patience_s=60) as discord,
        ):
            home.add_secrets(OPENROUTER_API_KEY=KEY, OPENROUTER_API_BASE=llm.openrouter_base)
            home.write("character.toml", SETTINGS)
            home.write("facts.txt", "mood: calm")
            if size == "small":
                await time_starts(home, figures)
            home.add_secrets(DISCORD_BOT=discord.token)
            inn = Tavern(discord)
            channels = [
                inn.tavern,
                *(inn.server.add_channel(f"wing-{n}") for n in range(1, channel_count)),
            ]
            for channel in channels:
                home.subscribe(channel)
                home.write(f"channels/{channel.id}.toml", 'mode = "text_conversation_rp"')
            await fill_history(home, channels, turn_count)

            def note(name, value, size=size):
                figures[f"{size}: {name}"].append(value)

            if size == "large":
                await add_cast_and_lore(home, scratch)
            await time_commands(home, note)
            await time_running_panel(home, llm, discord, inn, note)
    return figures


if __name__ == "__main__":
    run(measure, __doc__)
