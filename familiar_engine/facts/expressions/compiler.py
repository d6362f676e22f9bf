"""From an expression's tree to closures. What no message can change is worked out here, once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from familiar_engine.facts.dice import DiceError, parse_dice
from familiar_engine.facts.expressions import shortcuts
from familiar_engine.facts.expressions.members import METHOD_NAMES, call_method, property_of, size
from familiar_engine.facts.expressions.names import (
    CONSTANTS,
    FUNCTIONS,
    PURE_FUNCTIONS,
    RECORDS,
    VARIABLES,
)
from familiar_engine.facts.expressions.operators import BINARY, SETTLES, UNARY
from familiar_engine.facts.expressions.own_facts import OwnFacts
from familiar_engine.facts.expressions.patterns import literal_pattern
from familiar_engine.facts.expressions.scope import Run, Scope
from familiar_engine.facts.expressions.syntax import (
    Node,
    lost_backslash,
    parse_expression,
    unquoted,
)
from familiar_engine.facts.expressions.text_methods import as_pattern
from familiar_engine.facts.expressions.values import Value, is_missing, paired, to_number, truthy
from familiar_engine.facts.problems import FactError, Problem, suggestion

MAX_DEPTH = 100

_MOST_SUGGESTIONS = 100
_OFF_LIMITS = frozenset({"constructor", "prototype", "matchAll"})


class Code(NamedTuple):
    run: Run
    # It reads nothing of the situation. If `is_known`, it has been run and gave `value`.
    is_fixed: bool = False
    is_known: bool = False
    value: Value = None


def known(value: Value) -> Code:
    return Code(lambda scope: value, True, True, value)


@dataclass
class Workshop:
    """What the expressions of one sheet share while they are compiled."""

    own: OwnFacts = field(default_factory=OwnFacts)
    scope: Scope = field(default_factory=Scope.without_message)
    problems: list[Problem] = field(default_factory=list)
    references: set[int] = field(default_factory=set)
    reads_history: bool = False

    def suggestion(self, word: str, known: Iterable[str]) -> str:
        # Looking for one is slow, and no one reads that far.
        return suggestion(word, known) if len(self.problems) < _MOST_SUGGESTIONS else ""


@dataclass(frozen=True, slots=True)
class Compiler:
    """For text that starts `offset` characters into a line."""

    workshop: Workshop
    line: int = 1
    offset: int = 0
    variables: Mapping[str, Run] = field(default_factory=lambda: VARIABLES)

    def at(self, offset: int) -> "Compiler":
        return replace(self, offset=offset)

    def warn(self, message: str, at: int = 0) -> None:
        problem = Problem(self.line, self.offset + at + 1, message, is_warning=True)
        self.workshop.problems.append(problem)

    def expression(self, text: str) -> Code:
        try:
            self.workshop.scope.spend(20 * len(text))
            tree = parse_expression(text)
        except FactError as error:
            raise FactError(error.message, self.offset + (error.at or 0)) from None
        return self.compile(tree)

    def compile(self, node: Node, depth: int = 0) -> Code:
        try:
            if depth > MAX_DEPTH:
                raise FactError(f"an expression nests at most {MAX_DEPTH} deep")
            return self._leaf(node) or self._branch(node, depth + 1)
        except FactError as error:
            raise error.located(self.offset + node.at) from None

    def _leaf(self, node: Node) -> Code | None:
        match node.kind:
            case "number":
                return known(to_number(node.text))
            case "string":
                if letter := lost_backslash(node.text):
                    self.warn(
                        f"\\{letter} is just {letter}; in a pattern, write \\\\{letter}", node.at
                    )
                return known(paired(unquoted(node.text)))
            case "pattern":
                return known(literal_pattern(self.workshop.scope, node.text))
        name = _dotted(node)
        if name in self.variables:
            return Code(self.variables[name])
        if name in CONSTANTS:
            return known(CONSTANTS[name])
        if name == "self":
            return known(self.workshop.own.values)
        if name in FUNCTIONS or name == "has_fact":
            raise FactError(f"{name} is a function; write {name}()")
        if node.kind in ("name", "new") or name.startswith(("Math.", "Date.")):
            near = self.workshop.suggestion(name, [*self.variables, *CONSTANTS, *FUNCTIONS, "self"])
            raise FactError(f"{name} is not known{near or '; text needs quotes around it'}")
        return None

    def _branch(self, node: Node, depth: int) -> Code:
        if node.kind == "call":
            return self._call(node, depth)
        parts = [self.compile(part, depth) for part in node.parts]
        match node.kind:
            case "logic":
                return self._logic(SETTLES[node.text], *parts)
            case "choice":
                return self._choice(*parts)
            case "array":
                return self._apply(lambda scope, *items: items, parts, node)
            case "unary":
                unary = UNARY[node.text]
                return self._apply(lambda scope, value: unary(value), parts, node)
            case "binary":
                binary = BINARY[node.text]
                return self._apply(lambda scope, left, right: binary(left, right), parts, node)
            case "index":
                return self._apply(property_of, parts, node)
        self._vet_member(node)
        if (owner := node.parts[0].text) in RECORDS and node.parts[0].kind == "name":
            near = self.workshop.suggestion(_dotted(node), self.variables)
            self.warn(f"{owner} has no {node.text}{near}", node.at)
        return self._apply(property_of, [*parts, known(node.text)], node)

    def _vet_member(self, member: Node) -> None:
        is_special = member.text in _OFF_LIMITS or member.text.startswith("__")
        if is_special and member.text not in self.workshop.own.values:
            raise FactError(f"{member.text} is not available", self.offset + member.at)

    def _logic(self, settles: Callable[[Value], bool], left: Code, right: Code) -> Code:
        if left.is_known:
            return left if settles(left.value) else right
        first, second = left.run, right.run
        return Code(lambda scope: value if settles(value := first(scope)) else second(scope))

    def _choice(self, test: Code, yes: Code, no: Code) -> Code:
        if test.is_known:
            return yes if truthy(test.value) else no
        return Code(lambda scope: (yes if truthy(test.run(scope)) else no).run(scope))

    def _call(self, node: Node, depth: int) -> Code:
        callee, *rest = node.parts
        name = _dotted(callee)
        if name in FUNCTIONS or name == "has_fact":
            return self._function(name, [self.compile(part, depth) for part in rest], callee)
        if callee.kind not in ("member", "maybe") or name.startswith(("Math.", "Date.")):
            near = self.workshop.suggestion(name, [*FUNCTIONS, "has_fact"])
            raise FactError(f"{name or 'this'} is not a function{near}", self.offset + callee.at)
        return self._method(callee, [self.compile(it, depth) for it in (*callee.parts, *rest)])

    def _function(self, name: str, arguments: list[Code], callee: Node) -> Code:
        self.workshop.reads_history |= name == "messages"
        if name == "has_fact":
            own, line = self.workshop.own, self.line
            return self._apply(lambda scope, *it: own.has(scope, line, *it), arguments, callee)
        if name == "roll" and arguments and isinstance(notation := arguments[0].value, str):
            try:
                parse_dice(notation)
            except DiceError as error:
                self.warn(str(error), callee.at)
        return self._apply(FUNCTIONS[name], arguments, callee, is_pure=name in PURE_FUNCTIONS)

    def _method(self, member: Node, parts: list[Code]) -> Code:
        self._vet_member(member)
        name, is_optional = member.text, _is_optional(member)
        if name not in METHOD_NAMES:
            self.warn(
                f"nothing has a {name}(){self.workshop.suggestion(name, METHOD_NAMES)}", member.at
            )
        if name in ("match", "search") and len(parts) > 1 and parts[1].is_known:
            parts[1] = known(as_pattern(self.workshop.scope, parts[1].value))

        def call(scope: Scope, value: Value, *arguments: Value) -> Value:
            if is_optional and is_missing(value):
                return None
            return call_method(scope, value, name, arguments)

        return self._apply(call, parts, member, is_method=True)

    def _apply(
        self,
        function: Callable[..., Value],
        parts: Sequence[Code],
        node: Node,
        *,
        is_pure: bool = True,
        is_method: bool = False,
    ) -> Code:
        at, runs = self.offset + node.at, [part.run for part in parts]

        def finish(scope: Scope, *values: Value) -> Value:
            try:
                for value in values:
                    if type(value) is not float:
                        scope.spend(size(value))
                return function(scope, *values)
            except FactError as error:
                raise error.located(at) from None

        def run(scope: Scope) -> Value:
            return finish(scope, *[each(scope) for each in runs])

        if is_pure and all(part.is_known for part in parts):
            try:
                return known(run(self.workshop.scope))
            except FactError:
                return Code(run, is_fixed=True)  # It may stand where it is never reached.
        quick = None
        if parts and all(part.is_known for part in parts[1:]):
            rest = [part.value for part in parts[1:]]
            if is_method:
                quick = shortcuts.for_method(node.text, runs[0], rest, finish, at)
            elif node.kind == "binary":
                quick = shortcuts.for_comparison(node.text, runs[0], rest[0], finish)
        return Code(quick or run)


def _dotted(node: Node) -> str:
    """A name such as `content` or `channel.name`, or "" if the node is anything else."""
    if node.kind == "new":
        return f"{node.text}.new"
    if node.kind in ("member", "maybe") and node.parts[0].kind == "name":
        return f"{node.parts[0].text}.{node.text}"
    return node.text if node.kind == "name" else ""


def _is_optional(node: Node) -> bool:
    """Whether a `?.` comes anywhere before it in its chain."""
    while node.kind in ("member", "index", "call"):
        node = node.parts[0]
    return node.kind == "maybe"
