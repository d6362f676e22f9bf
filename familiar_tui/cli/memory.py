"""`familiar memory`"""

import sys
from collections.abc import Coroutine
from typing import Any

import click

from familiar_tui.cli.common import Selection, selects_familiar


@click.group(short_help="List its memories, or bring them up to date.")
@selects_familiar
def memory(selection: Selection) -> None:
    """See what the familiar remembers, or bring that up to date."""


@memory.command("list")
@click.option("--about", metavar="NAME", help="A person or a topic.")
@click.option(
    "--as-of", metavar="DATE", help="What it believed then: 2025-06-03 18:00, or last Tuesday."
)
@selects_familiar
def list_(selection: Selection, about: str | None, as_of: str | None) -> None:
    """Print its memories, from every channel. This works while the familiar is running."""
    from familiar_tui.cli.work.memory_list import list_memories

    _run(list_memories(selection.data, selection.open(), about, as_of))


@memory.command()
@selects_familiar
def write(selection: Selection) -> None:
    """Run the memory writer now, on every turn that it has not read."""
    from familiar_tui.cli.work.memory import write_memories

    _run(write_memories(selection.data, selection.open()))


@memory.command(short_help="Make summaries, memories, the index or the files afresh.")
@click.argument(
    "name", type=click.Choice(["summaries", "writer", "index", "files"], case_sensitive=False)
)
@click.option("--imported", is_flag=True, help="Have the writer read imported chat logs too.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before the writer's model calls.")
@selects_familiar
def rebuild(selection: Selection, name: str, imported: bool, yes: bool) -> None:
    """Make the summaries, the writer's memories, the search index or the files afresh."""
    if imported and name != "writer":
        raise click.UsageError("--imported is for the writer only.")
    from familiar_tui.cli.work.memory import rebuild_projection

    _run(rebuild_projection(selection.data, selection.open(), name, imported=imported, ask=not yes))


def _run(work: Coroutine[Any, Any, bool]) -> None:
    from familiar_tui.cli.work.headless import run_until_stopped

    if not run_until_stopped(work):
        sys.exit(1)
