"""Times recall and whole prompts on long histories: `python -m tests.benchmarks.memory`.

SIZES=10000,100000 in the environment picks the sizes. The embedding model is the default one, and
is still working through the older turns meanwhile, as it would be after an import.
"""

import asyncio
import json
import os
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from unittest.mock import patch

import psutil

from familiar_engine.config.folders import DataFolder
from familiar_engine.context.prompt import Prompter
from familiar_engine.domain.chat import Room
from familiar_engine.running import open_familiar, run_familiar
from tests.benchmarks.history import CHANNELS, DM, Chatter, build_history
from tests.benchmarks.report import run
from tests.home import Home
from tests.standins.openai import KEY, OpenAIStandIn

SIZES = [int(size) for size in os.environ.get("SIZES", "10000,100000,1000000").split(",")]
WARM_UP = 30
SETTINGS = """
providers.memory.projectors = ["files"]
modes.text_conversation_rp.think_first = false
"""


def ms_since(started):
    return (time.perf_counter() - started) * 1000


async def prepare(path, size):
    home = Home(DataFolder(path), clock=None)
    planted = await build_history(home, size) if size else []
    async with open_familiar(home.data, home.folder, "a benchmark") as engine:
        started, ended = time.perf_counter(), {}
        await engine.mind.recall.catch_up(
            lambda stage, *_: ended.update({stage: ms_since(started)})
        )
        assert not engine.mind.recall.trouble, engine.mind.recall.trouble
        await engine.mind.library.write()
    return planted, {
        f"catch_up, s until the end of {each}": ms / 1000 for each, ms in ended.items()
    }


async def time_finds(engine, planted, note):
    recall, chatter = engine.mind.recall, Chatter(seed=2)
    for name, place in [("an open channel", CHANNELS[0]), ("a DM", DM)]:
        audience = engine.audiences.of(Room(place.id))
        for number in range(100):
            query = chatter.message() + (f" {chatter.people.some(1)[0]}?" if number % 4 else "")
            started, cpu_s = time.perf_counter(), time.process_time()
            await recall.find(query, audience, 10)
            note(f"find in {name}, ms", ms_since(started))
            note(f"find in {name}, CPU ms without the model", (time.process_time() - cpu_s) * 1000)
    found = 0
    for each in planted:
        audience = engine.audiences.of(Room(each.place.id))
        found += any(it.text == each.text for it in await recall.find(each.query, audience, 10))
    note("planted turns found, %", 100 * found / len(planted))


async def time_prompts(engine, llm, note):
    chatter, build, built_ms = Chatter(seed=3), Prompter.prompt, []

    async def timed(*arguments, **options):
        started = time.perf_counter()
        prompt = await build(*arguments, **options)
        built_ms.append(ms_since(started))
        return prompt

    with patch.object(Prompter, "prompt", timed):
        for number in range(WARM_UP + 60):
            await asyncio.sleep(0.1)
            name, text, started = chatter.people.some(1)[0], chatter.message(), time.perf_counter()
            await engine.console.say(name, text, CHANNELS[0])
            await engine.inbox.wait_until_idle()
            if number >= WARM_UP:
                note("whole prompt, ms", built_ms[-1])
                sent_at = llm.requests[-1].received_at
                note("message to model request, ms", (sent_at - started) * 1000)


async def longest_waits(engine, work):
    """Of the event loop, and of the thread that writes the history, while `work` is done."""
    working, loop_ms, writer_ms = asyncio.ensure_future(work), [], []
    while not working.done():
        started = time.perf_counter()
        await asyncio.sleep(0.002)
        loop_ms.append(ms_since(started) - 2)
        started = time.perf_counter()
        await engine.history.connection.run(lambda: None)
        writer_ms.append(ms_since(started))
    await working
    return max(loop_ms), max(writer_ms)


async def remember(engine, llm, chatter):
    notes = [
        {"topic": chatter.words.some(1)[0], "text": chatter.message(), "turns": turn}
        for turn in range(1, 21)
    ]
    llm.side = lambda _: json.dumps({"session": chatter.message(), "memories": notes})
    for name in ("summaries", "writer"):
        await engine.mind.projectors.run_now(name)
    await engine.mind.library.write()


async def erase_one(engine, note):
    """The first planted message, and then until the index has been swept."""
    connection, row = engine.history.connection, {"turn_id": 1, "platform_id": "first"}
    [turn] = await engine.history.turns.by_ids([1])
    await connection.run(lambda: connection.db["platform_messages"].insert(row))
    started = time.perf_counter()
    await engine.mind.erasure.delete_messages(turn.place_id, ["first"])
    note("erasing one message, ms", ms_since(started))
    while await connection.run(lambda: connection.db["search_state"].count_where("remnants")):
        await asyncio.sleep(0.5)


async def time_running(path, planted):
    figures, home = defaultdict(list), Home(DataFolder(path), clock=None)

    def note(name, value):
        figures[name].append(value)

    async with OpenAIStandIn() as llm:
        home.add_secrets(OPENROUTER_API_KEY=KEY, OPENROUTER_API_BASE=llm.openrouter_base)
        home.write("character.toml", SETTINGS)
        started = time.perf_counter()
        async with run_familiar(home.data, home.folder, "a benchmark") as engine:
            note("start, ms", ms_since(started))
            await time_prompts(engine, llm, note)
            if planted:
                await time_finds(engine, planted, note)
                works = {
                    "embedding": asyncio.sleep(10),
                    "remembering": remember(engine, llm, Chatter(seed=4)),
                    "erasing": erase_one(engine, note),
                }
                for name, work in works.items():
                    loop_ms, writer_ms = await longest_waits(engine, work)
                    note(f"longest loop stall while {name}, ms", loop_ms)
                    note(f"longest wait to write while {name}, ms", writer_ms)
            processes = [psutil.Process(), *psutil.Process().children()]
            note(
                "memory with the model's process, MB",
                sum(each.memory_info().rss for each in processes) / 1e6,
            )
    note("history.db, MB", home.folder.history.stat().st_size / 1e6)
    return dict(figures)


def _run(job, *arguments):
    return asyncio.run(job(*arguments))


def in_a_process(job, *arguments):
    """So that no size's memory is counted for another."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_run, job, *arguments).result()


async def measure(scratch):
    figures = {}
    for size in [0, *SIZES]:
        planted, stages = in_a_process(prepare, scratch / str(size), size)
        own = in_a_process(time_running, scratch / str(size), planted)
        own |= {name: [seconds] for name, seconds in stages.items()}
        figures |= {f"{size:,}: {name}": samples for name, samples in own.items()}
    return figures


if __name__ == "__main__":
    run(measure, __doc__)
