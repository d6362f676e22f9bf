"""50 channels and 100 messages a second for a minute: `python -m tests.benchmarks.crowd`."""

import asyncio
import random
import time
from collections import defaultdict
from datetime import datetime

import psutil

from familiar_engine.config.folders import DataFolder
from tests.benchmarks.history import Chatter
from tests.benchmarks.report import run
from tests.benchmarks.terminal import panel_in_terminal
from tests.home import Home
from tests.standins.discord import DiscordStandIn
from tests.standins.openai import KEY, OpenAIStandIn
from tests.standins.tavern import Tavern

CHANNELS, EACH_SECOND, SECONDS = 50, 100, 60
ADDRESSED = 0.02
UNANSWERED = "SELECT count(*) FROM turns WHERE text LIKE 'Wisp, %' AND state != 'answered'"
OUT_OF_ORDER = """
    SELECT count(*) FROM (
        SELECT reply_id, lag(reply_id) OVER (PARTITION BY place_id ORDER BY answered_id) AS before
        FROM answers JOIN turns ON id = answered_id
    ) WHERE reply_id < before
"""
WAITS = """
    SELECT asked.text, reply.at FROM answers JOIN turns asked ON asked.id = answered_id
    JOIN turns reply ON reply.id = reply_id WHERE asked.text LIKE 'Wisp, %'
"""


async def talk(channels, people, asked_at):
    chance, chatter, began = random.Random(3), Chatter(), time.perf_counter()
    async with asyncio.TaskGroup() as saying:
        for number in range(EACH_SECOND * SECONDS):
            await asyncio.sleep(began + number / EACH_SECOND - time.perf_counter())
            text = chatter.message()
            if chance.random() < ADDRESSED:
                asked_at[text := f"Wisp, {number}: {text}"] = time.time()
            saying.create_task(chance.choice(channels).say(chance.choice(people), text))
    return time.perf_counter() - began


async def measure(scratch):
    figures, home, asked_at = defaultdict(list), Home(DataFolder(scratch), clock=None), {}
    async with OpenAIStandIn() as llm, DiscordStandIn(patience_s=120) as discord:
        llm.first_token_s, llm.token_s = 0.35, 1 / 60
        llm.side = lambda asked: (
            '{"session": "Talk.", "memories": []}' if '"memories"' in asked.text else "Not now. NO"
        )
        home.add_secrets(OPENROUTER_API_KEY=KEY, OPENROUTER_API_BASE=llm.openrouter_base)
        home.add_secrets(DISCORD_BOT=discord.token)
        inn = Tavern(discord)
        channels = [inn.server.add_channel(f"wing-{number}") for number in range(CHANNELS)]
        people = [discord.add_user(f"guest{number}") for number in range(1000)]  # None floods.
        for channel in channels:
            home.subscribe(channel)
        async with panel_in_terminal(home, discord) as panel:
            await discord.wait_until_ready()
            await channels[0].say(inn.ingrid, "Wisp?")
            await channels[0].next_message()
            await panel.ms_from_keys_to("\x1b", "backdrop")
            panel.type("j")
            process = psutil.Process(panel.process.pid)
            process.cpu_percent()
            talking = asyncio.create_task(talk(channels, people, asked_at))
            while not talking.done():
                for key, landmark in (("4", "Latest calls"), ("1", "console")):
                    await asyncio.sleep(0.5)
                    figures["a key to the panel's answer, ms"] += [
                        await panel.ms_from_keys_to(key, landmark)
                    ]
            figures["CPU, % of a core"].append(process.cpu_percent())
            for _ in range(120):
                if home.rows(UNANSWERED) == [(0,)]:
                    break
                await asyncio.sleep(1)

    (stored,) = home.rows("SELECT count(*) - 1 FROM turns WHERE speaker IS NOT NULL")[0]
    figures["a direct address to its answer, s"] = [
        datetime.fromisoformat(at).timestamp() - asked_at[text] for text, at in home.rows(WAITS)
    ]
    return figures | {
        "messages a second": [EACH_SECOND * SECONDS / talking.result()],
        "messages not stored": [EACH_SECOND * SECONDS - stored],
        "direct addresses not answered": home.rows(UNANSWERED)[0],
        "answered out of order": home.rows(OUT_OF_ORDER)[0],
        "most requests in flight": [llm.most_in_flight],
        "Discord rate limits broken": [discord.rate_limited],
    }


if __name__ == "__main__":
    run(measure, __doc__)
