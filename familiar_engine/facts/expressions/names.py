"""The variables and functions that an expression can name."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from typing import Any

from familiar_engine.domain.text import says
from familiar_engine.facts.dice import DiceError, roll
from familiar_engine.facts.expressions.dates import DATE_FUNCTIONS, duration
from familiar_engine.facts.expressions.keywords import keyword_match
from familiar_engine.facts.expressions.numbers import NUMBER_FUNCTIONS
from familiar_engine.facts.expressions.scope import Run, Scope
from familiar_engine.facts.expressions.values import (
    NULL,
    Value,
    shown,
    to_integer,
    to_number,
    to_text,
)
from familiar_engine.facts.problems import FactError
from familiar_engine.facts.situation import MAX_HISTORY, Said, Situation, Speaker

_SPEAKERS = {f"${speaker}": speaker for speaker in Speaker}
_FIELD = re.compile("%[am]")
# A single quote opens speech only before a word, and closes it only after one.
_SPEECH = re.compile(
    r'"[^"]*+"|[“„][^“”„]*+[”“]|«[^«»]*+»|「[^「」]*+」'
    r"|(?<!\w)['‘](?=\w)(?:[^'‘’\n]|(?<=\w)['’](?=\w))*+['’](?!\w)"
)


def bound_names(situation: Situation) -> Sequence[str]:
    return situation.chars or (situation.name,)


CONSTANTS: dict[str, Value] = {
    "true": True,
    "false": False,
    "null": NULL,
    "undefined": None,
    "NaN": math.nan,
    "Infinity": math.inf,
    "Math.PI": math.pi,
    "Math.E": math.e,
}

_FIELDS: dict[str, Run] = {
    "channel.id": lambda scope: scope.situation.channel.id,
    "channel.name": lambda scope: scope.situation.channel.name,
    "channel.description": lambda scope: scope.situation.channel.description,
    "channel.is_nsfw": lambda scope: scope.situation.channel.is_nsfw,
    "channel.type": lambda scope: scope.situation.channel.type,
    "channel.mention": lambda scope: (it := scope.situation.channel.id) and f"<#{it}>",
    "server.id": lambda scope: scope.situation.server.id,
    "server.name": lambda scope: scope.situation.server.name,
    "server.description": lambda scope: scope.situation.server.description,
    "server.nsfw_level": lambda scope: scope.situation.server.nsfw_level,
    "time.hour": lambda scope: float(scope.situation.now.hour),
    "time.minute": lambda scope: float(scope.situation.now.minute),
    "time.is_day": lambda scope: 6 <= scope.situation.now.hour < 18,
    "time.is_night": lambda scope: not 6 <= scope.situation.now.hour < 18,
}


def _record(name: str) -> Run:
    fields = {key.partition(".")[2]: it for key, it in _FIELDS.items() if key.startswith(name)}
    return lambda scope: {key: read(scope) for key, read in fields.items()}


RECORDS = {name: _record(name) for name in ("channel", "server", "time")}
VARIABLES: dict[str, Run] = {
    "content": lambda scope: scope.situation.content,
    "author": lambda scope: scope.situation.author,
    "name": lambda scope: scope.situation.name,
    "chars": lambda scope: tuple(bound_names(scope.situation)),
    "group": lambda scope: ", ".join(bound_names(scope.situation)),
    "mentioned": lambda scope: scope.situation.mentioned,
    "replied": lambda scope: scope.situation.replied,
    "replied_to": lambda scope: scope.situation.replied_to,
    "is_forward": lambda scope: scope.situation.is_forward,
    "silent": lambda scope: scope.situation.silent,
    "is_self": lambda scope: scope.situation.is_self,
    "is_hologram": lambda scope: scope.situation.speaker is Speaker.CHARACTER,
    "is_bot": lambda scope: scope.situation.speaker is Speaker.BOT,
    "keyword_match": keyword_match,
    "interaction_type": lambda scope: scope.situation.interaction_type,
    "response_ms": lambda scope: float(scope.situation.response_ms),
    "idle_ms": lambda scope: float(scope.situation.idle_ms),
    "unread_count": lambda scope: float(scope.situation.unread_count),
    "retry_ms": lambda scope: float(scope.situation.retry_ms),
    **RECORDS,
    **_FIELDS,
}


def recent(scope: Scope, count: int, is_wanted: Callable[[Said], bool]) -> list[Said]:
    """The latest that are wanted, oldest first."""
    situation = scope.situation
    newest_first: Iterable[Said] = islice(reversed(situation.history), MAX_HISTORY)
    if situation.author or situation.content:
        current = Said(situation.author, situation.content, situation.speaker)
        newest_first = chain([current], newest_first)
    scope.spend(10 * MAX_HISTORY)
    return list(islice(filter(is_wanted, newest_first), max(0, min(count, MAX_HISTORY))))[::-1]


def transcript(scope: Scope, messages: Iterable[Said], layout: str = "%a: %m") -> str:
    def laid_out(said: Said) -> str:
        scope.spend(len(layout) + layout.count("%") * (50 + len(said.author) + len(said.content)))
        return _FIELD.sub(lambda it: said.author if it[0] == "%a" else said.content, layout)

    return "\n".join(map(laid_out, messages))


def _messages(
    scope: Scope, count: Value = None, layout: Value = None, by: Value = None, *_: Any
) -> str:
    wanted = shown(by).casefold()

    def is_wanted(said: Said) -> bool:
        if wanted in _SPEAKERS:
            return said.speaker == _SPEAKERS[wanted]
        return not wanted or said.author.casefold() == wanted

    messages = recent(scope, to_integer(count, 1), is_wanted)
    return transcript(scope, messages, shown(layout) or "%a: %m")


def _mentioned_in_dialogue(scope: Scope, name: Value = None, *_: Any) -> bool:
    text, sought = scope.situation.content.casefold(), shown(name).casefold()
    scope.spend(len(text))
    if sought not in text:
        return False
    scope.spend(500 * len(sought))
    speech = _SPEECH.findall(text)
    return says("\n".join(speech) if speech or "\n" in text.strip() else text, sought)


def _random(scope: Scope, first: Value = None, last: Value = None, *_: Any) -> float:
    chance = scope.situation.random.random()
    if first is None:
        return chance
    low, high = (1.0, to_number(first)) if last is None else (to_number(first), to_number(last))
    return chance * (high - low + 1) // 1 + low


def _pick(scope: Scope, *choices: Value) -> Value:
    if len(choices) == 1:
        choices = choices[0] if isinstance(choices[0], tuple) else ()
    return scope.situation.random.choice(choices) if choices else None


def roll_total(scope: Scope, notation: Value = None, *_: Any) -> float:
    scope.spend(0)  # A roll is charged afterwards, so none begins once the work is used up.
    try:
        rolled = roll(to_text(notation), scope.situation.random)
    except DiceError as error:
        raise FactError(str(error)) from None
    scope.spend(100 * rolled.throws)
    return float(rolled.total)


# With the same arguments these always give the same result.
PURE_FUNCTIONS: dict[str, Callable[..., Value]] = {
    **NUMBER_FUNCTIONS,
    "duration": lambda scope, ms=None, *_: duration(to_number(ms)),
}
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **PURE_FUNCTIONS,
    **DATE_FUNCTIONS,
    "Math.random": lambda scope, *_: _random(scope),
    "mentioned_in_dialogue": _mentioned_in_dialogue,
    "messages": _messages,
    "pick": _pick,
    "random": _random,
    "roll": roll_total,
}
