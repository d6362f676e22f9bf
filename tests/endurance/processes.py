"""Runs the real command in processes that start at once, being forked from a warm one."""

import asyncio
import multiprocessing
from contextlib import asynccontextmanager

from tests.waiting import until

_forking = multiprocessing.get_context("forkserver")
_forking.set_forkserver_preload(["tests.endurance.child"])


def _run(*arguments):
    from tests.endurance import child

    child.run(*arguments)


def output_of(home):
    return home.data.path / "output.txt"


@asynccontextmanager
async def started(world, home, *commands, forever=False):
    """Whatever is still running at the end of the block is killed with SIGKILL."""
    commands = [["--data", str(home.data.path), *map(str, each)] for each in commands]
    process = _forking.Process(
        target=_run, args=(world.discord.url, output_of(home), commands, forever)
    )
    await asyncio.to_thread(process.start)
    try:
        yield process
    finally:
        process.kill()
        await exit_code_of(process)


async def exit_code_of(process):
    await until(lambda: process.exitcode is not None)
    return process.exitcode


async def run_through(world, home, *commands):
    async with started(world, home, *commands) as process:
        assert await exit_code_of(process) == 0, output_of(home).read_text()[-2000:]
