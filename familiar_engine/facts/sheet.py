"""A sheet, compiled once and evaluated for each message."""

from collections.abc import Callable

from familiar_engine.facts.lines import Line
from familiar_engine.facts.outcome import Outcome
from familiar_engine.facts.permissions import Permissions
from familiar_engine.facts.problems import Problem
from familiar_engine.facts.situation import Situation


class Sheet:
    text: str
    lines: tuple[Line, ...]
    problems: tuple[Problem, ...]
    # With no message to go by, a conditional `$locked` holds and a conditional list does not.
    permissions: Permissions
    # Every entity that a fact may name.
    references: frozenset[int]
    reads_history: bool

    def evaluate(self, situation: Situation, *, trace: bool = False) -> Outcome:
        """Never raises."""
        raise NotImplementedError

    def permissions_in(self, situation: Situation) -> Permissions:
        """With those under `$if`. A condition that fails grants nothing and lifts nothing."""
        raise NotImplementedError

    def check(self, vet_model: Callable[[str], object]) -> list[Problem]:
        """The problems, and each `$model` for which `vet_model` raises ValueError."""
        raise NotImplementedError

    def refusal(self, fact: str) -> str | None:
        """Why a model may not add this: it is no plain fact, or would override a locked one."""
        raise NotImplementedError


def compile_sheet(text: str) -> Sheet:
    """Any text gives a sheet. What is wrong with it is in `problems`."""
    raise NotImplementedError
