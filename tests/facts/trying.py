"""Sheets, tried on a message from Tomas to Wren."""

from datetime import datetime
from random import Random
from zoneinfo import ZoneInfo

from familiar_engine.facts import Situation, compile_sheet

EVENING = datetime(2026, 1, 30, 18, tzinfo=ZoneInfo("Europe/Oslo"))


def situation(**given):
    usual = {"name": "Wren", "author": "Tomas", "content": "hello", "now": EVENING}
    return Situation(**usual | {"random": Random(1)} | given)


def tried(*lines, **given):
    return compile_sheet("\n".join(lines)).evaluate(situation(**given), trace=True)


def shown(*lines, **given):
    outcome = tried(*lines, **given)
    assert outcome.failure is None
    return "\n".join(outcome.facts)


def problems(*lines):
    return compile_sheet("\n".join(lines)).problems
