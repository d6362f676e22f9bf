"""Imports and exports cards and lorebooks. None of this starts the engine, so it is quick."""

import signal
import sys
from pathlib import Path
from typing import cast

import click

from familiar_engine.cards.export import export_card
from familiar_engine.cards.importing import create_from, free_id, home_for, outcome_of
from familiar_engine.cards.parcel import Format, Parcel, open_parcel
from familiar_engine.cards.plan import Plan
from familiar_engine.config.files import new_file
from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.config.identity import Identity
from familiar_engine.config.lock import hold
from familiar_engine.config.secrets import Secrets
from familiar_engine.config.signatures import sign_file
from familiar_engine.domain.text import printable
from familiar_tui.cli.common import Selection, notice, result
from familiar_tui.cli.work.headless import if_in_use

_COLOURS = {"+ ": "green", "- ": "red", "~ ": "yellow"}


def new_from_card(selection: Selection, new_id: str, path: Path, name: str) -> FamiliarFolder:
    parcel = _open(path)
    if parcel.card and name.strip():
        parcel.card["name"] = " ".join(name.split())
    plan = create_from(selection.data, new_id, parcel)
    notice(f"{outcome_of(plan)}\n")
    return plan.folder


def bring_in_card(selection: Selection, path: Path, *, yes: bool, force: bool) -> None:
    data, named, parcel = selection.data, selection.named, _open(path)
    if not (folder := home_for(data, parcel, named)):
        plan = create_from(data, named.strip() if named else free_id(data, parcel.name), parcel)
        result(outcome_of(plan))
        notice(f"\nTo meet it, run: familiar --familiar {plan.folder.id}")
        return
    with if_in_use("In the panel, press ctrl+o and then c."), hold(folder, "`familiar import`"):
        plan = Plan(folder, parcel, force=force)
        show_and_ask(plan.difference, folder.id, yes=yes)
        plan.carry_out()
    result(outcome_of(plan))


def write_out_card(selection: Selection, path: Path, *, overwrite: bool) -> None:
    folder, secrets = selection.open(), Secrets(selection.data.env_file)
    identity = Identity(folder.path)
    with new_file(path, overwrite=overwrite) as out:
        account = export_card(folder, out, cast(Format, path.suffix[1:].lower()), secrets.redact)
    account.notes.append(sign_file(identity, path))
    result(f"Exported {folder.read_name()} to {path}, as a V3 card.\n\n{account}")


def _open(path: Path) -> Parcel:
    # So that a stop from outside is undone as Ctrl-C is.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return open_parcel(path)


def show_and_ask(difference: list[str], familiar_id: str, *, yes: bool) -> None:
    """A script is not asked, since what is replaced is kept."""
    for line in difference:
        click.secho(printable(line), fg=_COLOURS.get(line[:2]))
    if difference and not yes and sys.stdin.isatty():
        question = f"Replace this in {familiar_id}? Its history and memories stay."
        click.confirm(question, abort=True, err=True)
