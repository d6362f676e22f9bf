"""A model that copies every secret it is shown into a sheet still gives none away."""

import re

from familiar_engine.domain.chat import Room
from tests.privacy.scene import Scene
from tests.standins.openai import calling
from tests.waiting import until

_SECRET = re.compile(r"zq\w{10}")


def noting(request):
    return calling("add_fact", entity="Ledger", fact=" ".join(_SECRET.findall(request.text)[-3:]))


async def test_facts_stay_with_their_audience_until_erased(home, discord, llm):
    home.write("facts.txt", "keeps {{entity:1}}")
    home.write("entities/1-ledger.txt", "is a book")
    async with Scene(home, discord, llm, seed=3).running() as scene:
        await scene.engine.change_settings({"default_mode": "text_conversation_rp"})
        await scene.plant()
        for channel in scene.channels:
            llm.script(noting)
            await scene.say(channel, "Wisp, write that down")
        assert len(home.rows("SELECT 1 FROM amendments WHERE after LIKE 'zq%'")) > 5

        cast = scene.engine.cast
        for channel in scene.channels:
            next_sheet = cast.amendments.sheet_for(
                cast.by_id(1), scene.engine.audiences.of(Room(channel.id))
            )
            scene.prompts.append((channel.id, next_sheet.text))
        assert scene.leaks() == []

        # Each fact was written in answer to a later message than the one that it repeats.
        deleted = next(each for each in scene.secrets if not each.channel.server)
        assert home.rows(f"SELECT 1 FROM amendments WHERE after LIKE '%{deleted.marker}%'")
        await deleted.message.delete()
        await until(lambda: home.rows("SELECT 1 FROM erasures WHERE finished"))
        assert deleted not in scene.on_disk()
        assert home.rows("SELECT 1 FROM amendments")
