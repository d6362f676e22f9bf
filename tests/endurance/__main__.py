"""Kills it, fails everything around it, and soaks it. Exits with 1 if anything gives."""

import argparse
import asyncio
import json
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path
from random import Random

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tests.endurance import audit, cut_short, failures, kills, limits, ruin, soak
from tests.endurance.world import HastyClock, a_world
from tests.standins.clock import ManualClock
from tests.standins.loopback import refuse_other_hosts

_LONGEST_TRIAL_S = 3600
# The engine remembers its last 2,000 messages, so the first reading must come after those.
_FEWEST = {soak.of_messages: 12_500}


async def _failing(world, random, count):
    return await audit.under_audit(world, random.sample(failures.QUICK + failures.SLOW, count))


# Each has how many times it is tried, and the clock that it runs on.
TRIALS = {
    "kills during chat": (kills.during_chat, 50, None),
    "kills during a call": (kills.during_a_call, 25, None),
    "kills during a settings edit": (cut_short.a_settings_edit, 25, None),
    "kills during an import": (cut_short.an_import, 25, None),
    "kills during a memory pass": (cut_short.a_memory_pass, 25, None),
    "kills during a migration": (cut_short.a_migration, 25, None),
    "kills during a restore": (cut_short.a_restore, 25, None),
    "failures under audit": (_failing, len(failures.QUICK + failures.SLOW), HastyClock),
    "failures of the whole disk": (ruin.no_file_can_grow, 1, None),
    "failures by corruption": (ruin.the_database_is_corrupt, 1, None),
    "inputs just past a limit": (limits.just_past, limits.COUNT, None),
    "soak of messages": (soak.of_messages, 100_000, ManualClock),
    "soak of voice turns": (soak.of_voice_turns, 500, ManualClock),
    "soak of switches": (soak.of_switches, 50, ManualClock),
}


async def _try(trial, times, new_clock, seed, scratch):
    clock = new_clock and new_clock()
    discord_clock = clock if new_clock is ManualClock else None
    async with asyncio.timeout(_LONGEST_TRIAL_S):
        async with a_world(scratch / "data", clock, discord_clock) as world:
            return await trial(world, Random(seed), times)


def _row(name, share, seed):
    trial, times, new_clock = TRIALS[name]
    if name.startswith(("kills", "soak")):
        times = max(round(times * share), _FEWEST.get(trial, 1))
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            outcome = {"figures": asyncio.run(_try(trial, times, new_clock, seed, Path(scratch)))}
        except Exception as error:
            traceback.print_exc()
            outcome = {"fault": f"{type(error).__name__}: {error}"}
    return {"times": times, "seconds": round(time.perf_counter() - began), **outcome}


def main():
    parser = argparse.ArgumentParser("python -m tests.endurance", description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="words in the names of trials to run")
    parser.add_argument(
        "--share", type=float, default=1, help="0.1 is a tenth of each kill and soak"
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if not (names := [name for name in TRIALS if options.only in name]):
        parser.error(f"the trials are: {', '.join(TRIALS)}")
    sys.addaudithook(refuse_other_hosts)
    for name in [name for name in os.environ if "_API_" in name or name.startswith("DISCORD")]:
        del os.environ[name]
    rows = {}
    for name in names:
        print(f"{name}…", file=sys.stderr)
        rows[name] = _row(name, options.share, options.seed)
    if options.json:
        print(json.dumps(rows, indent=2))
    else:
        table = Table("", "times", "seconds", "outcome", box=None)
        for name, row in rows.items():
            figures = (f"{what} {value}" for what, value in row.get("figures", {}).items())
            outcome = row.get("fault") or "; ".join(["held", *figures])
            table.add_row(name, f"{row['times']:,}", str(row["seconds"]), Text(outcome))
        Console(width=120).print(table)
    sys.exit(any("fault" in row for row in rows.values()))


if __name__ == "__main__":
    main()
