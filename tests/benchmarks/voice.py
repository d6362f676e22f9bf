"""Times a Discord call of eight from outside: `python -m tests.benchmarks.voice`."""

import asyncio
import gc
import time
from collections import defaultdict
from contextlib import contextmanager
from itertools import cycle, pairwise

import psutil

from familiar_engine.config.folders import DataFolder
from familiar_engine.domain.speech import FRAME_S, SPEAKING_RATE
from tests.benchmarks.latency.rows import READY_AFTER_S
from tests.benchmarks.report import run
from tests.benchmarks.terminal import panel_in_terminal
from tests.home import Home
from tests.panel.call_night import call_night

REMARKS = ["My brother took the last boat.", "I left my hat on that boat and I want it back."]
QUESTION = "Wisp, is the north road open?"
REPLY = "That is a fair question, and the north road is closed tonight. Stay by the fire."
STORY = "The marsh was dark and the lamp was low that night. " * 20
WORD_S = 0.1


@contextmanager
def cpu_of(process, figures, name):
    process.cpu_percent()
    yield
    figures[f"CPU, % of a core: {name}"].append(process.cpu_percent())


async def take_turns(night, figures):
    arrivals = night.seats[0].arrivals
    for speaker in range(8):
        await night.say((speaker + 3) % 8, REMARKS[speaker % 2])
        await asyncio.sleep(0.4)
        frames, length_s = (
            len(arrivals),
            len(await night.clip(speaker, QUESTION)) / 2 / SPEAKING_RATE,
        )
        speech_ends = time.perf_counter() + length_s
        await night.ask(speaker, QUESTION, REPLY)
        figures["end of speech to first audio, ms"].append((arrivals[frames] - speech_ends) * 1000)


async def all_talk(night, speaker):
    await asyncio.sleep(speaker * 0.13)
    for _ in range(5):
        await night.say(speaker, REMARKS[1])
        await asyncio.sleep(0.3)


async def keep_busy(night, panel):
    for key in cycle("123456"):
        panel.type(key)
        if key in "14":
            await night.inn.tavern.say(night.inn.tomas, "Wisp, still there?")
        await asyncio.sleep(0.1)


async def time_frames(night, panel, figures):
    """A frame is late by however much its gap from the one before is over 20 ms."""
    arrivals = night.seats[0].arrivals
    first = len(arrivals)
    asking = asyncio.create_task(night.ask(0, QUESTION, STORY))
    while len(arrivals) == first:
        await asyncio.sleep(0.05)
    busy = asyncio.create_task(keep_busy(night, panel))
    with cpu_of(psutil.Process(panel.process.pid), figures, "speaking, with the panel busy"):
        await asking
    busy.cancel()
    frames = night.seats[0].frames_since(first)
    late_ms = [max(0, later - sooner - FRAME_S) * 1000 for sooner, later in pairwise(frames)]
    # If the voice fell behind, silent frames would fill in on time, and only the length would tell.
    spoken_frames = round(len(STORY.split()) * WORD_S / FRAME_S)
    figures["frames of silence added to the reply"] = [max(0, len(frames) - spoken_frames)]
    figures["lateness of a frame, ms"] = late_ms
    figures["lateness of the latest frame, ms"] = [max(late_ms)]
    figures["frames over 20 ms late"] = [sum(ms > 20 for ms in late_ms)]


async def measure(scratch):
    figures, home = defaultdict(list), Home(DataFolder(scratch), clock=None)
    async with (
        call_night(home, headcount=8) as night,
        panel_in_terminal(home, night.discord) as panel,
    ):
        for speaker in (0, 1):
            await asyncio.gather(*(night.clip(speaker, text) for text in (QUESTION, *REMARKS)))
        await panel.shows("something to Wisp")
        await night.discord.wait_until_ready()
        await panel.ms_from_keys_to("\x1b", "backdrop")
        await panel.ms_from_keys_to("5", "Last turn")
        await asyncio.sleep(READY_AFTER_S)
        await night.gather()
        gc.disable()  # A pause in this process would look like a late frame.
        process = psutil.Process(panel.process.pid)
        with cpu_of(process, figures, "eight taking turns"):
            await take_turns(night, figures)
        await asyncio.sleep(11)  # So that what follows is nobody's follow-up.
        with cpu_of(process, figures, "eight all talking at once"):
            await asyncio.gather(*(all_talk(night, speaker) for speaker in range(8)))
        await asyncio.sleep(2)
        await time_frames(night, panel, figures)
        figures["memory, MB"].append(process.memory_info().rss / 1e6)
    return figures


if __name__ == "__main__":
    run(measure, __doc__)
