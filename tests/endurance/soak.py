"""A month's worth of one thing, measured once it has warmed up and again at the end."""

import asyncio
import gc
import threading

import psutil

from tests.standins.discord import Message
from tests.voice.room import INGRID, Room
from tests.waiting import until

_MONTH_S = 30 * 24 * 3600
_BATCH = 100
_WORDS = ["ferry", "storm", "road", "lamp", "boat", "harbour", "bread", "wolf", "tower", "salt"]
# What each may gain between the two readings and still count as flat.
_SLACK = {"MB": 40, "objects": 20_000, "tasks": 5, "threads": 6, "files and sockets": 8}
_MOST_LOG_MB = 8.1


async def of_messages(world, random, total):
    """Twenty people in four channels. One message in a hundred is addressed to it."""
    total -= total % _BATCH
    inn, clock = world.inn, world.home.clock
    people = [world.discord.add_user(f"guest{number}") for number in range(20)]
    channels = [inn.tavern, *(inn.server.add_channel(f"room{number}") for number in range(3))]
    for channel in channels[1:]:
        world.home.subscribe(channel)

    async def talk():
        # Weighing whether to join in takes a model call for every three messages.
        tier = "average" if random.random() < 0.03 else "never"
        if tier != engine.settings.interjection:
            await engine.change_settings({"interjection": tier})
        channel = random.choice(channels)
        clock.advance(_MONTH_S * _BATCH / 100_000)
        for _ in range(_BATCH - 1):
            words = " ".join(random.choices(_WORDS, k=10))
            channel.post(Message(channel, random.choice(people), words))
        tag = await world.ask(channel)
        await until(lambda: tag in world.answers(channel))

    async with world.home.running() as engine:
        figures = await _measured(world, talk, total // _BATCH)
    assert world.home.rows("SELECT count(*) FROM turns WHERE speaker IS NOT NULL") == [(total,)]
    return figures


async def of_voice_turns(world, random, total):
    """A new call begins every fifty turns."""
    async with world.home.running() as engine:
        room, turns = None, 0

        async def speak():
            nonlocal room, turns
            if turns % 50 == 0:
                await engine.calls.end()
                await engine.calls.begin(room := Room(engine, world.phrasebook, [INGRID]))
            turns += 1
            await room.say(INGRID, "Is the north road open?")
            await room.listen_to(1)
            await room.listen_to_the_end()
            room.frames.clear()

        figures = await _measured(world, speak, total)
    assert world.home.rows("SELECT count(*) FROM turns WHERE state = 'answered'") == [(total,)]
    return figures


async def of_switches(world, random, total):
    """In the panel, between two familiars that each connect to Discord."""
    ids = ["wisp", world.home.data.create("moth").id]
    async with world.home.panel() as operator:

        async def switch():
            ids.reverse()
            operator.app.open_familiar(ids[0])
            await until(lambda: operator.engine and operator.engine.files.folder.id == ids[0])
            await operator.sees_panel()
            await until(lambda: operator.engine.discord.status.link == "connected")

        return await _measured(world, switch, total)


async def _measured(world, step, steps):
    for done in range(1, steps + 1):
        await step()
        _forget_what_stand_ins_keep(world)
        if done == max(steps // 5, 1):
            before = _reading(world)
    after = _reading(world)
    figures = {name: f"{before[name]:,.0f} → {after[name]:,.0f}" for name in after}
    grown = [name for name, slack in _SLACK.items() if after[name] - before[name] > slack]
    assert not grown and after["log MB"] < _MOST_LOG_MB, f"Not flat: {grown} in {figures}"
    return figures


def _reading(world):
    gc.unfreeze()
    gc.collect()
    process = psutil.Process()
    logs = world.home.folder.log.parent.iterdir()
    return {
        "MB": process.memory_info().rss / 2**20,
        "objects": len(gc.get_objects()),
        "tasks": len(asyncio.all_tasks()),
        "threads": threading.active_count(),
        "files and sockets": process.num_fds(),
        "log MB": sum(path.stat().st_size for path in logs) / 2**20,
    }


def _forget_what_stand_ins_keep(world):
    llm, speech = world.llm, (world.deepgram, world.cartesia)
    kept = [llm.requests, llm.side_requests, llm.paths, world.cartesia.texts]
    kept += [world.deepgram.controls, *(each.requests for each in speech)]
    for channel in world.discord.channels.values():
        kept += [channel.messages, channel.sent]
    for each in kept:
        each.clear()
    world.discord.gateway.forget_events()
