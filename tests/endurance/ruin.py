"""What the disk can do to a real process."""

import asyncio
import os
import signal

import psutil

from tests.endurance.kills import connected
from tests.endurance.processes import exit_code_of, output_of, run_through, started
from tests.endurance.world import check_sound


async def no_file_can_grow(world, random, times):
    """Linux's limit on a file's size refuses every write, the log's too."""
    unlimited = psutil.RLIM_INFINITY
    async with connected(world) as process:
        limit = psutil.Process(process.pid).rlimit
        await world.is_answered()
        limit(psutil.RLIMIT_FSIZE, (0, unlimited))
        tags = [await world.ask() for _ in range(3)]
        await asyncio.sleep(2)
        assert not world.state_of(tags[0])
        limit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
        await world.is_answered(tags[-1])
        assert all(map(world.state_of, tags)), "A message was lost"

        limit(psutil.RLIMIT_FSIZE, (0, unlimited))
        unstored = await world.ask()
        await asyncio.sleep(1)
        process.terminate()
        await exit_code_of(process)
    await check_sound(world.home)
    async with connected(world):
        await world.is_answered(unstored)
    return {}


async def the_database_is_corrupt(world, random, times):
    home, backup = world.home, world.home.data.path.with_name("backup.zip")
    async with connected(world) as process:
        await world.is_answered(tag := await world.ask())
        await run_through(world, home, ["backup", backup])
        os.kill(process.pid, signal.SIGINT)
        assert await exit_code_of(process) == 0, "Ctrl-C did not stop it cleanly"
    home.folder.history.write_bytes(random.randbytes(50_000))
    for refused in (["run"], ["backup", backup, "--force"], ["restore", backup, "--yes"]):
        async with started(world, home, refused) as process:
            assert await exit_code_of(process) == 1
    assert all(advice in output_of(home).read_text() for advice in ("restore", "--without-"))
    await run_through(world, home, ["restore", backup, "--yes", "--without-erasures"])
    async with connected(world):
        await world.is_answered(tag)
        await world.is_answered()
    return {}
