"""What each directive accepts, and the value that it sets."""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple, get_args

from familiar_engine.facts.expressions.compiler import Compiler
from familiar_engine.facts.expressions.keywords import parse_keywords
from familiar_engine.facts.expressions.scope import Run
from familiar_engine.facts.expressions.syntax import STRING, unquoted
from familiar_engine.facts.expressions.values import paired
from familiar_engine.facts.outcome import (
    ROLES,
    SAFETY_CATEGORIES,
    MemoryScope,
    Stream,
    Thinking,
    Threshold,
)
from familiar_engine.facts.permissions import People
from familiar_engine.facts.problems import FactError, suggestion
from familiar_engine.facts.window import Window

MAX_RETRY_MS = 600_000
MAX_STRINGS = 50
LISTS = ("edit", "view", "use", "blacklist")

Parse = Callable[[str, Compiler], object]

_QUOTED = re.compile(rf"({STRING})[\s,]*")
_UP_TO_REMARK = re.compile(rf"(?:(?<![\w\\])(?:{STRING})|(?<=\S)#|[^#])*+")
_MODEL = re.compile(r"local:\S.*|[^\s:/]+[:/] ?\S+", re.IGNORECASE)


class Safety(NamedTuple):
    categories: tuple[str, ...]
    threshold: str
    # The threshold holds only if this is true.
    when: Run | None = None


def remark_start(argument: str) -> int:
    """Where a closing `# remark` begins, or else the argument's length."""
    before = _UP_TO_REMARK.match(argument)
    return before.end() if before else len(argument)


def _one_of(word: str, choices: Collection[str]) -> str:
    if word.lower() not in choices:
        *most, last = choices
        raise FactError(f"use {', '.join(most)} or {last}{suggestion(word.lower(), choices)}")
    return word.lower()


def _choice(choices: Collection[str], if_bare: str) -> Parse:
    return lambda argument, compiler: _one_of(argument or if_bare, choices)


def _switch(argument: str, compiler: Compiler) -> bool:
    return _one_of(argument or "true", ("true", "false")) == "true"


def _retry(argument: str, compiler: Compiler) -> int:
    found = re.fullmatch(r"([0-9]{1,12})\s*(?:ms)?", argument)
    if not found or int(found[1]) > MAX_RETRY_MS:
        raise FactError("give the milliseconds to wait, up to 600000, as in $retry 3000")
    return int(found[1])


def _strings(argument: str, compiler: Compiler, at: int = 0) -> tuple[str, ...]:
    strings = []
    while at < len(argument):
        found = _QUOTED.match(argument, at)
        if not found or len(found[1]) == 2:
            advice = 'put some text between straight quotes, as in "---"'
            raise FactError(advice, compiler.offset + at)
        strings.append(paired(unquoted(found[1]), "replace"))
        at = found.end()
    if len(strings) > MAX_STRINGS:
        raise FactError(f"give at most {MAX_STRINGS} strings")
    return tuple(strings)


def _stream(argument: str, compiler: Compiler) -> Stream:
    word = re.match(r"(\w+)\s*", argument)
    is_full = word and _one_of(word[1], ("full", "lines")) == "full"
    delimiters = _strings(argument, compiler, word.end() if word else 0)
    return Stream("full" if is_full else "lines", delimiters)


def _model(argument: str, compiler: Compiler) -> str:
    if not _MODEL.fullmatch(argument):
        raise FactError("write provider:model, vendor/model or http://host/path:model")
    return argument


def _context(argument: str, compiler: Compiler) -> Window:
    if not argument:
        raise FactError("give a size or an expression, as in 8k or count < 50")
    return Window.parse(argument, compiler)


def _collapse(argument: str, compiler: Compiler) -> frozenset[str]:
    words = argument.replace(",", " ").split() or ["all"]
    roles = {_one_of(word, (*sorted(ROLES), "all", "none")) for word in words}
    if "none" in roles and len(roles) > 1:
        raise FactError("none stands alone")
    return ROLES if "all" in roles else ROLES & roles


def _safety(argument: str, compiler: Compiler) -> Safety:
    thresholds = get_args(Threshold)
    first = argument.split(maxsplit=1)[0].lower() if argument else ""
    is_one = first in SAFETY_CATEGORIES
    rest = argument[len(first) :].lstrip() if is_one else argument
    categories = (first,) if is_one else SAFETY_CATEGORIES
    compiler = compiler.at(compiler.offset + len(argument) - len(rest))
    if rest.lower() in thresholds:
        return Safety(categories, rest.lower())
    try:
        return Safety(categories, "off", compiler.expression(rest).run)
    except FactError:
        if not re.fullmatch(r"[\w\s]*", rest):
            raise
    near = suggestion(rest.lower().partition(" ")[0], (*thresholds, *SAFETY_CATEGORIES))
    advice = f"give a category if you like, then {', '.join(thresholds)} or a condition{near}"
    raise FactError(advice, compiler.offset)


def _avatar(argument: str, compiler: Compiler) -> str:
    if not re.fullmatch(r"https?://\S{1,2000}", argument, re.IGNORECASE):
        raise FactError("give the picture's address, starting with https://")
    return argument


def _voice(argument: str, compiler: Compiler) -> str:
    if not 0 < len(argument) <= 200:
        raise FactError("give the name of a voice")
    return argument


def _people(argument: str, compiler: Compiler) -> People:
    # Only warnings: to drop the whole line would let in those whom it keeps out.
    if named := re.search(r"role:\s*+(?![0-9]+\b)", argument, re.IGNORECASE):
        compiler.warn("this matches no one: name a role by its id", named.start())
    elif spaced := re.search(r"[^\s,:]\s++[^\s,]", argument):
        compiler.warn("a Discord username has no spaces; is a comma missing?", spaced.start() + 1)
    return People.parse(argument)


DIRECTIVES: dict[str, Parse] = {
    "respond": _switch,
    "retry": _retry,
    "keywords": lambda argument, compiler: parse_keywords(compiler.workshop.scope, argument),
    "stream": _stream,
    "freeform": _switch,
    "model": _model,
    "context": _context,
    "strip": _strings,
    "thinking": _choice(get_args(Thinking), "high"),
    "collapse": _collapse,
    "safety": _safety,
    "avatar": _avatar,
    "voice": _voice,
    "memory": _choice(get_args(MemoryScope), "none"),
    **dict.fromkeys(LISTS, _people),
}
_NAMES = (*DIRECTIVES, "if", "locked")


def mistaken(word: str) -> str | None:
    """What to say of a `$word` that is no directive, if it must have been meant as one."""
    if word == "tick":
        return "$tick is not supported; a schedule makes the familiar speak unprompted"
    meant = [name for name in _NAMES if _is_slip(word, name)]
    return f"${word} is not a directive; did you mean ${meant[0]}?" if meant else None


def _is_slip(word: str, name: str) -> bool:
    """Two letters swapped or, in a name long enough to tell, one added, dropped or changed."""
    same = next((at for at, (a, b) in enumerate(zip(word, name, strict=False)) if a != b), None)
    same = min(len(word), len(name)) if same is None else same
    typed, meant = word[same:], name[same:]
    if typed[1::-1] + typed[2:] == meant:
        return True
    return len(name) > 4 and (typed[1:] in (meant, meant[1:]) or typed == meant[1:])
