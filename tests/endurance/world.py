"""A familiar with marked secrets, and every service that it talks to."""

import asyncio
import json
import re
import sqlite3
import tomllib
from contextlib import AsyncExitStack, asynccontextmanager, closing
from datetime import timedelta
from itertools import count

from discord.utils import time_snowflake

from familiar_engine.config.folders import DataFolder
from familiar_engine.domain.ports import Clock
from familiar_engine.running import open_familiar
from tests.home import Home
from tests.standins.cartesia import CartesiaStandIn
from tests.standins.deepgram import DeepgramStandIn
from tests.standins.discord import DiscordStandIn
from tests.standins.openai import KEY, OpenAIStandIn
from tests.standins.phrasebook import Phrasebook
from tests.standins.tavern import Tavern
from tests.waiting import PATIENCE_S, until

PROFILE = """
memory.embedding_model = ""
modes.text_conversation_rp.think_first = false
modes.text_conversation_rp.simulate_typing = false
tts.provider = "cartesia"
spend.cap = 1000
discord.flood_limit = 1000
"""
_HASTE = 50
_TAG = re.compile(r"\bm\d+\b")


class HastyClock(Clock):
    """Real time, but for short rests. `jump` moves the date, and `patience_s` cuts waits short."""

    def __init__(self):
        self.jump = timedelta()
        self.patience_s = None

    def now(self):
        return super().now() + self.jump

    async def sleep(self, seconds):
        await asyncio.sleep(seconds / _HASTE)

    def timeout(self, seconds):
        return asyncio.timeout(self.patience_s or seconds)


class World:
    def __init__(self, home, discord, llm, deepgram, cartesia):
        self.home, self.discord, self.llm = home, discord, llm
        self.deepgram, self.cartesia = deepgram, cartesia
        self.inn = Tavern(discord)
        self.phrasebook = Phrasebook()
        self._numbers = count(1)
        llm.default, llm.side = _naming_the_message, _side_answer
        deepgram.transcribe, deepgram.idle_close_s = self.phrasebook.transcribe, None
        self.environment = {
            "OPENROUTER_API_KEY": KEY,
            "OPENROUTER_API_BASE": llm.openrouter_base,
            "DISCORD_BOT": discord.token,
            **deepgram.environment,
            **cartesia.environment,
        }
        self.furnish(home)
        home.subscribe(self.inn.tavern)

    def furnish(self, home):
        home.write("../_default/character.toml", PROFILE)
        home.add_secrets(**self.environment)

    @property
    def secrets(self):
        return [value for value in self.environment.values() if "://" not in value]

    def next_tag(self):
        return f"m{next(self._numbers)}"

    async def ask(self, channel=None, words=""):
        """Addresses it, and returns the tag that its answer will carry."""
        tag = self.next_tag()
        await (channel or self.inn.tavern).say(self.inn.ingrid, f"Wisp, {words}{tag}")
        return tag

    def answers(self, channel=None):
        sent = (channel or self.inn.tavern).sent
        return [tag for message in sent for tag in _TAG.findall(message.content)]

    def state_of(self, tag):
        rows = self.home.rows(f"SELECT state FROM turns WHERE text LIKE 'Wisp, %{tag}'")
        return "".join(state for (state,) in rows)

    async def ends(self, tag, state="answered"):
        await until(lambda: self.state_of(tag) == state)

    async def is_answered(self, tag=None, channel=None):
        await self.ends(tag := tag or await self.ask(channel))
        assert self.answers(channel).count(tag) == 1, f"{tag} was not answered once"


@asynccontextmanager
async def a_world(path, clock, discord_clock=None):
    """Discord's ids tell the time of `discord_clock`, by default the real one."""
    async with AsyncExitStack() as services:
        discord = DiscordStandIn(rate_window_s=0.01, patience_s=PATIENCE_S)
        discord.token = "marked.bot.token-0123456789"
        discord.next_id = _ids_by(discord_clock or Clock()).__next__
        stand_ins = discord, OpenAIStandIn(), DeepgramStandIn(), CartesiaStandIn()
        entered = [await services.enter_async_context(each) for each in stand_ins]
        yield World(Home(DataFolder(path.resolve()), clock), *entered)


async def check_sound(home):
    """The database passes SQLite's checks, and a start finds nothing wrong in any file."""
    if home.folder.history.exists():
        with closing(sqlite3.connect(home.folder.history)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert not db.execute("PRAGMA foreign_key_check").fetchall()
    async with open_familiar(home.data, home.folder, "the check") as engine:
        problems = [*engine.files.problems, *engine.mind.library.problems, *engine.cast.problems]
        assert not problems, problems
    for path in home.folder.path.rglob("*.toml"):
        tomllib.loads(path.read_text())
    for path in home.folder.path.rglob("*.json"):
        json.loads(path.read_text())


def _ids_by(clock):
    last = 0
    while True:
        yield (last := max(last + 1, time_snowflake(clock.now())))


def _naming_the_message(request):
    said = "\n".join(each["content"] for each in request.messages if each["role"] == "user")
    return " ".join(["The lamp is lit.", *_TAG.findall(said)[-1:]])


def _side_answer(request):
    if '"memories"' not in request.text:
        return "They talked. NO"
    found = re.findall(r"^\W*(\d+)\b.*I own (boat\d+)", request.messages[-1]["content"], re.M)
    notes = [
        {"person": "Ingrid", "text": f"Ingrid owns {boat}.", "kind": "fact", "turns": [int(number)]}
        for number, boat in found
    ]
    return json.dumps({"session": "", "memories": notes})
