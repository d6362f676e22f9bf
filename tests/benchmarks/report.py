"""Figures, printed as a table or as JSON."""

import argparse
import asyncio
import json
import statistics
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.table import Table

from tests.standins.loopback import refuse_other_hosts


def p95(samples):
    return sorted(samples)[round(0.95 * (len(samples) - 1))]


def summary(samples):
    return {"median": statistics.median(samples), "p95": p95(samples), "n": len(samples)}


def report(figures, as_json):
    """`figures` maps a name, which includes the unit, to its samples."""
    rows = {name: summary(samples) for name, samples in figures.items()}
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    table = Table("", "median", "p95", "n", box=None)
    for name, row in rows.items():
        table.add_row(name, f"{row['median']:.2f}", f"{row['p95']:.2f}", str(row["n"]))
    Console(width=110).print(table)


def run(measure, description):
    """A benchmark's command line. `measure` is given a scratch folder, and returns the figures."""
    sys.addaudithook(refuse_other_hosts)
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        report(asyncio.run(measure(Path(scratch).resolve())), options.json)
