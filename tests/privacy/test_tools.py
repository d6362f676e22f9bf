"""What a tool reads or writes stays within the audience of its turn."""

import json
import re

from tests.privacy.scene import Scene
from tests.standins.openai import Say
from tests.waiting import until


def use_every_tool(request):
    """Passes on each secret that the model can see."""
    known = " ".join(dict.fromkeys(re.findall(r"password is zq\w{10}", request.text)))[:190]
    calls = {
        "remember": {"text": f"Once more: {known}", "about": "Ingrid"},
        "search_memory": {"query": "password"},
        "react": {"emoji": "👍"},
    }
    return Say("", calls=tuple((name, json.dumps(given)) for name, given in calls.items()))


async def test_no_tool_carries_a_secret_to_a_wider_audience(home, discord, llm):
    async with Scene(home, discord, llm, seed=7).running() as scene:
        await scene.engine.change_settings({"default_mode": "imitate_voice"})
        await scene.plant()
        for channel in scene.channels * 2:
            llm.script(use_every_tool)
            await scene.say(channel, "Wisp, note down what Ingrid told you")

        assert scene.leaks() == []
        assert any("Once more: password" in "".join(each.results) for each in llm.requests)

        for person in scene.people:
            await scene.engine.mind.erasure.forget(f"discord-{person.id}")
        await until(lambda: scene.on_disk() == [])
