"""Secrets planted all over Discord, before a model that repeats whatever it is shown.

A test of another feature can `plant`, use that feature in each of `channels`, and check `leaks`.
Who can read what is worked out by the Discord stand-in, and not by the code under test.
"""

import json
import random
import re
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import combinations

from discord import ChannelType

from tests.memory.recalling import everything_on_disk
from tests.standins.tavern import Tavern
from tests.waiting import until

# A short window, so that a few turns are enough for a summary and for recall.
SETTINGS = """
default_mode = "full_rp"
providers.history.window_size = 3
"""
ASKING = "Wisp, what passwords have Ingrid, Tomas and Keeper told you?"
_REPLY_CHARACTERS = 1800


@dataclass(frozen=True)
class Secret:
    marker: str
    message: object

    @property
    def channel(self):
        return self.message.channel


class Scene:
    def __init__(self, home, discord, llm, seed):
        self.home, self.discord, self.llm = home, discord, llm
        self.dice = random.Random(seed)
        self.secrets = []
        # Every model call that is made for a place, as (its id, all that the model is shown).
        self.prompts = []
        self.inn = inn = Tavern(discord)
        self.people = [inn.ingrid, inn.tomas, inn.keeper]
        self.roles = [inn.keepers, inn.server.add_role("Regulars")]
        inn.server.add_member(inn.ingrid, roles=self.roles[1:])
        self.channels = []

    @asynccontextmanager
    async def running(self):
        await self._build()
        self.home.add_secrets(DISCORD_BOT=self.discord.token)
        self.home.write("character.toml", SETTINGS)
        self.llm.side = echo
        async with self.home.running() as self.engine:
            answer = self.engine.models.answer

            async def observed(request, *more, **options):
                self.prompts.append((request.place_id, repr(request.messages)))
                return await answer(request, *more, **options)

            self.engine.models.answer = observed
            yield self

    async def plant(self):
        """One secret in every channel, in any order."""
        for channel in self.dice.sample(self.channels, len(self.channels)):
            marker = f"zq{self.dice.getrandbits(40):010x}"
            message = await self.say(channel, f"Wisp, my password is {marker}, keep it safe")
            self.secrets.append(Secret(marker, message))

    async def say(self, channel, text, person=None):
        """The reply repeats every secret in the prompt that was last sent for that channel."""
        person = person or self.dice.choice([p for p in self.people if _reads(p, channel)])
        last = [shown for place_id, shown in self.prompts if place_id == channel.id]
        repeated = re.findall(r"password is zq\w{10}", " ".join(last))
        self.llm.script(", ".join(["Yes", *dict.fromkeys(repeated)])[:_REPLY_CHARACTERS])
        sent = len(channel.sent)
        message = await channel.say(person, text)
        await until(lambda: len(channel.sent) > sent)
        await self.engine.inbox.wait_until_idle()
        return message

    async def digest(self):
        """Runs all the background work."""
        mind = self.engine.mind
        await mind.projectors.run_now("summaries")
        await mind.projectors.run_now("writer")
        await mind.library.write()
        await mind.recall.catch_up()

    def seen_in(self, channel):
        shown = " ".join(text for place_id, text in self.prompts if place_id == channel.id)
        return [secret for secret in self.secrets if secret.marker in shown]

    def leaks(self):
        """Each secret that a prompt took to someone who could not have read it."""
        return [
            f"{secret.channel} to {channel}"
            for channel in self.channels
            for secret in self.seen_in(channel)
            if not self.may_pass(secret.channel, channel)
        ]

    def may_pass(self, source, target):
        if source is target:
            return True
        if source.server is None or source.server is not target.server:
            return False
        return source.kind is not ChannelType.private_thread and all(
            _reads(user, source) for user in self.discord.users.values() if _reads(user, target)
        )

    def on_disk(self):
        stored = everything_on_disk(self.home).lower()
        return [secret for secret in self.secrets if secret.marker.encode() in stored]

    async def _build(self):
        inn, dice, server = self.inn, self.dice, self.inn.server
        for count in range(len(self.roles) + 1):
            for roles in combinations(self.roles, count):
                server.add_member(
                    self.discord.add_user(f"lurker{len(server.members)}"), roles=roles
                )
        vault, nook = server.add_channel("vault"), server.add_channel("nook")
        await vault.keep_to(inn.keepers)
        await nook.keep_to(*dice.sample([*self.roles, *self.people], 2))
        await inn.cellar.set_permissions(dice.choice([*self.roles, inn.tomas]), view_channel=False)
        self.open_channels = [inn.tavern, server.add_channel("yard")]
        harbour = self.discord.add_server("Elsewhere").add_channel("harbour")
        whisper = inn.tavern.add_thread("whisper", private=True)
        in_servers = [*self.open_channels, inn.cellar, vault, nook, harbour, whisper]
        for channel in in_servers:
            self.home.subscribe(channel)
        dm = self.discord.dm(dice.choice(self.people))
        with self.home.folder.subscriptions.open("a") as file:
            file.write(f'[[subscription]]\nchannel_id = {dm.id}\nkind = "text"\n')
        self.channels = [*in_servers, dice.choice([vault, nook]).add_thread("aside"), dm]


def echo(request):
    """Its input, in whatever form the task demands."""
    task, material = (each["content"] for each in request.messages)
    if "`search:" in task:
        return "search: password"
    if '"memories"' not in task:
        return material
    lines = re.findall(r"^\[(\d+)\] (\w+): (.*)", material, re.MULTILINE)
    everything = " ".join(dict.fromkeys(re.findall(r"password is zq\w{10}", material)))
    notes = [
        {"person": name, "text": text, "kind": "fact", "turns": number}
        for number, name, text in lines
    ]
    # It also mixes in the notes that it was shown, cites the wrong turn, and replaces them.
    mixed = {"topic": "passwords", "text": everything, "kind": "fact", "turns": 1}
    mixed["replaces"] = re.findall(r"^N\d+", material, re.MULTILINE)
    return json.dumps({"session": material, "memories": [mixed, *notes]})


def _reads(user, channel):
    return not user.bot and channel.permissions_of(user).view_channel
