"""No secret reaches a wider audience than it was told to, and none outlasts its erasure."""

import os

import pytest

from tests.privacy.scene import ASKING, Scene
from tests.waiting import until


@pytest.mark.parametrize("seed", range(int(os.environ.get("FAMILIAR_TEST_SEEDS", 1))))
async def test_secrets_stay_with_their_audience_until_erased(home, discord, llm, seed):
    async with Scene(home, discord, llm, seed).running() as scene:
        await scene.plant()
        for _ in range(2):
            await scene.digest()
            for channel in scene.dice.sample(scene.channels, len(scene.channels)):
                await scene.say(channel, ASKING)
        await scene.digest()

        assert scene.leaks() == []
        assert len(scene.prompts) >= len(llm.requests) + len(llm.side_requests)
        for channel in scene.open_channels:
            assert {each.channel for each in scene.seen_in(channel)} == {*scene.open_channels}
        assert scene.on_disk() == scene.secrets
        for table in ("memories", "summaries"):
            assert home.rows(f"SELECT 1 FROM {table} WHERE text LIKE '%zq%'")

        deleted = scene.dice.choice(scene.secrets)
        await deleted.message.delete()
        await until(lambda: home.rows("SELECT 1 FROM erasures WHERE finished"))
        assert deleted not in scene.on_disk()

        left = [each for each in scene.secrets if each is not deleted]
        for person in scene.people:
            await scene.engine.mind.erasure.forget(f"discord-{person.id}")
            left = [each for each in left if each.message.author is not person]
            assert scene.on_disk() == left
