"""`{{macros}}`. Text is scanned once, so nothing that a macro gives is ever expanded."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from familiar_engine.facts.dice import DiceError, parse_dice
from familiar_engine.facts.expressions.compiler import Compiler, Workshop
from familiar_engine.facts.expressions.names import roll_total
from familiar_engine.facts.expressions.scope import Scope
from familiar_engine.facts.expressions.values import paired, shown
from familiar_engine.facts.named_macros import HISTORY_MACROS, NAMED_MACROS, Expand, blanks, entity
from familiar_engine.facts.problems import FactError
from familiar_engine.facts.situation import Situation

MAX_NESTING = 5

_WITH_ARGUMENT = re.compile(
    r"\s*+(?:(//)|(random|pick|roll|reverse|comment|hidden_key|entity|newline|space)"
    r"(?:\s*+::?|\s++(?=\w)))",
    re.IGNORECASE | re.ASCII,
)
_BRACES = re.compile(r"\{\{|\}\}")
_BLANKS = {"newline": "\n", "space": " ", "noop": "", "trim": ""}
# Longer text counts as work, so that a short sheet cannot make a huge prompt.
_FREE_LENGTH = 100
_WORK_PER_CHARACTER = 10


class _Slot(NamedTuple):
    expand: Expand
    written: str
    at: int
    followed_by: str


@dataclass(frozen=True, slots=True)
class Template:
    """Text with its macros compiled. With no slots, `start` is all of it."""

    start: str
    slots: tuple[_Slot, ...]
    trims: bool
    line: int

    def expand(self, scope: Scope) -> str:
        text = self.start
        for expand, written, at, followed_by in self.slots:
            try:
                value = expand(scope)
                if len(value) > _FREE_LENGTH:
                    scope.spend(_WORK_PER_CHARACTER * len(value))
            except FactError as error:
                scope.errors.append(error.located(at).on_line(self.line, is_warning=True))
                value = written
            text += value + followed_by
        return _finished(text, self.trims) if self.trims or not text.isascii() else text


def _finished(text: str, trims: bool) -> str:
    """Cutting an emoji in two leaves a half that could not be sent or stored."""
    return paired(text.strip() if trims else text, "replace")


def expand_macros(text: str, situation: Situation) -> str:
    """For text that is no sheet, such as a card's field. An unknown macro stays as written."""
    return _free_standing(text).expand(Scope(situation)) if "{{" in text else text


@lru_cache(512)
def _free_standing(text: str) -> Template:
    return compile_template(text, Compiler(Workshop()))


def find_macros(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each, braces included. Only one with an argument can hold others."""
    opened, closes = [], {}
    for braces in _BRACES.finditer(text):
        if braces[0] == "{{":
            opened.append(braces.start())
        elif opened:
            closes[opened.pop()] = braces.end()
    end = 0
    while (start := text.find("{{", end)) >= 0 and (close := text.find("}}", start + 2)) >= 0:
        end = closes.get(start, close + 2) if _WITH_ARGUMENT.match(text, start + 2) else close + 2
        yield start, end


def is_expression(inside: str) -> bool:
    name = inside.strip().lower()
    return not (name in NAMED_MACROS or name in _BLANKS or _WITH_ARGUMENT.match(inside))


def compile_template(text: str, compiler: Compiler, depth: int = 0) -> Template:
    texts: list[list[str]] = [[]]
    macros, taken, trims = [], 0, False
    for start, end in find_macros(text):
        written, at = text[start:end], compiler.offset + start
        texts[-1].append(text[taken:start])
        taken = end
        trims |= written[2:-2].strip().lower() == "trim"
        try:
            macro = _macro(written[2:-2], compiler.at(at + 2), depth)
        except FactError as error:
            column = start if error.at is None else error.at - compiler.offset
            compiler.warn(f"{error.message} (the macro is left as written)", column)
            macro = written
        if isinstance(macro, str):
            texts[-1].append(macro)
        else:
            macros.append((macro, written, at))
            texts.append([])
    texts[-1].append(text[taken:])
    first, *rest = map("".join, texts)
    slots = tuple(_Slot(*macro, after) for macro, after in zip(macros, rest, strict=True))
    return Template(first if slots else _finished(first, trims), slots, trims, compiler.line)


def _macro(inside: str, compiler: Compiler, depth: int) -> str | Expand:
    """Its text, if that is always the same."""
    name = inside.strip().lower()
    compiler.workshop.scope.spend(100)
    if name in NAMED_MACROS:
        compiler.workshop.reads_history |= name in HISTORY_MACROS
        return NAMED_MACROS[name]
    if name in _BLANKS:
        return _BLANKS[name]
    if head := _WITH_ARGUMENT.match(inside):
        compiler = compiler.at(compiler.offset + head.end())
        return _with_argument((head[1] or head[2]).lower(), inside[head.end() :], compiler, depth)
    code = compiler.expression(inside)
    if code.is_fixed and len(text := shown(code.run(compiler.workshop.scope))) <= _FREE_LENGTH:
        return text
    run = code.run
    return lambda scope: shown(run(scope))


def _with_argument(name: str, argument: str, compiler: Compiler, depth: int) -> str | Expand:
    if depth >= MAX_NESTING:
        raise FactError(f"macros nest at most {MAX_NESTING} deep")
    value = argument.strip()
    match name:
        case "newline" | "space":
            text = blanks(_BLANKS[name], value)
            return text if len(text) <= _FREE_LENGTH else lambda scope: text
        case "entity":
            if not re.fullmatch("[0-9]{1,19}", value):
                raise FactError("name an entity by its id, as in {{entity:12}}")
            compiler.workshop.references.add(int(value))
            return entity(int(value))
        case "roll":
            return _roll(f"d{value}" if value.isdecimal() else value)
        case "reverse":
            forwards = compile_template(argument, compiler, depth + 1)
            return lambda scope: forwards.expand(scope)[::-1]
        case "random" | "pick":
            return _choice(name, argument, compiler, depth)
    return ""


def _roll(notation: str) -> Expand:
    try:
        parse_dice(notation)
    except DiceError as error:
        raise FactError(str(error)) from None
    return lambda scope: shown(roll_total(scope, notation))


def _choice(name: str, argument: str, compiler: Compiler, depth: int) -> Expand:
    choices = []
    for start, item in _items(argument):
        compiler.workshop.scope.spend(100)
        within = compiler.at(compiler.offset + start + len(item) - len(item.lstrip()))
        choices.append(compile_template(item.strip().replace("\\,", ","), within, depth + 1))

    def at_random(scope: Scope) -> str:
        return scope.situation.random.choice(choices).expand(scope)

    def for_good(scope: Scope) -> str:
        seed = f"{scope.situation.name} {scope.situation.channel.id} {argument}"
        return choices[crc32(seed.encode(errors="replace")) % len(choices)].expand(scope)

    return at_random if name == "random" else for_good


def _items(argument: str) -> Iterator[tuple[int, str]]:
    """Split at `::` if there is any and otherwise at commas, though never within a macro."""
    outside, taken = [], 0
    for start, end in find_macros(argument):
        outside.append(argument[taken:start] + "_" * (end - start))
        taken = end
    masked, start = "".join(outside) + argument[taken:], 0
    for separator in re.finditer("::" if "::" in masked else r"(?<!\\),", masked):
        yield start, argument[start : separator.start()]
        start = separator.end()
    yield start, argument[start:]
