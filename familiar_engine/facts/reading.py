"""Reads one line: its conditions and its lock, then its fact or directive."""

import re
from typing import Any, NamedTuple

from familiar_engine.facts.directives import DIRECTIVES, mistaken, remark_start
from familiar_engine.facts.expressions.compiler import Code, Compiler
from familiar_engine.facts.expressions.scope import OverspentError, Run, Scope
from familiar_engine.facts.expressions.syntax import parse_condition
from familiar_engine.facts.expressions.values import Value, truthy
from familiar_engine.facts.lines import Kind, Line
from familiar_engine.facts.macros import compile_template
from familiar_engine.facts.problems import FactError

MAX_CONDITIONS = 10

WORD = re.compile(r"\$([A-Za-z]\w*)\s*")
# After `$locked`, only a # with a space behind it starts a remark, as a fact may begin with one.
BARE_LOCK = re.compile(r"(?:#(?:\s.*)?)?", re.DOTALL)
_SPACE = re.compile(r"\s*")
_COLON = re.compile(r":?\s*")
_BEFORE_DIRECTIVE = re.compile(r":\s*(?=\$)")


class Rule(NamedTuple):
    """A line that can fire. With no directive, `value` is a fact's Template, or else None."""

    position: int
    test: Run | None
    directive: str
    value: Any


def read_line(text: str, compiler: Compiler) -> tuple[Line, Rule | None]:
    if text.startswith("$#"):
        return Line(compiler.line, text, Kind.COMMENT), None
    if not text.strip():
        return Line(compiler.line, text, Kind.BLANK), None
    return _Reader(text, compiler).read()


def _failing(error: FactError) -> Code:
    message, at = error.message, error.at

    def fail(scope: Scope) -> Value:
        raise FactError(message, at)

    return Code(fail)


class _Reader:
    def __init__(self, text: str, compiler: Compiler) -> None:
        self._written = text
        self._text = text.rstrip()
        self._compiler = compiler
        self._at = len(text) - len(text.lstrip())
        self._conditions: list[Code] = []
        self._is_locked = False
        self._is_broken = False

    def read(self) -> tuple[Line, Rule | None]:
        try:
            return self._body()
        except FactError as error:
            if not self._is_broken:
                self._report(error.located(self._at))
            return self._result(Kind.MISTYPED, self._text[self._at :], "", None)

    def _body(self) -> tuple[Line, Rule | None]:
        while word := WORD.match(self._text, self._at):
            name = word[1].lower()
            if name not in DIRECTIVES and name not in ("if", "locked"):
                self._vet(name)
                break
            self._at = word.end()
            if name == "if":
                self._condition()
                continue
            self._skip(_COLON)
            if name != "locked":
                return self._directive(name)
            if BARE_LOCK.fullmatch(self._text, self._at):
                return self._result(Kind.DIRECTIVE, "", name, True)
            self._is_locked = True
        if not (fact := self._text[self._at :]):
            raise FactError("a fact or a directive should follow the colon")
        template = compile_template(fact, self._compiler.at(self._at))
        return self._result(Kind.FACT, fact, "", template)

    def _vet(self, name: str) -> None:
        if advice := mistaken(name):
            raise FactError(advice)
        self._compiler.warn(f"${name[:40]} is not a directive, so the model sees it", self._at)

    def _directive(self, name: str) -> tuple[Line, Rule | None]:
        rest = self._text[self._at :]
        argument = rest[: remark_start(rest)].rstrip()
        try:
            value = DIRECTIVES[name](argument, self._compiler.at(self._at))
        except FactError as error:
            raise FactError(f"${name}: {error.message}", error.at) from None
        return self._result(Kind.DIRECTIVE, argument, name, value)

    def _condition(self) -> None:
        start = self._at
        try:
            if len(self._conditions) >= MAX_CONDITIONS:
                raise FactError(f"a line has at most {MAX_CONDITIONS} conditions")
            tree, length = parse_condition(self._text[start:])
        except FactError as error:
            self._break(FactError(error.message, start + (error.at or 0)))
            # Read on if a directive follows, so that a lock or a list is not lost.
            rest = _BEFORE_DIRECTIVE.search(self._text, start)
            is_last = not rest or len(self._conditions) > MAX_CONDITIONS
            self._at = rest.end() if rest and not is_last else len(self._text)
            return
        self._at += length
        self._skip(_SPACE)
        try:
            code = self._compiler.at(start).compile(tree)
        except FactError as error:
            self._break(error)
        else:
            self._foresee(code)
            self._conditions.append(code)

    def _foresee(self, code: Code) -> None:
        """Reports a condition that will fail whatever the message."""
        if code.is_fixed:
            try:
                code.run(self._compiler.workshop.scope)
            except OverspentError as error:
                self._compiler.warn(error.message, error.at or 0)
            except FactError as error:
                self._report(error)

    def _break(self, error: FactError) -> None:
        if not self._is_broken:
            self._report(error)
        self._is_broken = True
        self._conditions.append(_failing(error))

    def _report(self, error: FactError) -> None:
        self._compiler.workshop.problems.append(error.on_line(self._compiler.line))

    def _skip(self, pattern: re.Pattern[str]) -> None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()

    def _result(self, kind: Kind, body: str, name: str, value: object) -> tuple[Line, Rule | None]:
        number, is_conditional = self._compiler.line, bool(self._conditions)
        line = Line(
            number, self._written, kind, body, name, is_conditional, self._is_locked, self._at + 1
        )
        tests = [code for code in self._conditions if not (code.is_known and truthy(code.value))]
        if tests and tests[0].is_known:
            return line, None
        return line, Rule(number - 1, _all([code.run for code in tests]), name, value)


def _all(tests: list[Run]) -> Run | None:
    if len(tests) < 2:
        return tests[0] if tests else None
    return lambda scope: all(truthy(test(scope)) for test in tests)
