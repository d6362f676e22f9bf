"""A Discord call in real time, with providers that take as long as hosted ones might."""

import asyncio
from contextlib import asynccontextmanager

from familiar_engine.domain.speech import SPEAKING_RATE
from tests.standins.cartesia import CartesiaStandIn
from tests.standins.deepgram import DeepgramStandIn
from tests.standins.discord import DiscordStandIn
from tests.standins.openai import KEY, OpenAIStandIn
from tests.standins.phrasebook import Phrasebook
from tests.standins.spoken import OTHER_VOICE, VOICE
from tests.standins.tavern import Tavern
from tests.waiting import until


@asynccontextmanager
async def speech_services(home, phrasebook):
    async with OpenAIStandIn() as llm, DeepgramStandIn() as deepgram, CartesiaStandIn() as cartesia:
        deepgram.transcribe, deepgram.idle_close_s = phrasebook.transcribe, None
        home.add_secrets(OPENROUTER_API_KEY=KEY, OPENROUTER_API_BASE=llm.openrouter_base)
        home.add_secrets(**deepgram.environment, **cartesia.environment)
        home.write("character.toml", 'tts.provider = "cartesia"')
        yield llm, deepgram, cartesia


@asynccontextmanager
async def call_night(home, headcount=3):
    phrasebook = Phrasebook()
    async with (
        speech_services(home, phrasebook) as (llm, deepgram, cartesia),
        DiscordStandIn(rate_window_s=0.01, patience_s=60) as discord,
    ):
        deepgram.delay_s, cartesia.delay_s = 0.15, 0.12
        llm.first_token_s, llm.token_s = 0.35, 1 / 60
        yield CallNight(home, discord, llm, phrasebook, headcount)


class CallNight:
    def __init__(self, home, discord, llm, phrasebook, headcount):
        self.discord = discord
        self.inn = Tavern(discord)
        self.llm = llm
        self.seats = []
        self._home = home
        self._phrasebook = phrasebook
        guests = [discord.add_user(f"guest{number}") for number in range(headcount - 3)]
        self._people = [self.inn.ingrid, self.inn.tomas, self.inn.keeper, *guests]
        home.add_secrets(DISCORD_BOT=discord.token)
        home.subscribe(self.inn.tavern)

    async def gather(self):
        self.seats = [await self.inn.hall.join(person) for person in self._people]
        await self.inn.tavern.command(self.inn.ingrid, "subscribe-my-voice")
        await until(lambda: self.seats[0].heard)
        await asyncio.sleep(0.5)

    async def clip(self, speaker, text):
        return await self._phrasebook.clip(
            text, SPEAKING_RATE, OTHER_VOICE if speaker % 2 else VOICE
        )

    async def say(self, speaker, text):
        await self.seats[speaker].speak(await self.clip(speaker, text))

    async def ask(self, speaker, question, reply):
        """Returns once the whole reply has been heard."""
        self.llm.script(reply)
        replies = "SELECT count(*) FROM turns WHERE speaker IS NULL AND thread = 'call'"
        before = self._home.rows(replies)
        await self.say(speaker, question)
        while self._home.rows(replies) == before:
            await asyncio.sleep(0.2)
