"""Figures, printed as a table or as JSON."""

import argparse
import asyncio
import json
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from rich.console import Console
from rich.table import Table

from tests.standins.loopback import refuse_other_hosts


def p95(samples):
    return sorted(samples)[round(0.95 * (len(samples) - 1))]


def summary(samples):
    return {"median": statistics.median(samples), "p95": p95(samples), "n": len(samples)}


def report(figures, as_json):
    """`figures` maps a name, which includes the unit, or a column and a name, to its samples."""
    rows = defaultdict(dict)
    for key, samples in figures.items():
        column, name = key if isinstance(key, tuple) else ("", key)
        rows[name][column] = summary(samples)
    if as_json:
        print(json.dumps({name: row.get("", row) for name, row in rows.items()}, indent=2))
        return
    columns = dict.fromkeys(column for row in rows.values() for column in row)
    table = Table("", box=None)
    for column in columns:
        for heading in (f"{column} median".strip(), "p95", "n"):
            table.add_column(heading, justify="right")
    for name, row in rows.items():
        table.add_row(name, *(cell for column in columns for cell in _cells(row.get(column))))
    Console(width=130).print(table)


def _cells(figures):
    if not figures:
        return "", "", ""
    shown = (figures["median"], figures["p95"])
    return *(f"{each:,.0f}" if each >= 100 else f"{each:.3g}" for each in shown), str(figures["n"])


def run(measure, description):
    """A benchmark's command line. `measure` is given a scratch folder, and returns the figures."""
    sys.addaudithook(refuse_other_hosts)
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        report(asyncio.run(measure(Path(scratch).resolve())), options.json)
