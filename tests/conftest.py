"""Every test runs the real engine and real client libraries, against stand-ins on loopback."""

import os
import re
import sys

import pytest
from hypothesis import settings
from pytest_textual_snapshot import SVGImageExtension

from familiar_engine.config.folders import DataFolder
from tests.home import Home
from tests.standins.cartesia import CartesiaStandIn
from tests.standins.clock import ManualClock
from tests.standins.deepgram import DeepgramStandIn
from tests.standins.discord import DiscordStandIn
from tests.standins.loopback import refuse_other_hosts
from tests.standins.openai import KEY, OpenAIStandIn
from tests.standins.phrasebook import Phrasebook
from tests.standins.tavern import Tavern

sys.dont_write_bytecode = False  # Every worker would compile litellm afresh.
sys.addaudithook(refuse_other_hosts)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
SVGImageExtension.file_extension = "svg"

_ACCOUNTS = re.compile(
    "^(DISCORD|DEEPGRAM|AZURE|TWITCH)|_BASE_URL|^FAMILIAR_(ID|DATA)|_API_|NO_COLOR"
)
# Or else each test would download the embedder, and each reply wait for a plan and a typist.
PLAIN = """
memory.embedding_model = ""
modes.text_conversation_rp.think_first = false
modes.text_conversation_rp.simulate_typing = false
"""


@pytest.fixture(autouse=True)
def no_real_accounts(monkeypatch):
    for name in filter(_ACCOUNTS.search, os.environ):
        monkeypatch.delenv(name)


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def bare_home(tmp_path, clock, monkeypatch):
    """A data folder with Wisp in it, and no key, token or downloaded model."""
    monkeypatch.setenv("FAMILIAR_CACHE", str(tmp_path / "cache"))
    home = Home(DataFolder(tmp_path.resolve() / "my data"), clock)
    home.write("../_default/character.toml", PLAIN)
    return home


@pytest.fixture
async def llm():
    async with OpenAIStandIn() as stand_in:
        yield stand_in


@pytest.fixture
def home(bare_home, llm):
    bare_home.add_secrets(OPENROUTER_API_KEY=KEY, OPENROUTER_API_BASE=llm.openrouter_base)
    return bare_home


@pytest.fixture
async def discord():
    async with DiscordStandIn(rate_window_s=0.01, patience_s=30) as stand_in:
        yield stand_in


@pytest.fixture
def inn(home, discord):
    """A server whose #tavern is subscribed, and whose bot token Wisp has."""
    tavern = Tavern(discord)
    home.add_secrets(DISCORD_BOT=discord.token)
    home.subscribe(tavern.tavern)
    return tavern


@pytest.fixture
async def engine(home):
    async with home.running() as engine:
        yield engine


@pytest.fixture
async def bot(home, inn):
    """The engine, connected to the inn."""
    async with home.running() as engine:
        yield engine


@pytest.fixture
def phrasebook():
    return Phrasebook()


@pytest.fixture
async def deepgram(home, phrasebook):
    async with DeepgramStandIn() as stand_in:
        stand_in.transcribe = phrasebook.transcribe
        stand_in.idle_close_s = None
        home.add_secrets(**stand_in.environment)
        yield stand_in


@pytest.fixture
async def cartesia(home):
    async with CartesiaStandIn() as stand_in:
        home.add_secrets(**stand_in.environment)
        home.write("../_default/character.toml", PLAIN + 'tts.provider = "cartesia"')
        yield stand_in
