"""The panel in a pseudo-terminal, connected to Discord."""

import asyncio
import signal
import time
from contextlib import contextmanager

import psutil

from tests.benchmarks.history import Chatter
from tests.benchmarks.terminal import panel_in_terminal, python_in_terminal
from tests.benchmarks.text.slash import time_slash_commands

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("painted")
Empty().run()
"""
# Each pane's key, and words that it alone shows.
PANES = {
    "Context": ("3", "Persona"),
    "Channels": ("2", "Backdrop in force"),
    "Models": ("4", "Latest calls"),
    "Voice": ("5", "Last turn"),
    "Memory": ("6", "Everything"),
    "Cast": ("7", "Playground"),
    "Rhythm": ("8", "Next 24 hours"),
    "Log": ("9", "holds the"),
    "Live": ("1", "console"),
}
DIALOGS = {
    "help": ("?", "Anywhere"),
    "settings": (",", "Settings"),
    "the palette": ("\x10", "for commands"),
    "the persona": ("p", "lamp is old"),
}
_ESCAPE = "\x1b"


async def time_first_paints(home, note):
    for _ in range(15):
        async with python_in_terminal("-c", EMPTY_APP) as empty:
            floor_s = await empty.shows("painted") - empty.started
        async with python_in_terminal(
            "-m", "familiar_tui", FAMILIAR_DATA=str(home.data.path)
        ) as ours:
            ours_s = await ours.shows("Who shall wake?") - ours.started
        note("first paint, ms", ours_s * 1000)
        note("first paint over an empty Textual app's", ours_s / floor_s)


async def time_running_panel(home, llm, inn, scratch, note):
    discord, stalls = inn.tavern.discord, scratch / "stalls.txt"

    @contextmanager
    def watching(work):
        began = time.perf_counter()
        yield
        found = (map(float, line.split()) for line in stalls.read_text().splitlines())
        longest = max((ms for at, ms in found if at > began), default=0)
        note(f"longest loop stall, {work}, ms", longest)

    module = f"{__package__}.watched"
    async with panel_in_terminal(home, discord, module, BENCHMARK_STALLS=str(stalls)) as panel:
        note("start to panel, ms", (await panel.shows("something to Wisp") - panel.started) * 1000)
        await discord.wait_until_ready()
        await inn.tavern.say(inn.ingrid, "Wisp?")
        await inn.tavern.next_message()
        note("start to first reply, ms", (time.perf_counter() - panel.started) * 1000)
        await asyncio.sleep(5)
        await panel.ms_from_keys_to(_ESCAPE, "backdrop")
        note("key: a channel in Live, ms", await panel.ms_from_keys_to("j", "Ingrid"))
        with watching("turns"):
            await _time_turns(llm, inn, note)
        with watching("panes and dialogs"):
            await _time_keys(panel, note)
        with watching("edits and slash commands"):
            await _time_edits(panel, home, inn, note)
            await time_slash_commands(inn, note)
        panel.process.send_signal(signal.SIGUSR1)
        await _time_idling(panel, note)
        await _time_switches(panel, home, note)


async def _time_turns(llm, inn, note):
    chatter = Chatter(seed=7)
    for _ in range(60):
        await asyncio.sleep(0.25)
        text, sent = f"Wisp, {chatter.message()}?", time.perf_counter()
        await inn.tavern.say(inn.ingrid, text)
        await inn.tavern.next_message()
        note("turn: message to reply, ms", (time.perf_counter() - sent) * 1000)
        asked = next(each for each in reversed(llm.requests) if each.received_at > sent)
        note("turn: message to model request, ms", (asked.received_at - sent) * 1000)


async def _time_keys(panel, note):
    for name, (key, landmark) in [*PANES.items()] * 7:
        await asyncio.sleep(0.3)
        note(f"pane: {name}, ms", await panel.ms_from_keys_to(key, landmark))
    await asyncio.sleep(0.3)
    for name, (key, landmark) in [*DIALOGS.items()] * 3:
        note(f"key: {name}, ms", await panel.ms_from_keys_to(key, landmark))
        await asyncio.sleep(0.5)
        await panel.ms_from_keys_to(_ESCAPE, "console")
        await asyncio.sleep(0.3)


async def _time_edits(panel, home, inn, note):
    for mode in ("full_rp", "imitate_voice") * 3:
        await asyncio.sleep(0.3)
        panel.forget()
        changed = time.perf_counter()
        home.write(f"channels/{inn.tavern.id}.toml", f'mode = "{mode}"')
        note("a hand edit to the panel, ms", (await panel.shows(mode) - changed) * 1000)


async def _time_idling(panel, note):
    await asyncio.sleep(2)
    process = psutil.Process(panel.process.pid)
    process.cpu_percent()
    await asyncio.sleep(10)
    note("idle CPU, % of a core", process.cpu_percent())
    processes = (process, *process.children())
    note("memory with the embedding model, MB", sum(p.memory_info().rss for p in processes) / 1e6)


async def _time_switches(panel, home, note):
    home.data.create("marlowe")
    for key, name in [("k", "Marlowe"), ("j", "Wisp")] * 3:
        await panel.ms_from_keys_to("\x0f", "Who shall wake?")
        await asyncio.sleep(0.3)
        took_ms = await panel.ms_from_keys_to(f"{key}\r", f"something to {name}")
        note(f"switching {'to' if name == 'Wisp' else 'from'} it, ms", took_ms)
        await asyncio.sleep(2)
