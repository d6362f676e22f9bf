"""Times a 5,000-entry lorebook, and a 200 MB CHARX: `python -m tests.benchmarks.lore`.

Entries have about 60 made-up words and three keys. One in ten has a phrase for a key, one in twenty
a Japanese word, and one in fifty a regular expression. Each names two others, so recursion fills
the budget at every turn, and each message names one or two.
"""

import json
import time
import zipfile
from random import Random

from familiar_engine.config.folders import DataFolder
from familiar_engine.memory.lore.firing import Lore
from tests.benchmarks.report import run
from tests.cards.samples import card, picture
from tests.conftest import PLAIN
from tests.home import Home, say
from tests.standins.openai import KEY, OpenAIStandIn

ENTRIES = 5000
TURNS = 200
RUNS = 5
CHANCE = Random(8)


def word(syllables):
    return "".join(
        CHANCE.choice("bdfgklmnprstv") + CHANCE.choice("aeiou") for _ in range(syllables)
    )


FILLER = [word(2) for _ in range(2000)]
NAMES = [word(4) for _ in range(ENTRIES)]


def prose(length, names):
    words = CHANCE.choices(FILLER, k=length) + CHANCE.sample(NAMES, names)
    return " ".join(CHANCE.sample(words, len(words)))


def world_info():
    def keys(number):
        kanji = "".join(chr(CHANCE.randrange(0x4E00, 0x5E00)) for _ in range(2))
        special = {0: f"house of {word(3)}", 10: f"house of {word(3)}", 1: kanji}
        third = f"/\\b{word(4)}s?\\b/i" if number % 50 == 2 else special.get(number % 20, word(5))
        return [NAMES[number], word(5), third]

    usual = {"keysecondary": [], "selective": True, "probability": 100, "useProbability": True}
    entries = [
        usual | {"uid": n, "key": keys(n), "comment": NAMES[n], "content": prose(60, 2), "order": n}
        for n in range(ENTRIES)
    ]
    return {"entries": dict(enumerate(entries))}


def write_large_charx(path):
    icon = {"type": "icon", "name": "main", "uri": "embeded://main.png", "ext": "png"}
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("card.json", json.dumps(card(assets=[icon])))
        archive.writestr("main.png", picture(size=(1024, 1536)))
        for number in range(200):
            archive.writestr(f"assets/{number}.png", CHANCE.randbytes(1_000_000))


async def seconds_for(home, *command):
    started = time.perf_counter()
    outcome = await home.shell(*command)
    assert outcome.code == 0, outcome.err
    return time.perf_counter() - started


async def time_turns(home, figures):
    async with OpenAIStandIn() as llm:
        home.add_secrets(OPENROUTER_API_KEY=KEY, OPENROUTER_API_BASE=llm.openrouter_base)
        home.write("character.toml", f'{PLAIN}providers.memory.projectors = ["files"]')
        started = time.perf_counter()
        async with home.running() as engine:
            figures["start-up with the book, s"] = [time.perf_counter() - started]
            assert len((await engine.files.lore()).entries) == ENTRIES
            figures["until its lore can fire, s"] = [time.perf_counter() - started]
            await time_prompts(engine, figures)


async def time_prompts(engine, figures):
    """Each turn's prompt is built with the book and without, in either order by turns."""
    prompter, files = engine.prompter, engine.files
    build, lores = prompter.prompt, {True: await files.lore(), False: Lore([])}
    added_ms, added_cpu_ms, sent = [], [], []

    async def twice(*arguments, **options):
        took, prompts = {}, {}
        for has_book in (True, False) if len(sent) % 2 else (False, True):
            files._lore = lores[has_book]
            wall, cpu = time.perf_counter(), time.process_time()
            prompts[has_book] = await build(*arguments, **options)
            took[has_book] = time.perf_counter() - wall, time.process_time() - cpu
        added_ms.append((took[True][0] - took[False][0]) * 1000)
        added_cpu_ms.append((took[True][1] - took[False][1]) * 1000)
        sent.append(sum(len(each.sent) for each in prompts[True].layers if "Lore" in each.name))
        return prompts[True]

    prompter.prompt = twice
    for _ in range(TURNS):
        await say(engine, prose(25, CHANCE.randint(1, 2)))
    figures["added to a turn, ms"] = added_ms
    figures["added to a turn, ms of CPU"] = added_cpu_ms
    figures["entries sent in a turn"] = sent


async def measure(scratch):
    book, large = scratch / "book.json", scratch / "large.charx"
    book.write_text(json.dumps(world_info(), indent=4))
    write_large_charx(large)
    homes = [Home(DataFolder(scratch / str(number)), clock=None) for number in range(RUNS)]
    figures = {
        "`familiar import` of the book, s": [await seconds_for(h, "import", book) for h in homes],
        "`familiar new --card` of 200 MB, s": [
            await seconds_for(home, "new", "large", "--card", large) for home in homes[1:4]
        ],
    }
    await time_turns(homes[0], figures)
    return figures


if __name__ == "__main__":
    run(measure, __doc__)
