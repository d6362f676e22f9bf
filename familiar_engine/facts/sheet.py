"""A sheet, compiled once and evaluated for each message."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from familiar_engine.facts.directives import LISTS
from familiar_engine.facts.evaluation import Evaluation, Program
from familiar_engine.facts.expressions.compiler import Compiler, Workshop
from familiar_engine.facts.expressions.own_facts import KEY, OwnFacts
from familiar_engine.facts.expressions.values import truthy
from familiar_engine.facts.lines import Line
from familiar_engine.facts.outcome import Outcome
from familiar_engine.facts.permissions import People, Permissions
from familiar_engine.facts.problems import FactError, Problem
from familiar_engine.facts.reading import Rule, read_line
from familiar_engine.facts.situation import Situation

MAX_CHARACTERS = 200_000
MAX_LINES = 10_000

_LINE_END = re.compile(r"\r\n?|\n")
_OWNER_ONLY = Permissions(use=People(), locked=True)


class Sheet:
    text: str
    lines: tuple[Line, ...]
    problems: tuple[Problem, ...]
    # With no message to go by, a conditional `$locked` holds and a conditional list does not.
    permissions: Permissions
    # Every entity that a fact may name.
    references: frozenset[int]
    reads_history: bool

    def __init__(self, text: str) -> None:
        self.text = text
        self._excess = _excess(text)
        texts = [] if self._excess else _split(text)
        numbered = list(enumerate(texts, 1))
        workshop = Workshop(OwnFacts(it for it in numbered if not it[1].startswith("$#")))
        read = [read_line(line, Compiler(workshop, number)) for number, line in numbered]
        rules = [rule for _, rule in read if rule]

        self.lines = tuple(line for line, _ in read)
        self.references = frozenset(workshop.references)
        self.reads_history = workshop.reads_history
        self._program = Program(self.lines, rules)
        self._access = [rule for rule in rules if rule.directive in (*LISTS, "locked")]
        self._is_access_fixed = not any(rule.test for rule in self._access)
        self.problems = tuple(sorted({*workshop.problems, *_replaced_lists(self._access)}))
        self.permissions = _permissions(
            rule for rule in self._access if not rule.test or rule.directive == "locked"
        )
        if self._excess:
            self.problems, self.permissions = (self._excess,), _OWNER_ONLY

    def evaluate(self, situation: Situation, *, trace: bool = False) -> Outcome:
        """Never raises."""
        if self._excess:
            return Outcome(failure=self._excess, permissions=self.permissions)
        evaluation = Evaluation(self._program, situation)
        outcome = evaluation.outcome(self.permissions_in(situation))
        return replace(outcome, trace=evaluation.trace(self.problems)) if trace else outcome

    def permissions_in(self, situation: Situation) -> Permissions:
        """With those under `$if`. If such a condition fails, all but the owner are shut out."""
        if self._is_access_fixed:
            return self.permissions
        scope = self._program.scope(situation)
        try:
            return _permissions(it for it in self._access if not it.test or truthy(it.test(scope)))
        except FactError:
            return _OWNER_ONLY

    def check(self, vet_model: Callable[[str], object]) -> list[Problem]:
        """The problems, and each `$model` for which `vet_model` raises ValueError."""
        problems = list(self.problems)
        for line in self.lines:
            try:
                if line.directive == "model":
                    vet_model(line.body)
            except ValueError as error:
                problems.append(Problem(line.number, line.column, f"$model: {error}"))
        return sorted(problems)

    def refusal(self, fact: str) -> str | None:
        """Why a model may not add this: it is no plain fact, or would override a locked one."""
        fact = fact.removeprefix("\ufeff").strip()
        if len(fact.splitlines()) != 1:
            return "A fact is one line of text."
        if re.match(r"[\s\ufeff]*\$(?![0-9])", fact) or "{{" in fact:
            return "A fact is plain text, with no directive or macro."
        if (key := _key(fact)) and any(_key(line.body) == key for line in self._program.locked):
            return f"{key} is locked."
        if _excess(f"{self.text}\n{fact}"):
            return "The sheet is full."
        return None


@lru_cache(128)
def compile_sheet(text: str) -> Sheet:
    """Any text gives a sheet. What is wrong with it is in `problems`."""
    return Sheet(text)


def _split(text: str) -> list[str]:
    lines = _LINE_END.split(text.removeprefix("\ufeff"))
    return lines if lines[-1] else lines[:-1]


def _excess(text: str) -> Problem | None:
    lines = _split(text[: MAX_CHARACTERS + 1])
    if len(text) <= MAX_CHARACTERS and len(lines) <= MAX_LINES:
        return None
    limit = f"a sheet has at most {MAX_LINES:,} lines and {MAX_CHARACTERS:,} characters"
    return Problem(min(len(lines), MAX_LINES + 1), 1, limit)


def _key(fact: str) -> str | None:
    return found[1] if (found := KEY.match(fact)) else None


def _permissions(rules: Iterable[Rule]) -> Permissions:
    return Permissions(**{rule.directive: rule.value for rule in rules})


def _replaced_lists(rules: list[Rule]) -> Iterator[Problem]:
    for name in LISTS:
        lists = [rule.position + 1 for rule in rules if rule.directive == name and not rule.test]
        for earlier, later in pairwise(lists):
            advice = f"this replaces the ${name} on line {earlier}; to keep both, make one list"
            yield Problem(later, 1, advice, is_warning=True)
