"""One pass through a sheet, from top to bottom."""

from collections.abc import Sequence
from typing import Any

from familiar_engine.facts.directives import Safety
from familiar_engine.facts.expressions.keywords import Keywords, keyword_match
from familiar_engine.facts.expressions.scope import Scope
from familiar_engine.facts.expressions.values import truthy
from familiar_engine.facts.lines import Kind, Line
from familiar_engine.facts.macros import Template
from familiar_engine.facts.outcome import Fate, Outcome, Step
from familiar_engine.facts.permissions import Permissions
from familiar_engine.facts.problems import FactError, Problem
from familiar_engine.facts.reading import Rule
from familiar_engine.facts.situation import Situation


class Program:
    """A sheet's rules, arranged so that a fact with no condition or macro costs next to nothing."""

    def __init__(self, lines: Sequence[Line], rules: Sequence[Rule]) -> None:
        self.lines = lines
        self.always_shown: list[str | None] = [None] * len(lines)
        self.rules: list[Rule] = []
        self.templates: list[tuple[int, Template]] = []
        self.locked = [it for it in lines if it.is_locked and it.kind is Kind.FACT]
        self.keywords: Keywords = ()
        for rule in rules:
            if rule.directive == "keywords" and not rule.test:
                self.keywords = rule.value
            if not isinstance(rule.value, Template):
                self.rules.append(rule)
                continue
            if rule.value.slots:
                self.templates.append((rule.position, rule.value))
            if rule.test:
                self.rules.append(rule._replace(value=rule.value.start))
            else:
                self.always_shown[rule.position] = rule.value.start

    def scope(self, situation: Situation) -> Scope:
        scope = Scope(situation)
        scope.keywords = self.keywords
        return scope


class Evaluation:
    def __init__(self, program: Program, situation: Situation) -> None:
        self._program = program
        self._scope = program.scope(situation)
        # A place for each line, cut off where the pass stops.
        self._shown = program.always_shown.copy()
        self._values: dict[str, Any] = {}
        self._set_on: dict[str, int] = {}
        self._safety: dict[str, Any] = {}
        self._safety_set_on: dict[str, int] = {}
        self._fired: list[int] = []
        self._passed_over: dict[int, str] = {}
        self._failure: Problem | None = None

    def outcome(self, permissions: Permissions) -> Outcome:
        self._run_rules()
        if self._failure:
            return Outcome(failure=self._failure, permissions=permissions)
        scope, shown, get = self._scope, self._shown, self._values.get
        scope.model = get("model", scope.model)
        scope.context = window.expression if (window := get("context")) else scope.context
        reached = len(shown)
        for position, template in self._program.templates:
            if position < reached and shown[position] is not None:
                shown[position] = template.expand(scope)
        return Outcome(
            facts=tuple([fact for fact in shown if fact is not None]),
            locked_facts=tuple([it.body for it in self._program.locked if self._shows(it)]),
            references=tuple(dict.fromkeys(scope.references)),
            respond=get("respond"),
            retry_ms=get("retry"),
            stream=get("stream"),
            freeform=get("freeform", False),
            model=get("model"),
            context=window,
            strip=get("strip"),
            thinking=get("thinking"),
            collapse=get("collapse"),
            safety=self._safety,
            avatar=get("avatar"),
            memory=get("memory"),
            voice=get("voice"),
            permissions=permissions,
            set_on=self._set_on,
            keyword_match=self._hears_keyword(),
            errors=tuple(scope.errors),
        )

    def _run_rules(self) -> None:
        scope, shown = self._scope, self._shown
        for position, test, directive, value in self._program.rules:
            if test is not None:
                try:
                    result = test(scope)
                except FactError as error:
                    self._failure = error.on_line(position + 1)
                    del shown[position + 1 :]
                    return
                if result is False or not truthy(result):
                    continue
            if not directive:
                shown[position] = value
            elif self._applies(directive, value, position + 1) and directive == "retry":
                del shown[position + 1 :]
                return

    def _applies(self, directive: str, value: Any, number: int) -> bool:
        if directive == "retry" and self._scope.situation.retry_ms >= value:
            self._passed_over[number] = "it has waited that long already"
            return False
        if directive == "safety" and not self._sets_safety(value, number):
            return False
        if directive == "keywords":
            self._scope.keywords = value
        self._values[directive], self._set_on[directive] = value, number
        self._fired.append(number)
        return True

    def _sets_safety(self, safety: Safety, number: int) -> bool:
        try:
            if safety.when and not truthy(safety.when(self._scope)):
                return False
        except FactError as error:
            self._scope.errors.append(error.on_line(number))
            self._passed_over[number] = error.message
            return False
        for category in safety.categories:
            self._safety[category], self._safety_set_on[category] = safety.threshold, number
        return True

    def _hears_keyword(self) -> bool:
        try:
            return keyword_match(self._scope)
        except FactError as error:
            self._scope.errors.append(error.on_line(self._set_on.get("keywords", 1)))
            return False

    def _shows(self, line: Line) -> bool:
        return line.number <= len(self._shown) and self._shown[line.number - 1] is not None

    def trace(self, problems: Sequence[Problem]) -> tuple[Step, ...]:
        """What became of each line that is not blank, once `outcome` has run."""
        mistakes = {it.line: it.message for it in problems if not it.is_warning}
        fired = set(self._fired)
        return tuple(
            Step(line.number, line.text, *self._fate(line, fired, mistakes))
            for line in self._program.lines
            if line.kind is not Kind.BLANK
        )

    def _fate(self, line: Line, fired: set[int], mistakes: dict[int, str]) -> tuple[Fate, str]:
        number = line.number
        if line.kind is Kind.COMMENT:
            return Fate.COMMENT, ""
        if self._failure and number == self._failure.line:
            return Fate.FAILED, self._failure.message
        if line.kind is Kind.MISTYPED:
            return Fate.MISTYPED, mistakes.get(number, "")
        if number > len(self._shown):
            return Fate.NOT_REACHED, f"stopped at line {len(self._shown)}"
        if self._failure:
            return Fate.SKIPPED, f"line {self._failure.line} silences the whole sheet"
        if (fact := self._shown[number - 1]) is not None:
            return Fate.SHOWN, fact
        if number not in fired:
            return Fate.SKIPPED, self._passed_over.get(number, "its condition is false")
        last = self._set_on[line.directive]
        if number == last or number in self._safety_set_on.values():
            return Fate.APPLIED, ""
        return Fate.OVERRIDDEN, f"by line {last}"
