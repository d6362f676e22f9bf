"""Remakes screenshots/ from the real panel: `python -m tests.screenshots`.

It needs the Fira Code font. What is said in them is scripted.
"""

import argparse
import asyncio
import os
import tempfile
from pathlib import Path

import resvg_py

from familiar_engine.config.folders import DataFolder
from tests.conftest import PLAIN
from tests.home import Home
from tests.panel.call_night import call_night
from tests.panel.evening import LIVED_IN, Evening
from tests.standins.clock import ManualClock

CALL = [
    (0, "Wisp, are you awake?", "Always. It is the one perk of being a flame."),
    (1, "Wisp, is the north road open?", "Not tonight, Tomas. Stay by the fire."),
    (1, "What about the ferry?", "Two hours late. The captain blames the eels."),
    (0, "Wisp, how is Gerald?", "We are not speaking."),
]


def a_home(path, clock):
    home = Home(DataFolder(path), clock)
    home.write("../_default/character.toml", PLAIN)
    return home


async def take_all(scratch, folder, size, theme):
    async def take(name, *keys):
        await operator.press(*keys)
        await operator.pilot.pause(0.4)
        picture = resvg_py.svg_to_bytes(svg_string=operator.app.export_screenshot())
        (folder / f"{name}.png").write_bytes(bytes(picture))

    first_run = a_home(scratch / "first", ManualClock())
    first_run.data.create("marlowe", persona="You are a lighthouse cat who distrusts the sea.")
    async with first_run.panel(None, size) as operator:
        operator.app.theme = theme
        await operator.press("down", "enter")
        await operator.sees("needs a model")
        await take("setup", "down", "down")

    for pane in LIVED_IN:
        home = a_home(scratch / pane, ManualClock())
        evening = Evening(home)
        async with evening.staged(), home.panel(size=size) as operator:
            operator.app.theme = theme
            await evening.after_some_weeks(operator, pane)
            await take(pane)

    home = a_home(scratch / "evening", ManualClock())
    evening = Evening(home)
    async with evening.staged(), home.panel(size=size) as operator:
        operator.app.theme = theme
        await evening.play(operator)
        await take("live")
        await take("context", "c")
        await take("channels", "2", "home", "down", "down")
        await take("models", "4")

    home = a_home(scratch / "call", clock=None)
    async with call_night(home) as night, home.panel(size=size) as operator:
        operator.app.theme = theme
        await operator.press("escape", "5")
        await night.gather()
        for speaker, question, reply in CALL:
            await night.ask(speaker, question, reply)
        remark = await night.clip(2, "I left my hat on that boat and I want it back.")
        talking = asyncio.create_task(night.seats[2].speak(remark))
        await asyncio.sleep(1.2)
        await take("voice")
        await talking


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--into", type=Path, default=Path("screenshots"))
    parser.add_argument("--size", type=int, nargs=2, default=(110, 26))
    parser.add_argument("--theme", default="lantern")
    options = parser.parse_args()
    options.into.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FAMILIAR_CACHE"] = scratch
        asyncio.run(take_all(Path(scratch), options.into, tuple(options.size), options.theme))
