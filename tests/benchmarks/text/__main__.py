"""Times every command, slash command and pane: `python -m tests.benchmarks.text`.

PARTS=commands,panel,services,copies,rebuilds and SIZES=small,large in the environment pick what
is timed.
"""

import json
import os
from collections import defaultdict

from familiar_engine.config.folders import DataFolder
from tests.benchmarks.report import run
from tests.benchmarks.text.familiars import SIZES, furnish
from tests.benchmarks.text.panel import time_first_paints, time_running_panel
from tests.benchmarks.text.services import time_services
from tests.benchmarks.text.shell import time_commands, time_rebuilds, time_whole_history
from tests.home import Home
from tests.standins.discord import DiscordStandIn
from tests.standins.openai import KEY, OpenAIStandIn
from tests.standins.tavern import Tavern

PARTS = os.environ.get("PARTS", "commands,panel,services,copies,rebuilds")


async def time_one(size, scratch, note):
    home = Home(DataFolder(scratch / "data"), clock=None)
    async with OpenAIStandIn() as llm, DiscordStandIn(rate_window_s=0.01, patience_s=60) as discord:
        llm.side = lambda _: json.dumps({"session": "Talk.", "memories": []})
        home.add_secrets(OPENROUTER_API_KEY=KEY, OPENROUTER_API_BASE=llm.openrouter_base)
        await furnish(home, inn := Tavern(discord), size)
        if "commands" in PARTS:
            await time_first_paints(home, note)
            await time_commands(home, scratch, note)
        home.add_secrets(DISCORD_BOT=discord.token, FAMILIAR_ID=home.folder.id)
        if "panel" in PARTS:
            await time_running_panel(home, llm, inn, scratch, note)
        if "services" in PARTS:
            await time_services(home, inn, scratch, note)
        if "copies" in PARTS:
            await time_whole_history(home, scratch, note)
        if "rebuilds" in PARTS:
            await time_rebuilds(home, scratch, note)


async def measure(scratch):
    figures = defaultdict(list)
    for size in SIZES:
        if size.name in os.environ.get("SIZES", size.name):

            def note(name, value, size=size):
                figures[size.name, name].append(value)

            await time_one(size, scratch / size.name, note)
    return figures


if __name__ == "__main__":
    run(measure, __doc__)
