"""One evening at the inn, played through the real panel, for snapshots and screenshots.

What the people and the model say is scripted, and so is the clock.
"""

import asyncio
from contextlib import asynccontextmanager

from familiar_engine.domain.events import Link
from tests.panel.memories import fill_memory
from tests.rhythm import busy_week
from tests.standins.discord import DiscordStandIn
from tests.standins.openai import KEY, OpenAIStandIn, Refuse, Say
from tests.standins.tavern import Tavern
from tests.waiting import until

BACKDROP = "A storm has closed the north road. The inn is full, and the ferry is two hours late."
LIVED_IN = ("memory", "cast", "rhythm")
FERRYMAN = """\
$# Only about when the tide is right.
runs the night ferry
coins: 14
$locked owes the harbourmaster a favour
$if time.is_night: carries a lantern
$if self.coins < 5: haggles
$if content.includes("ferry"): $respond
$stream full
"""


class Evening:
    def __init__(self, home):
        self._home = home

    @asynccontextmanager
    async def staged(self):
        async with (
            OpenAIStandIn() as self._llm,
            DiscordStandIn(rate_window_s=0.01) as self._discord,
        ):
            self._home.add_secrets(
                OPENROUTER_API_KEY=KEY,
                OPENROUTER_API_BASE=self._llm.openrouter_base,
                DISCORD_BOT=self._discord.token,
            )
            self._inn = Tavern(self._discord)
            for channel in (self._inn.tavern, self._inn.quests):
                self._home.subscribe(channel)
            self._inn.server.add_channel("announcements", writable=False)
            self._discord.add_server("Cello Club").add_channel("general")
            yield

    async def play(self, operator):
        await operator.sees_panel()
        self._engine = operator.engine
        await until(lambda: self._engine.discord.status.link is Link.CONNECTED)
        # Calls that run side by side would be listed in either order.
        passes = {"think_first": False, "search_rounds": 0, "recast": False}
        await self._engine.change_settings({f"modes.full_rp.{k}": v for k, v in passes.items()})
        inn, tavern = self._inn, self._inn.tavern
        form = await tavern.command(inn.keeper, "channel-backdrop")
        await form.modal.submit(BACKDROP)
        post = inn.quests.add_thread("The lost ferry")
        await post.command(inn.keeper, "channel-full-rp")
        await self._exchange(post, inn.tomas, "Wisp, lead on.", "*Wisp bobbed toward the reeds.*")
        await self._remark(self._discord.dm(inn.tomas), inn.tomas, "Can you keep a secret?")
        await self._remark(tavern, inn.ingrid, "anyone seen the ferry?")
        await self._remark(tavern, inn.tomas, "not since noon. I might just walk")
        warning = await self._exchange(
            tavern,
            inn.tomas,
            "Wisp, is the north road open?",
            "Closed until the storm passes. There is a lovely short cut through the marsh, "
            "and I am proud to say that you should not take it.",
        )
        self._llm.script(Refuse(429, "Too many requests", {"Retry-After": "0"}))
        await self._exchange(
            tavern,
            inn.ingrid,
            "look at you, all reformed",
            "*glows faintly green* It is the oil. What did you order? Describe it slowly.",
            reply_to=warning,
        )
        await self._remark(tavern, inn.ingrid, "eel pie. I regret everything")
        await operator.press("escape", "down")
        await operator.sees("I regret everything", "1 waiting", "$0.0036")

    async def after_some_weeks(self, operator, pane):
        """Opens one of LIVED_IN, with what it has to show by then."""
        await operator.sees_panel()
        engine = operator.engine
        await until(lambda: engine.discord.status.link is Link.CONNECTED)
        await operator.press("escape")
        if pane == "memory":
            self._llm.side = '{"session": "", "memories": []}'
            await fill_memory(engine, self._home)
            await engine.mind.projectors.run_now("writer")
            await operator.press("6")
            await operator.sees("viola", "Writer")
        elif pane == "cast":
            await engine.cast_editing.create("Old Tobias", FERRYMAN)
            await engine.cast_editing.create("The Marsh", "swallows boots")
            await operator.press("7")
            await operator.sees("The Marsh")
            await operator.press("down", "t")
            await operator.enter("is the ferry running?")
            await operator.sees("$respond on line 7")
        else:
            self._home.write("character.toml", busy_week.SETTINGS)
            await until(lambda: engine.settings.schedules)
            await busy_week.live_through(engine, self._inn, self._llm)
            await operator.press("8")
            await operator.sees("morning", "Ask Ingrid")
        await operator.pilot.pause(0.5)

    async def _remark(self, channel, person, text):
        await channel.say(person, text)
        await until(lambda: self._home.turns()[-1] in [(text, "heard"), (text, "held")])

    async def _exchange(self, channel, person, text, reply, **options):
        self._llm.script(step := Say(reply, hold=asyncio.Event(), held_after=0))
        await channel.say(person, text, **options)
        await until(lambda: self._llm.in_flight)
        self._home.clock.advance(0.25 + len(reply) % 7 / 32)
        step.hold.set()
        sent = await channel.next_message()
        await self._engine.inbox.wait_until_idle()
        self._home.clock.advance(5)
        return sent
