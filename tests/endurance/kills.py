"""SIGKILL at a random moment of a chat or a call on Discord."""

import asyncio
import signal
from collections import Counter
from contextlib import asynccontextmanager

from familiar_engine.domain.speech import SPEAKING_RATE
from familiar_engine.domain.tasks import Tasks
from tests.endurance.processes import exit_code_of, output_of, started
from tests.endurance.world import check_sound
from tests.waiting import until

_CONNECTED = "Discord: connected"
_TURNS = "SELECT id, text FROM turns"


async def during_chat(world, random, kills):
    home, asked = world.home, []

    async def chatter():
        while True:
            asked.append(tag := world.next_tag())
            who = random.choice([world.inn.ingrid, world.inn.tomas])
            await world.inn.tavern.say(who, f"Wisp, {tag}")
            await asyncio.sleep(random.uniform(0.02, 0.15))

    async with connected(world):
        await world.is_answered()
    for _ in range(kills):
        asked.append(await world.ask())  # While it is down.
        await _kill_amid(world, chatter, random.uniform(0, 1.5))

    async with connected(world) as process:
        await world.is_answered()
        process.terminate()
        assert await exit_code_of(process) == 0, "SIGTERM did not stop it cleanly"
    stored = Counter(text for _, text in home.rows(_TURNS))
    assert all(stored[f"Wisp, {tag}"] == 1 for tag in asked), "A message was lost or doubled"
    assert max(Counter(world.answers()).values()) == 1, "A message was answered twice"
    assert "Traceback" not in output_of(home).read_text()
    return {"messages": len(asked), "answers": len(world.answers())}


async def during_a_call(world, random, kills):
    hall, home = world.inn.hall, world.home
    clip = await world.phrasebook.clip("Is the north road open?", SPEAKING_RATE)
    seat = await hall.join(world.inn.ingrid)
    with home.folder.subscriptions.open("a") as file:
        file.write(f'[[subscription]]\nchannel_id = {hall.id}\nkind = "voice"\n')
        file.write(f"guild_id = {hall.server.id}\n")

    async def talk():
        while True:
            await seat.speak(clip)
            await asyncio.sleep(random.uniform(0.5, 1.2))

    for _ in range(kills):
        await _kill_amid(world, talk, random.uniform(0, 7), hall.wait_for_bot)
        hall.unseat_bot()
    ((turns,),) = home.rows("SELECT count(*) FROM turns WHERE thread = 'call'")
    twice = home.rows("SELECT 1 FROM answers GROUP BY answered_id HAVING count(*) > 1")
    assert not twice, "A turn was answered twice"
    return {"spoken turns": turns}


async def _kill_amid(world, activity, delay_s, ready=None):
    home, tasks = world.home, Tasks()
    async with started(world, home, ["run"]) as process:
        await (ready or world.discord.wait_until_ready)()
        tasks.start(activity(), "The activity")
        await asyncio.sleep(delay_s)
        stored = set(home.rows(_TURNS))
    await tasks.cancel()
    assert process.exitcode == -signal.SIGKILL, output_of(home).read_text()[-2000:]
    await until(lambda: not world.discord.gateway.ready)
    await check_sound(home)
    assert stored <= set(home.rows(_TURNS)), "A stored turn was lost"


@asynccontextmanager
async def connected(world):
    output = output_of(world.home)
    output.touch()
    before = output.read_text().count(_CONNECTED)
    async with started(world, world.home, ["run"]) as process:
        await until(lambda: output.read_text().count(_CONNECTED) > before)
        yield process
    await until(lambda: not world.discord.gateway.ready)
