"""A little of each trial in `python -m tests.endurance`."""

import sys
from random import Random

import pytest

from tests.endurance import audit, failures
from tests.endurance.world import HastyClock, a_world


async def test_failures_are_outlasted_and_leak_nothing(tmp_path):
    async with a_world(tmp_path / "data", HastyClock()) as world:
        await audit.under_audit(world, failures.QUICK)


@pytest.mark.skipif(sys.platform != "linux", reason="forks after importing native libraries")
async def test_a_few_kills_lose_nothing(tmp_path):
    from tests.endurance import cut_short, kills

    trials = [kills.during_chat, cut_short.a_settings_edit, cut_short.an_import]
    for trial in (*trials, cut_short.a_migration):
        async with a_world(tmp_path / trial.__name__ / "data", None) as world:
            await trial(world, Random(1), 1)
