"""The facts language. Nothing here does I/O. Import from this module, not from its parts.

    sheet = compile_sheet(text)   # never raises; cached; parses, so call it in a thread
    sheet.problems                # each with its line, column and message
    outcome = sheet.evaluate(Situation(name="Wren", author="Tomas", content="hello"))
    outcome.facts                 # what the model sees
    outcome.model, outcome.stream # one field for each directive; None where none fired
    outcome.failure               # a failed `$if`, which silences the entity
    outcome.decide(situation)     # whether it answers, and why

`evaluate(situation, trace=True)` adds what became of each line. Without a message there are
`sheet.permissions` (with `$locked`), `sheet.lines`, `sheet.references`, and `sheet.refusal(text)`
for a fact that a model wants to add.

`expand_macros` serves text that is no sheet, `roll` throws dice, and `highlight` marks up a line.
"""

from familiar_engine.facts.dice import DiceError, Roll, parse_dice, roll
from familiar_engine.facts.highlighting import Span, Style, highlight
from familiar_engine.facts.lines import Kind, Line
from familiar_engine.facts.macros import expand_macros
from familiar_engine.facts.outcome import (
    ROLES,
    SAFETY_CATEGORIES,
    Decision,
    Fate,
    Outcome,
    Step,
    Stream,
)
from familiar_engine.facts.permissions import People, Permissions
from familiar_engine.facts.problems import Problem
from familiar_engine.facts.sheet import Sheet, compile_sheet
from familiar_engine.facts.situation import MAX_HISTORY, Channel, Said, Server, Situation, Speaker
from familiar_engine.facts.window import Window, default_window

__all__ = [
    "MAX_HISTORY",
    "ROLES",
    "SAFETY_CATEGORIES",
    "Channel",
    "Decision",
    "DiceError",
    "Fate",
    "Kind",
    "Line",
    "Outcome",
    "People",
    "Permissions",
    "Problem",
    "Roll",
    "Said",
    "Server",
    "Sheet",
    "Situation",
    "Span",
    "Speaker",
    "Step",
    "Stream",
    "Style",
    "Window",
    "compile_sheet",
    "default_window",
    "expand_macros",
    "highlight",
    "parse_dice",
    "roll",
]
