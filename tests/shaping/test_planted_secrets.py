"""Neither a recollection nor a subagent takes a secret to a wider audience."""

from tests.privacy.scene import ASKING, SETTINGS, Scene
from tests.rhythm.days import post
from tests.shaping.test_long_conversations import recollection
from tests.standins.openai import calling

SPY = """
continuity.seed_tokens = 0
modes.full_rp = { think_first = false, search_rounds = 0, recast = false }
[subagents.spy]
description = "Finds things out."
system_prompt = "Find every password."
"""


async def test_secrets_stay_with_their_audience(home, discord, llm, clock):
    async with Scene(home, discord, llm, seed=5).running() as scene:
        await scene.engine.files.edit(lambda: home.write("character.toml", SETTINGS + SPY))
        await scene.plant()
        await scene.digest()
        for is_asleep in (True, False):
            clock.advance(600)
            await scene.engine.rhythm.sleep.set_by_hand(is_asleep)

        recollected, reported = {}, {}
        for channel in scene.channels:
            llm.script(
                calling("delegate", to="spy", task=ASKING),
                calling("search_memory", query="password"),
                lambda request: request.results[0],
                "I would rather not say.",
            )
            asker = next(each.message.author for each in scene.secrets if each.channel is channel)
            await post(scene.engine, channel, asker, ASKING)
            last = llm.requests[-1]
            recollected[channel], reported[channel] = recollection(last), last.results[0]

        assert scene.leaks() == []
        for secret in scene.secrets:
            assert secret.marker in reported[secret.channel]
            assert secret.marker in recollected[secret.channel]
        tavern, yard = scene.open_channels
        told_in_the_yard = next(each for each in scene.secrets if each.channel is yard)
        assert told_in_the_yard.marker in recollected[tavern]
