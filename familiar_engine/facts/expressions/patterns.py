"""JavaScript's regular expressions, run with a bound on size and time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from time import perf_counter

import regex

from familiar_engine.facts.expressions.scope import OverspentError, Scope
from familiar_engine.facts.expressions.values import SPACES
from familiar_engine.facts.problems import FactError

MAX_PATTERN = 1000
# The engine writes out each required repeat, so (?:a{999}){999} would fill the memory.
MAX_UNROLLED = 10_000
MAX_NESTING = 20
_TIMEOUT_SECONDS = 0.05
# A search that finished may have been slow only because the process was not running.
_MOST_CHARGED_SECONDS = 0.02

_ESCAPE = r"\\(?:u[\da-fA-F]{4}|x[\da-fA-F]{2}|c[a-zA-Z]|[pP]\{[\w=]+\}|.)"
_PIECE = re.compile(
    rf"(?P<reference>\\[1-9]\d?|\\k<\w+>)|(?P<escape>{_ESCAPE})|(?P<set>\[(?:\\.|[^\]\\])*+\])"
    r"|(?P<open>\((?:\?(?:[:=!]|<[=!]|<[a-zA-Z_]\w*>))?)|(?P<close>\))"
    r"|(?P<repeat>(?:[*+?]|\{(?P<least>\d+)(?:,\d*)?\})\??)|(?P<other>.)",
    re.ASCII | re.DOTALL,
)
_SET_ITEM = re.compile(rf"({_ESCAPE}|.)(?:-({_ESCAPE}|.))?", re.ASCII | re.DOTALL)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "v": "\v", "b": "\b", "0": "\0"}
_CLASSES = {"d": "0-9", "w": "0-9A-Za-z_", "s": SPACES}
_LINE_ENDS = "\n\r\u2028\u2029"


@dataclass(frozen=True, slots=True, eq=False)
class Pattern:
    source: str
    flags: str
    compiled: regex.Pattern[str]
    unrolled: int

    def __str__(self) -> str:
        return f"/{self.source}/{self.flags}"

    def search(self, scope: Scope, text: str, start: int = 0) -> regex.Match[str] | None:
        if scope.regex_seconds_left <= 0:
            raise OverspentError("the sheet's patterns take too long; simplify them")
        began = perf_counter()
        try:
            # Not concurrent, and not partial. Naming them would double the cost of a short search.
            found = self.compiled.search(text, start, None, False, False, _TIMEOUT_SECONDS)
        except TimeoutError:
            scope.regex_seconds_left -= _TIMEOUT_SECONDS
            raise OverspentError("the pattern takes too long; simplify it") from None
        took = perf_counter() - began
        scope.regex_seconds_left -= took if took < _MOST_CHARGED_SECONDS else _MOST_CHARGED_SECONDS
        return found

    def matches(self, scope: Scope, text: str) -> Iterator[regex.Match[str]]:
        start = 0
        while start <= len(text) and (found := self.search(scope, text, start)):
            scope.spend(200)
            yield found
            start = found.end() + (not found[0])


def pattern(scope: Scope, source: str, flags: str = "") -> Pattern:
    if len(source) > MAX_PATTERN:
        raise FactError(f"a pattern has at most {MAX_PATTERN:,} characters")
    scope.spend(500 * len(source))
    made = _compiled(source, flags)
    scope.spend(20 * made.unrolled)
    return made


def literal_pattern(scope: Scope, written: str) -> Pattern:
    """From /source/flags."""
    source, _, flags = written[1:].rpartition("/")
    return pattern(scope, source, flags)


@lru_cache(256)
def _compiled(source: str, flags: str) -> Pattern:
    if set(flags) - set("gimsu"):
        raise FactError("a pattern's flags are g, i, m, s and u")
    pieces = list(_PIECE.finditer(source))
    unrolled = _unrolled(pieces)
    translated = "".join(_translated(piece, flags) for piece in pieces)
    options = regex.V1 | (regex.IGNORECASE if "i" in flags else 0)
    try:
        compiled = regex.compile(f"(?-f){translated}", options, cache_pattern=False)
    except regex.error as error:
        # Its position would be one in the translation.
        cause = str(error).partition(" at position")[0]
        raise FactError(f"the pattern is not valid: {cause}") from None
    return Pattern(source, flags, compiled, unrolled)


def _unrolled(pieces: list[re.Match[str]]) -> int:
    """How many items the pattern comes to, with its required repeats written out."""
    groups, last = [0], 0
    for piece in pieces:
        if piece["open"]:
            groups.append(0)
            last = 0
        elif piece["repeat"]:
            if not last:
                raise FactError(f"the pattern is not valid: {piece[0]} has nothing to repeat")
            groups[-1] += last * int(piece["least"] or piece[0].startswith("+"))
            last = 0
        else:
            last = groups.pop() + 1 if piece["close"] and len(groups) > 1 else len(piece[0])
            groups[-1] += last
        if groups[-1] > MAX_UNROLLED or len(groups) > MAX_NESTING:
            raise FactError("the pattern repeats or nests too much; simplify it")
    return sum(groups)


def _translated(piece: re.Match[str], flags: str) -> str:
    """Leaves nothing that has a meaning to the engine and none to JavaScript."""
    text = piece[0]
    match piece.lastgroup, text:
        case "reference", _:
            return rf"\g{text[2:]}" if text[1] == "k" else text
        case ("open" | "close" | "repeat", _) | (_, "|"):
            return text
        case "set", _:
            return _set(text[1:-1])
        case _, "\\b" | "\\B":
            return f"(?a:{text})"
        case _, ".":
            return "(?s:.)" if "s" in flags else f"[^{_LINE_ENDS}]"
        case _, "^":
            return f"(?<![^{_LINE_ENDS}])" if "m" in flags else r"\A"
        case _, "$":
            return f"(?![^{_LINE_ENDS}])" if "m" in flags else r"\Z"
        case _, "[" | "\\":
            raise FactError(f"the pattern is not valid: {text} is left open")
    return _character(text)


def _set(inside: str) -> str:
    is_negated = inside.startswith("^")
    items = []
    for first, last in _SET_ITEM.findall(inside.removeprefix("^")):
        ends = [_character(end) for end in (first, last) if end]
        is_range = not any(end.startswith(("[", "\\p", "\\P")) for end in ends)
        items.append(("-" if is_range else r"\-").join(ends))
    if not items:
        return "(?s:.)" if is_negated else "(?!)"
    return f"[{'^' * is_negated}{''.join(items)}]"


def _character(text: str) -> str:
    """One character, or a class of them."""
    if len(text) > 1:
        letter, rest = text[1], text[2:]
        if letter.lower() in _CLASSES:
            return f"[{'^' * letter.isupper()}{_CLASSES[letter.lower()]}]"
        if rest:
            return _character(chr(ord(rest) % 32)) if letter == "c" else text
        text = _CONTROLS.get(letter, letter)
    return text if text.isalnum() else f"\\U{ord(text):08x}"
