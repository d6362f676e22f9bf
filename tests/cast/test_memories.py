"""An entity's memories reach the prompt when they bear on the talk."""

import asyncio

import pytest

from tests.home import say
from tests.memory.test_recall_by_meaning import ENGLISH, choose, real_model  # noqa: F401
from tests.waiting import until

MEMORIES = ["slew a dragon", "once adopted a beagle puppy", "owes the miller money"]


async def recalled(engine, llm, text):
    await engine.takes.new_scene(engine.console.place(0))
    await say(engine, text)
    assert not any(each in llm.requests[-1].messages[0]["content"] for each in MEMORIES)
    return [each for each in MEMORIES if each in llm.requests[-1].text]


@pytest.fixture(autouse=True)
def cast(home):
    for id, (name, sheet) in enumerate([("aria", "$memory channel"), ("bram", "sings")], 1):
        home.write(f"entities/{id}-{name}.txt", sheet)
        home.write(f"entities/{id}.toml", f'bindings = ["channel 0"]\nmemories = {MEMORIES}')


async def test_by_their_words_and_only_with_the_directive(engine, llm):
    assert await recalled(engine, llm, "Aria, seen any dragons?") == MEMORIES[:1]
    assert await recalled(engine, llm, "Bram, seen any dragons?") == []


async def test_by_their_meaning(home, llm, real_model, monkeypatch):  # noqa: F811
    choose(home, await real_model(ENGLISH))
    async with home.running() as engine:
        await say(engine, "Evening")  # The model is loaded once there is something to index.
        await until(lambda: engine.mind.recall.meaning.model)
        assert await recalled(engine, llm, "Aria, do you like dogs?") == MEMORIES[1:2]

        # The model may be busy with a long history. Words do meanwhile.
        monkeypatch.setattr(engine.mind.recall.meaning, "embed", lambda _: asyncio.Event().wait())
        home.write("entities/2-bram.txt", "$memory channel")
        await engine.cast.follow_files()
        assert await recalled(engine, llm, "Bram, seen any dragons?") == MEMORIES[:1]
