"""Times Familiar and Pipecat side by side, at the audio: `python -m tests.benchmarks.latency`."""

import argparse
import asyncio
import gc
import json
import os
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import psutil
from rich.console import Console
from rich.table import Table

from familiar_engine.providers.embedded.speech_catalog import SMART_TURN
from tests.benchmarks.latency.clips import clips_for
from tests.benchmarks.latency.conductor import Conductor
from tests.benchmarks.latency.figures import CPU, figures_of, targets_of
from tests.benchmarks.latency.history import MARK
from tests.benchmarks.latency.rows import DEFAULT_ROWS, ROWS, on_the_line
from tests.benchmarks.latency.script import SETS, TURNS, scenes
from tests.standins.loopback import refuse_other_hosts


def read_options():
    def some_of(known):
        def parse(text):
            if unknown := set(text.split(",")) - set(known):
                raise argparse.ArgumentTypeError(
                    f"{unknown.pop()} is not one of {', '.join(known)}"
                )
            return text.split(",")

        return {"type": parse, "metavar": ",".join(known)}

    parser = argparse.ArgumentParser("python -m tests.benchmarks.latency", description=__doc__)
    add = parser.add_argument
    add("--only", **some_of(ROWS), default=DEFAULT_ROWS, help="rows; by default the first four")
    add("--scenes", **some_of(TURNS), default=list(TURNS), help="an aside is a cough or a mm-hm")
    add("--turns", type=int, metavar="N", help="of each kind of scene; by default 12, 10 and 10")
    add("--set", choices=SETS, default=SETS[0], help="which lines are spoken")
    add("--trace", action="store_true", help="print each turn's timeline to standard error")
    add("--json", action="store_true")
    add("--history", type=int, default=100_000, metavar="N", help="turns to recall from")
    add(
        "--pipecat-python",
        default=os.environ.get("PIPECAT_PYTHON"),
        metavar="PATH",
        help="a Python that has Pipecat (PIPECAT_PYTHON); by default one is made in the cache",
    )
    return parser.parse_args()


def usage(pid):
    """CPU seconds and resident bytes of a process, with its children, living or not."""
    cpu_s = resident = 0
    for process in [parent := psutil.Process(pid), *parent.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            cpu_s += sum(process.cpu_times()[:4])
            resident += process.memory_info().rss
    return cpu_s, resident


async def measure(row, clips, options):
    turns, recalled = [], []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        async with on_the_line(row, Path(scratch).resolve(), options) as (room, providers, pid):
            conductor = Conductor(room, providers)
            for scene, (line, aside) in clips.items():
                turn = await conductor.play(scene, line, aside if providers else None)
                if options.trace:
                    print_trace(row, turn)
                if scene.kind == "warm-up":
                    began, (cpu_before_s, _) = time.perf_counter(), usage(pid)
                    psutil.cpu_percent()
                else:
                    turns.append(turn)
                    recalled += [MARK in providers.model.prompt] if providers else []
            cpu_s, resident = usage(pid)
            figures = figures_of(turns, bool(providers))
            figures[CPU] = 100 * (cpu_s - cpu_before_s) / (time.perf_counter() - began)
    figures["memory, MB"] = resident / 1e6
    if recalled and not row.startswith("pipecat"):
        figures["prompts with recalled turns"] = {"count": sum(recalled), "n": len(recalled)}
    figures["whole machine's CPU, % of a core"] = psutil.cpu_percent() * psutil.cpu_count()
    return figures, turns


def print_trace(row, turn):
    scene = turn.scene
    meter = "" if turn.meter_ms is None else f", meter {turn.meter_ms:.0f}"
    outcome = f"{turn.response_ms:.0f} ms{meter}" if turn.is_answered else "NOT ANSWERED"
    outcome += {None: "", True: ", finished", False: ", DID NOT FINISH"}[turn.finished]
    lines = [f"\n{row}, {scene.kind} {scene.number}, {scene.voice}: {outcome}"]
    lines += [f"{at_ms:7} {what}  {detail}" for at_ms, what, detail in turn.trace]
    print("\n".join(lines), file=sys.stderr)


def print_tables(results):
    def cell(figure):
        if isinstance(figure, dict) and "count" in figure:
            return f"{figure['count']} of {figure['n']}"
        if isinstance(figure, dict):
            return f"{figure['median']:.0f} / {figure['p95']:.0f} ({figure['n']})"
        return "" if figure is None else f"{figure:.{2 if figure < 5 else 0}f}"

    console, rows = Console(width=140), results["rows"]
    console.print(", ".join(f"{name}: {value}" for name, value in results["set_up"].items()))
    table = Table("median / p95 (n)", *rows, box=None)
    for name in dict.fromkeys(
        name for each in sorted(rows.values(), key=len)[::-1] for name in each
    ):
        table.add_row(name, *(cell(figures.get(name)) for figures in rows.values()))
    console.print(table)
    if results["targets"]:
        table = Table("row", "target", "", "must be", "", box=None)
        for each in results["targets"]:
            verdict = "met" if each["met"] else "MISSED"
            table.add_row(
                each["row"], each["target"], f"{each['value']:.2f}", each["must_be"], verdict
            )
        console.print("", table)


async def main(options):
    counts = {kind: options.turns or TURNS[kind] for kind in options.scenes}
    clips = await clips_for(scenes(options.set, counts))
    set_up = {
        "set": options.set,
        "history": options.history,
        "Smart Turn is downloaded": bool(SMART_TURN.path),
    }
    results = {"set_up": set_up, "rows": {}, "turns": {}}
    for row in options.only:
        print(f"Timing {row}", file=sys.stderr)
        gc.collect()
        gc.freeze()  # A long collection here would make the providers late.
        try:
            results["rows"][row], turns = await measure(row, clips, options)
        except Exception:  # The other rows took minutes, and are still worth having.
            traceback.print_exc()
        else:
            results["turns"][row] = [asdict(turn) for turn in turns]
    results["targets"] = targets_of(results["rows"])
    if options.json:
        print(json.dumps(results, indent=2))
    else:
        print_tables(results)
    return len(options.only) - len(results["rows"])


if __name__ == "__main__":
    sys.addaudithook(refuse_other_hosts)
    sys.exit(asyncio.run(main(read_options())))
